#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "app/cli/commands.h"
#include "core/device/process.h"
#include "core/support/files.h"

namespace stepwell::cli {

void open_window(const Options& options) {
  std::string program = executable_folder() + "/stepwell-ide";
  std::vector<std::string> words = options.window_arguments;
  std::vector<char*> argv = {program.data()};
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  ::execv(program.c_str(), argv.data());
  throw Error(ErrorKind::Missing, {}, fmt::format("cannot start '{}': {}", program, std::strerror(errno)))
      .help("it belongs beside this program; in a checkout, `./dev build` builds it");
}

}  // namespace stepwell::cli
