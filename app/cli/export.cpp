#include <filesystem>

#include "app/cli/commands.h"
#include "app/cli/json_parts.h"
#include "app/cli/lowering.h"
#include "core/device/process.h"
#include "core/support/files.h"
#include "core/support/scratch_folder.h"

namespace stepwell::cli {
namespace {

std::vector<std::string> window_arguments(const Options& options, const Trace& trace) {
  std::vector<std::string> words = {"--export=" + options.output_path,
                                    fmt::format("--arch={}", trace.architecture->name), "--on=" + options.target,
                                    fmt::format("--gpu={}", options.gpu)};
  const auto add_pairs = [&](std::string_view flag, const std::map<std::string, std::string>& pairs) {
    for (const auto& [name, value] : pairs) words.push_back(fmt::format("--{}={}={}", flag, name, value));
  };
  add_pairs("set", options.values);
  add_pairs("input", options.inputs);
  add_pairs("option", options.pass_options);
  for (const std::string& pass : options.skip) words.push_back("--skip=" + pass);
  for (const std::string& path : options.plugins) words.push_back("--plugin=" + path);
  for (const std::string& folder : options.include_folders) words.insert(words.end(), {"-I", folder});
  for (const std::string& macro : options.definitions) words.insert(words.end(), {"-D", macro});
  if (!options.function.empty()) words.push_back("--function=" + options.function);
  if (!options.launcher.empty()) words.push_back("--launcher=" + options.launcher);
  if (!options.without_run && !trace.failure) words.emplace_back("--run");
  return words;
}

}  // namespace

/// The window's views draw the pictures, so it writes the page. Mistakes are found here, and reported as by any
/// command.
int export_trace(const Options& options, Console& console) {
  parse_target(options.target);
  check_destination(options.output_path, options);
  const Trace trace = lower(options, console);
  const ScratchFolder scratch;
  std::string file = options.file;
  if (options.source) {
    const std::string name = std::filesystem::path(options.source->path).filename();
    file = scratch.path() + "/" + (name == "-" ? "input" : name);
    write_file(file, options.source->text);
  }
  std::vector<std::string> words = window_arguments(options, trace);
  words.insert(words.begin(), executable_folder() + "/stepwell-ide");
  words.insert(words.end(), {"--", file});
  const ChildOutcome done = stepwell::run_program(words, "", [](size_t) {});
  if (done.status != 0 || done.signal != 0) {
    throw Error(done.signal != 0 ? ErrorKind::Internal : static_cast<ErrorKind>(done.status), {},
                "the page was not written")
        .note(done.errors.empty() ? "stepwell-ide " + done.ending() : done.errors.substr(0, done.errors.size() - 1));
  }
  if (trace.failure) console.note(std::string("the page ends where lowering stopped: ") + trace.failure->what());
  console.print(options.json ? finish({{"file", options.output_path}}) : "Wrote " + options.output_path + "\n");
  return 0;
}

}  // namespace stepwell::cli
