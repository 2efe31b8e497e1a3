#include "core/support/scratch_folder.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/support/error.h"

namespace stepwell {

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  path_ = parent + "/stepwell-XXXXXX";
  if (mkdtemp(path_.data()) != nullptr) return;
  throw Error(ErrorKind::Missing, {}, fmt::format("cannot make a folder in {}: {}", parent, std::strerror(errno)))
      .help("set TMPDIR to a folder that can be written");
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace stepwell
