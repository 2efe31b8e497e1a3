#include "core/log/dump_source.h"

#include <algorithm>
#include <filesystem>

#include "core/frontend/halide/halide.h"

namespace stepwell {
namespace {

/// The first dump of a pipeline names each loop's second bound.
bool has_inclusive_loops(const Log& log, int dump) {
  while (dump > 0 && log.dumps[dump - 1].subject == log.dumps[dump].subject) --dump;
  const std::string text = log.text_of(dump);
  return text.find(".loop_max) {") != std::string::npos && text.find(".loop_extent) {") == std::string::npos;
}

}  // namespace

SourceFile source_of(const History& history, int dump) {
  const Log& log = history.log();
  const LogFormat format = log.dumps[dump].format;
  if (format == LogFormat::Llvm) throw refusal({}, "Stepwell shows LLVM IR, but cannot run it");
  const std::string stem = log.file->path() == "-" ? "input" : std::filesystem::path(log.file->path()).stem().string();
  std::string name = log.name_of(dump);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  if (format == LogFormat::Mlir)
    return SourceFile::from_text(fmt::format("{}.{}.mlir", stem, name), history.module_after(dump));
  const std::string last_line = has_inclusive_loops(log, dump) ? std::string(halide_inclusive_loops) + "\n" : "";
  return SourceFile::from_text(fmt::format("{}.{}.stmt", stem, name), history.result_of(dump) + last_line);
}

SourceFile program_of(const History& history, int dump) {
  const Log& log = history.log();
  SourceFile source = source_of(history, dump);
  if (log.dumps[dump].format != LogFormat::Halide || source.text.find("gpu_thread") == std::string::npos) return source;
  for (int earlier = dump; earlier >= 0 && log.dumps[earlier].program == log.dumps[dump].program; --earlier) {
    if (log.passes[log.dumps[earlier].pass].name == fusing_pass)
      throw refusal({}, "Halide has already fused the threads of this dump")
          .help("choose an earlier one; `check` simulates Halide's fused kernels");
  }
  return source;
}

std::string entry_of(const History& history, int dump) {
  const Dump& own = history.log().dumps[dump];
  const int function = history.function() >= 0 ? history.function() : own.subject;
  return own.format != LogFormat::Mlir || function < 0 ? "" : history.log().functions[function].name;
}

}  // namespace stepwell
