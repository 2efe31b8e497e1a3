#include "app/cli/lowering.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "api/added_passes.h"
#include "core/device/discovery.h"
#include "core/exec/compile_for_inputs.h"

namespace stepwell::cli {
namespace {

const Architecture& choose_architecture(const Options& options) {
  if (!options.architecture.empty()) return find_architecture(options.architecture);
  return default_architecture(survey_gpus(options.launcher), options.gpu);
}

}  // namespace

CompileOptions compile_options(const Options& options) {
  return {.values = options.values,
          .skip = options.skip,
          .pass_options = options.pass_options,
          .architecture = &choose_architecture(options),
          .include_folders = options.include_folders,
          .definitions = options.definitions,
          .function = options.function};
}

InputRequest input_request(const Options& options) {
  return {.files = options.inputs,
          .values = options.values,
          .source_path = options.file,
          .seed = options.seed,
          .memory_bytes = options.budget.memory_bytes};
}

Trace lower(const Options& options, Console& console) {
  CompileOptions compiling;
  return lower(options, console, compiling);
}

Trace lower(const Options& options, Console& console, CompileOptions& compiling) {
  console.set_source({.path = options.file});
  console.set_source(options.source ? *options.source : SourceFile::read(options.file));
  compiling = compile_options(options);
  return compile_for_inputs(compiler_with_plugins(options.plugins), console.source(), compiling,
                            input_request(options));
}

const Snapshot& choose_snapshot(const Trace& trace, const std::string& pass, Console& console) {
  const Snapshot& snapshot = pass.empty() ? trace.result() : trace.after(pass);
  print_warnings({trace.snapshots.data(), &snapshot + 1}, console);
  if (trace.failure) {
    Diagnostic later = trace.failure->diagnostic;
    later.severity = Severity::Warning;
    later.message =
        fmt::format("lowering stops at {}: {}", trace.route[trace.snapshots.size() - 1].name, later.message);
    console.diagnose(later);
  }
  return snapshot;
}

void print_warnings(std::span<const Snapshot> snapshots, Console& console) {
  constexpr int most_shown = 100;
  int count = 0;
  for (const Snapshot& snapshot : snapshots) {
    for (const Remark& remark : snapshot.remarks) {
      if (remark.severity == Severity::Warning && ++count <= most_shown)
        console.diagnose({remark.severity, remark.where, remark.message});
    }
  }
  if (count > most_shown) console.note(fmt::format("`stepwell report` lists all {} warnings", count));
}

Inputs read_inputs(const Program& program, const Options& options, Console& console) {
  Inputs inputs = load_inputs(program, input_request(options));
  for (const std::string& note : inputs.notes) console.note(note);
  return inputs;
}

RunOptions run_options(const Trace& trace, const Options& options, Console& console) {
  return {.architecture = trace.architecture,
          .budget = options.budget,
          .progress = [&console](const Progress& progress) { console.show_progress(progress); },
          .checks = !options.unchecked,
          .workers = options.workers,
          .interleaving = options.interleaving,
          .repeats = options.repeats};
}

ExecuteOptions execute_options(const Trace& trace, const Options& options, Console& console) {
  return {parse_target(options.target),
          options.launcher,
          run_options(trace, options, console),
          options.gpu,
          {.flushes_l2 = options.flushes_l2, .profiles = !options.without_ncu}};
}

void check_destination(const std::string& path, const Options& options) {
  struct stat destination{};
  struct stat source{};
  const bool exists = ::stat(path.c_str(), &destination) == 0;
  if (exists && ::stat(options.file.c_str(), &source) == 0 && source.st_dev == destination.st_dev &&
      source.st_ino == destination.st_ino) {
    throw refusal({}, "writing '{}' would replace the source file", path).help("choose another name");
  }
  if (exists && S_ISDIR(destination.st_mode)) throw refusal({}, "cannot write '{}': it is a folder", path);
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  if (::access((exists ? path : folder).c_str(), W_OK) != 0) {
    throw refusal({}, "cannot write '{}': {}", path, std::strerror(errno));
  }
}

}  // namespace stepwell::cli
