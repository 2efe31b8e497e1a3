#pragma once

#include <string_view>

namespace stepwell {

/// Loads one of Stepwell's own modules, which lie beside its programs, and returns the address of `symbol` in it.
/// A heavy library goes into a module so that only the runs that need it wait for it to load.
/// Throws ErrorKind::Missing, which calls it `purpose`.
void* load_own_module(std::string_view file, const char* symbol, std::string_view purpose);

}  // namespace stepwell
