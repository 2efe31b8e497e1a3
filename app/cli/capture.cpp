#include "core/log/capture.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "app/cli/commands.h"
#include "app/cli/log_commands.h"
#include "core/device/process.h"
#include "core/support/files.h"

namespace stepwell::cli {

int capture_command(const Options& options, Console& console) {
  if (!options.output_path.empty() && !real_path(options.output_path).empty()) {
    for (const std::string& word : options.command_words) {
      if (real_path(word) == real_path(options.output_path))
        throw refusal({}, "the log would replace '{}', which the command names", word);
    }
  }
  const Capture done =
      capture({options.command_words, "", options.output_path, options.json ? STDERR_FILENO : STDOUT_FILENO});
  const auto log = std::make_shared<const Log>(Log::open(done.log_path));
  if (log->dumps.empty()) throw no_dumps_in(done).note("what it wrote to standard error is in " + done.log_path);
  if (!done.failure.empty()) console.diagnose({Severity::Warning, {}, "the command " + done.failure});
  for (const std::string& note : log->notes) console.diagnose({Severity::Warning, {}, note});
  console.note("the log is in " + done.log_path);
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr && *std::getenv(name) != '\0'; };
  if (!options.json && !options.without_window && std::ranges::any_of(std::array{"DISPLAY", "WAYLAND_DISPLAY"}, is_set))
    open_window({.window_arguments = {done.log_path}});
  return list_dumps(History(log, -1), options, console);
}

}  // namespace stepwell::cli
