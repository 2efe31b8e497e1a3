#include "core/log/capture.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <regex>
#include <thread>

#include "core/device/process.h"
#include "core/log/log_file.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

/// Triton compiles nothing that it has in its cache.
constexpr std::array variables = {"HL_DEBUG_CODEGEN=2", "MLIR_ENABLE_DUMP=1", "TRITON_ALWAYS_COMPILE=1"};

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> logging_environment() {
  std::vector<std::string> all(variables.begin(), variables.end());
  for (char* const* own = environ; *own != nullptr; ++own) {
    const std::string_view name(*own, std::strcspn(*own, "=") + 1);
    if (std::ranges::none_of(variables, [&](std::string_view set) { return set.starts_with(name); }))
      all.emplace_back(*own);
  }
  return all;
}

int create_log(std::string& path) {
  const bool is_named = !path.empty();
  std::error_code ignored;
  if (!is_named) path = std::filesystem::temp_directory_path(ignored) / "stepwell-XXXXXX.log";
  const int log = is_named ? open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                           : mkostemps(path.data(), 4, O_CLOEXEC);
  if (log < 0) throw refusal({}, "cannot write '{}': {}", path, std::strerror(errno));
  return log;
}

pid_t start(const CaptureRequest& request, int log) {
  std::vector<std::string> words = with_logging_flags(request.command);
  std::vector<std::string> environment = logging_environment();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, request.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  if (!request.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, request.folder.c_str());
  pid_t child = 0;
  const int problem = posix_spawnp(&child, words[0].c_str(), &actions, nullptr, pointers_to(words).data(),
                                   pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(log);
  if (problem != 0)
    throw Error(ErrorKind::Missing, {}, fmt::format("cannot start '{}': {}", words[0], std::strerror(problem)));
  return child;
}

}  // namespace

std::vector<std::string> with_logging_flags(std::vector<std::string> command) {
  const std::string program = std::filesystem::path(command.at(0)).filename();
  const auto is = [&](const char* pattern) {
    return std::regex_match(program, std::regex(std::string(pattern) + "(-[0-9.]+)?"));
  };
  const auto has = [&](std::string_view flag) {
    return std::ranges::any_of(command, [&](const std::string& word) {
      return word.starts_with('-') && word.find(flag) != std::string::npos;
    });
  };
  const bool prints_llvm = has("-print-after") || has("-print-before") || has("-print-changed");
  std::vector<std::string> flags;
  if (is("(opt|llc)") && !prints_llvm) flags = {"-print-changed"};
  if (is("(.*-)?(clang|clang\\+\\+|flang|hipcc)") && !prints_llvm) flags = {"-mllvm", "-print-changed"};
  if (is("(.+-opt|iree-compile)")) {
    const bool prints =
        has("-mlir-print-ir-before") || std::ranges::any_of(command, [](const std::string& word) {
          return word.find("-mlir-print-ir-after") != std::string::npos && !word.ends_with("-after-change");
        });
    if (!prints) flags = {"--mlir-print-ir-after-all"};
    // Threads would mix the functions' dumps.
    if (!has("-mlir-disable-threading")) flags.emplace_back("--mlir-disable-threading");
  }
  command.insert(command.begin() + 1, flags.begin(), flags.end());
  return command;
}

Capture capture(const CaptureRequest& request) {
  if (request.command.empty()) throw refusal({}, "there is no command to capture");
  Capture done{request.log_path};
  const pid_t child = start(request, create_log(done.log_path));
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (request.cancellation.requested()) kill(child, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  request.cancellation.check();
  const ChildOutcome outcome{.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                             .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
  if (status != 0) done.failure = outcome.ending();
  return done;
}

Error no_dumps_in(const Capture& done) {
  constexpr uint64_t quoted_bytes = 600;
  const LogFile file(done.log_path);
  std::string said = file.read(file.size() - std::min(file.size(), quoted_bytes), file.size());
  said.erase(said.find_last_not_of(" \n") + 1);
  Error error =
      refusal({}, "the command {}printed no dump of a pass", done.failure.empty() ? "" : done.failure + ", and ")
          .help(
              "a program must compile a Halide or Triton pipeline as it runs. For MLIR or LLVM, capture the tool "
              "itself, or "
              "give it --mlir-print-ir-after-all or -print-changed");
  if (!said.empty()) error.diagnostic.notes.push_back("it said: " + said);
  return error;
}

}  // namespace stepwell
