#include "core/device/runner.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

namespace stepwell {
namespace {

constexpr const char* runner_name = "stepwell-run";
/// What shells, `env` and `ssh` exit with when there is no such command.
constexpr int not_found_status = 127;

/// ssh hands its arguments to a remote shell, and srun does not, so no quoting would suit both.
bool needs_no_quoting(std::string_view path) {
  return std::ranges::all_of(path, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("/._-+").find(letter) != std::string_view::npos;
  });
}

ChildOutcome run_runner(const std::string& input, const std::string& launcher, ChildWatcher watch) {
  const std::string path = runner_path();
  const std::string folder = folder_of(path);
  if (launcher.empty()) return run_program({path, "--serve"}, input, watch);

  const std::string script = fmt::format(R"(PATH="$1:$PATH"; exec env {} "$2" --serve)", launcher);
  ChildOutcome outcome = run_program({"/bin/sh", "-c", script, "sh", folder, runner_name}, input, watch);
  if (outcome.status != not_found_status || !needs_no_quoting(path)) return outcome;
  return run_program({"/bin/sh", "-c", script, "sh", folder, path}, input, watch);
}

Error no_reply(const ChildOutcome& outcome, const std::string& launcher) {
  const std::string command = launcher.empty() ? runner_name : fmt::format("'{} {}'", launcher, runner_name);
  Error error(outcome.signal != 0 ? ErrorKind::Fault : ErrorKind::Missing, {},
              fmt::format("{} {} before it answered", command, outcome.ending()));
  const size_t end = outcome.errors.find_last_not_of("\r\n ");
  if (end != std::string::npos) error.diagnostic.notes.push_back("it said: " + outcome.errors.substr(0, end + 1));
  if (!launcher.empty()) {
    error.diagnostic.help =
        fmt::format("check that '{} {} --devices' works in a terminal; another machine needs a copy of {} on its PATH",
                    launcher, runner_name, runner_path());
  }
  return error;
}

}  // namespace

std::string runner_path() {
  const std::string folder = executable_folder();
  const std::string beside = folder + "/" + runner_name;
  // For the tests and tools in build/tests/bin.
  const std::string in_build = folder_of(folder_of(folder)) + "/bin/" + runner_name;
  return access(beside.c_str(), X_OK) != 0 && access(in_build.c_str(), X_OK) == 0 ? in_build : beside;
}

Reply ask_runner(const Request& request, const std::string& launcher, ChildWatcher watch) {
  const ChildOutcome outcome = run_runner(encode_request(request), launcher, watch);
  std::optional<Reply> reply;
  try {
    reply = find_reply(outcome.output);
  } catch (Error& error) {
    // A dropped connection or a stale runner is no fault of the user's input.
    error.kind = ErrorKind::Missing;
    throw std::move(error).note("the process " + outcome.ending());
  }
  if (!reply) throw no_reply(outcome, launcher);
  return std::move(*reply);
}

}  // namespace stepwell
