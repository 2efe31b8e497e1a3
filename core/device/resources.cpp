#include "core/device/resources.h"

#include <filesystem>

#include "core/support/files.h"

namespace stepwell {

std::string shipped_folder(const std::string& path) {
  const std::filesystem::path programs = executable_folder();
  // Installed; in a checkout, even one that has moved; or built outside it.
  for (const std::filesystem::path& root :
       {programs / "../../share/stepwell", programs / "../..", programs / "../share/stepwell"}) {
    std::error_code ignored;
    if (std::filesystem::is_directory(root / "resources/lessons", ignored)) return (root / path).lexically_normal();
  }
  return {};
}

}  // namespace stepwell
