#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "app/cli/commands.h"

namespace stepwell::cli {
namespace {

std::string window_program() {
  std::string own(PATH_MAX, '\0');
  own.resize(std::max<ssize_t>(0, ::readlink("/proc/self/exe", own.data(), own.size())));
  return own.substr(0, own.rfind('/') + 1) + "stepwell-ide";
}

bool has_display() {
  return !environment("DISPLAY").empty() || !environment("WAYLAND_DISPLAY").empty() ||
         !environment("QT_QPA_PLATFORM").empty();
}

std::vector<std::string> window_arguments(const Options& options) {
  std::vector<std::string> words = options.window_arguments;
  const auto add_pairs = [&](std::string_view flag, const std::map<std::string, std::string>& pairs) {
    for (const auto& [name, value] : pairs) words.push_back(fmt::format("{}={}={}", flag, name, value));
  };
  add_pairs("--set", options.values);
  add_pairs("--input", options.inputs);
  add_pairs("--option", options.pass_options);
  for (const std::string& pass : options.skip) words.push_back("--skip=" + pass);
  if (!options.pass.empty()) words.push_back("--pass=" + options.pass);
  if (!options.architecture.empty()) words.push_back("--arch=" + options.architecture);
  if (!options.file.empty()) words.insert(words.end(), {"--", options.file});
  return words;
}

}  // namespace

void open_window(const Options& options) {
  if (!has_display()) {
    if (!options.screenshot) {
      throw Error(ErrorKind::Missing, {}, "there is no display to open the window on")
          .help("set DISPLAY, save a picture with --screenshot OUT.png, or read `stepwell report FILE`");
    }
    ::setenv("QT_QPA_PLATFORM", "offscreen", 1);
  }
  std::string program = window_program();
  std::vector<std::string> words = window_arguments(options);
  std::vector<char*> argv = {program.data()};
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  ::execv(program.c_str(), argv.data());
  throw Error(ErrorKind::Missing, {}, fmt::format("cannot start '{}': {}", program, std::strerror(errno)))
      .help("`./dev build` builds the window");
}

}  // namespace stepwell::cli
