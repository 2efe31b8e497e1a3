#include "app/cli/console.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace stepwell::cli {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool takes_colour(ColourChoice choice, bool terminal) {
  if (choice != ColourChoice::Auto) return choice == ColourChoice::Always;
  return terminal && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
}

bool write_and_flush(FILE* stream, std::string_view bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size() && std::fflush(stream) == 0;
}

}  // namespace

Console::Console(ColourChoice colour)
    : terminal_output_(::isatty(STDOUT_FILENO) != 0),
      terminal_errors_(::isatty(STDERR_FILENO) != 0),
      colour_output_(takes_colour(colour, terminal_output_)),
      colour_errors_(takes_colour(colour, terminal_errors_)) {}

void Console::print(std::string_view bytes) {
  erase_progress();
  if (write_and_flush(stdout, bytes)) return;
  if (errno == EPIPE) std::_Exit(128 + SIGPIPE);  // As the signal would have, had our parent not ignored it.
  throw refusal({}, "cannot write to standard output: {}", std::strerror(errno));
}

std::string Console::styled(std::string_view style, std::string_view text) const {
  return colour_output_ && !text.empty() ? fmt::format("\033[{}m{}\033[0m", style, text) : std::string(text);
}

void Console::diagnose(const Diagnostic& diagnostic) {
  erase_progress();
  // Without a position it may be about an option or a data file, so the source is not named.
  const SourceFile nowhere;
  write_and_flush(stderr, render(diagnostic, diagnostic.where.known() ? source_ : nowhere, colour_errors_));
}

void Console::show_progress(const Progress& progress) {
  if (!terminal_errors_ || environment("TERM") == "dumb") return;
  if (std::chrono::steady_clock::now() - start_ < std::chrono::seconds(1)) return;
  write_and_flush(stderr, fmt::format("\r{:3.0f}% {:.60}\033[K", progress.fraction * 100, progress.activity));
  progress_shown_ = true;
}

void Console::erase_progress() {
  if (progress_shown_) write_and_flush(stderr, "\r\033[K");
  progress_shown_ = false;
}

}  // namespace stepwell::cli
