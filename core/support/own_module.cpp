#include "core/support/own_module.h"

#include <dlfcn.h>
#include <link.h>

#include "core/support/error.h"
#include "core/support/files.h"

namespace stepwell {
namespace {

/// Of the program or the shared library that holds this code. A sanitizer's dlopen would take $ORIGIN for its own.
std::string own_folder() {
  Dl_info ignored{};
  void* module = nullptr;
  dladdr1(reinterpret_cast<void*>(own_folder), &ignored, &module, RTLD_DL_LINKMAP);
  const std::string path = module != nullptr ? static_cast<link_map*>(module)->l_name : "";
  return path.empty() ? executable_folder() : folder_of(path);
}

}  // namespace

void* load_own_module(std::string_view file, const char* symbol, std::string_view purpose) {
  void* module = dlopen(fmt::format("{}/{}", own_folder(), file).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, symbol) : nullptr;
  if (entry != nullptr) return entry;
  throw Error(ErrorKind::Missing, {}, fmt::format("{} cannot be loaded: {}", purpose, dlerror()))
      .help(fmt::format("{} belongs in the same folder as this program", file));
}

}  // namespace stepwell
