#include "core/device/runner.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "core/support/files.h"
#include "core/support/text.h"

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

/// What ssh exits with when the connection fails, at the start or later.
constexpr int ssh_failed_status = 255;

bool has_started(const ChildOutcome& outcome) {
  return outcome.output.find(runner_greeting) != std::string::npos;
}

bool goes_through_ssh(const std::string& launcher) {
  return std::ranges::any_of(split_at(launcher, " "),
                             [](std::string_view word) { return word == "ssh" || word.ends_with("/ssh"); });
}

/// `words` reach the shell as its arguments, never as its text.
ChildOutcome run_behind(const std::string& launcher, const std::vector<std::string>& words, std::string_view input,
                        ChildWatcher watch) {
  std::vector<std::string> command = {"/bin/sh", "-c",
                                      fmt::format(R"(PATH="$1:$PATH"; shift; exec env {} "$@")", launcher), "sh",
                                      folder_of(runner_path())};
  command.insert(command.end(), words.begin(), words.end());
  return run_program(command, input, watch);
}

/// The copy is named by its contents, so one of another version is simply not there. A copy that is cut short never
/// gets that name.
ChildOutcome run_over_ssh(const std::string& input, const std::string& launcher, ChildWatcher watch) {
  const std::string program = read_file(runner_path());
  const std::string copy = fmt::format(".cache/stepwell/{}-{:016x}", runner_name, std::hash<std::string>()(program));
  ChildOutcome outcome = run_behind(launcher, {copy, "--serve"}, input, watch);
  if (has_started(outcome) || outcome.status == ssh_failed_status || outcome.signal != 0) return outcome;
  const std::string script = fmt::format(
      "'mkdir -p .cache/stepwell && head -c {0} > {1}.$$ && test $(wc -c < {1}.$$) -eq {0} && chmod +x {1}.$$ && "
      "mv -f {1}.$$ {1} || {{ rm -f {1}.$$; exit 1; }}'",
      program.size(), copy);
  outcome = run_behind(launcher, {"sh", "-c", script}, program, watch);
  if (outcome.status == 0 && outcome.signal == 0) outcome = run_behind(launcher, {copy, "--serve"}, input, watch);
  if (has_started(outcome)) return outcome;
  // The machine may be of another kind, and have a runner that was built for it.
  ChildOutcome own = run_behind(launcher, {runner_name, "--serve"}, input, watch);
  return has_started(own) ? own : outcome;
}

ChildOutcome run_runner(const std::string& input, const std::string& launcher, ChildWatcher watch) {
  const std::string path = runner_path();
  if (launcher.empty()) return run_program({path, "--serve"}, input, watch);
  if (goes_through_ssh(launcher)) return run_over_ssh(input, launcher, watch);
  ChildOutcome outcome = run_behind(launcher, {runner_name, "--serve"}, input, watch);
  if (outcome.status != not_found_status || has_started(outcome) || !needs_no_quoting(path)) return outcome;
  return run_behind(launcher, {path, "--serve"}, input, watch);
}

Error no_reply(const ChildOutcome& outcome, const std::string& launcher) {
  const std::string command = launcher.empty() ? runner_name : fmt::format("'{} {}'", launcher, runner_name);
  const bool was_cut_off = has_started(outcome) && goes_through_ssh(launcher) && outcome.status == ssh_failed_status;
  Error error(outcome.signal != 0 ? ErrorKind::Fault : ErrorKind::Missing, {},
              was_cut_off
                  ? fmt::format("the connection of '{}' was lost, or the runner killed, during the run", launcher)
                  : fmt::format("{} {} before it answered", command, outcome.ending()));
  const size_t end = outcome.errors.find_last_not_of("\r\n ");
  if (end != std::string::npos) error.diagnostic.notes.push_back("it said: " + outcome.errors.substr(0, end + 1));
  if (has_started(outcome)) {
    error.diagnostic.help = "run it again: each run starts a new runner";
  } else if (goes_through_ssh(launcher)) {
    error.diagnostic.help = fmt::format(
        "check that '{} true' works without a password, and that the home folder there can be written", launcher);
  } else if (!launcher.empty()) {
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
