#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include "app/cli/commands.h"

namespace stepwell::cli {
namespace {

std::string window_program() {
  std::string own(PATH_MAX, '\0');
  own.resize(std::max<ssize_t>(0, ::readlink("/proc/self/exe", own.data(), own.size())));
  return own.substr(0, own.rfind('/') + 1) + "stepwell-ide";
}

}  // namespace

void open_window(const Options& options) {
  std::string program = window_program();
  std::vector<std::string> words = options.window_arguments;
  std::vector<char*> argv = {program.data()};
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  ::execv(program.c_str(), argv.data());
  throw Error(ErrorKind::Missing, {}, fmt::format("cannot start '{}': {}", program, std::strerror(errno)))
      .help("`./dev build` builds the window");
}

}  // namespace stepwell::cli
