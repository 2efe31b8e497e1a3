#pragma once

// Paths and descriptors.

#include <string>
#include <string_view>

namespace stepwell {

/// False if the descriptor failed before all was written.
bool write_all(int descriptor, std::string_view bytes);

/// With links resolved; empty if there is no such file.
std::string real_path(const std::string& path);
std::string folder_of(const std::string& path);
std::string file_name_of(const std::string& path);
std::string executable_folder();
/// With its dot, in small letters; empty if there is none.
std::string extension_of(const std::string& path);

}  // namespace stepwell
