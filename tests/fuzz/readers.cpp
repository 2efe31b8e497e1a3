// libFuzzer's entry for each reader written here; STEPWELL_READER chooses. Only a refusal is a right answer to bad
// input.

#include <cstdio>
#include <cstdlib>
#include <map>

#include "core/device/bundle.h"
#include "core/device/wire.h"
#include "core/exec/npy.h"
#include "core/frontend/halide/halide.h"
#include "core/frontend/pipe/pipe.h"
#include "core/ir/parser.h"
#include "core/ir/printer.h"
#include "core/lesson/lesson.h"
#include "core/log/control_flow.h"
#include "core/log/dump_changes.h"
#include "core/support/scratch_folder.h"

namespace stepwell {
namespace {

void read_log(std::string_view bytes) {
  static const ScratchFolder folder;
  const std::string path = folder.path() + "/log";
  // Not write_file, which waits for the disk.
  FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr || std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size() || std::fclose(file) != 0)
    std::abort();
  const auto log = std::make_shared<const Log>(Log::open(path));
  for (int function = -1; function < std::min<int>(2, static_cast<int>(log->functions.size())); ++function) {
    const History history(log, function);
    changes_in(history, true);
    for (const int dump : history.dumps()) {
      const LogFormat format = log->dumps[dump].format;
      const std::string text = format == LogFormat::Mlir ? history.module_after(dump) : history.result_of(dump);
      if (format == LogFormat::Llvm) basic_blocks(text);
    }
  }
}

/// Bytes that are no frame are put into one, since no mutation would get past the checksum.
void read_bundle(std::string_view bytes) {
  if (bytes.starts_with("step")) return static_cast<void>(decode_bundle(bytes, "a.bundle"));
  wire::Encoder frame({"bundle", bundle_format_version});
  frame.raw(bytes.data(), bytes.size());
  decode_bundle(std::move(frame).finish(), "a.bundle");
}

using Reader = void (*)(std::string_view);

Reader chosen_reader() {
  const std::map<std::string, Reader> readers = {
      {"pipe", [](std::string_view bytes) { print(parse_pipe(SourceFile::from_text("a.pipe", bytes), {})); }},
      {"loop", [](std::string_view bytes) { print(parse_loop(SourceFile::from_text("a.loop", bytes))); }},
      {"npy", [](std::string_view bytes) { decode_npy(bytes, "a.npy"); }},
      {"bundle", read_bundle},
      {"log", read_log},
      {"halide", [](std::string_view bytes) { lift_halide(SourceFile::from_text("a.stmt", bytes), {}); }},
      {"lesson", [](std::string_view bytes) { Lesson::parse(SourceFile::from_text("a.md", bytes)); }}};
  const char* name = std::getenv("STEPWELL_READER");
  if (name != nullptr && readers.contains(name)) return readers.at(name);
  std::fputs("set STEPWELL_READER to pipe, loop, npy, bundle, log, halide or lesson\n", stderr);
  std::exit(2);
}

}  // namespace
}  // namespace stepwell

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const stepwell::Reader read = stepwell::chosen_reader();
  try {
    read({data, size});
  } catch (const stepwell::Error& error) {
    if (error.kind != stepwell::ErrorKind::Refused && error.kind != stepwell::ErrorKind::Budget) throw;
  }
  return 0;
}
