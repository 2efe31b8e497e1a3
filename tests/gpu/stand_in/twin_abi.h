#pragma once

// What the stand-in driver and a twin agree on. A twin is a shared library with the CPU's build of a kernel module.
// For each PTX entry it has `void ENTRY_twin(void* const* parameters)`, which runs one thread.

#include <fmt/core.h>

#include <functional>
#include <string>
#include <string_view>

namespace stepwell::stand_in {

constexpr const char* entry_suffix = "_twin";

inline std::string twin_path(std::string_view folder, std::string_view ptx) {
  return fmt::format("{}/{:016x}.so", folder, std::hash<std::string_view>()(ptx));
}

}  // namespace stepwell::stand_in
