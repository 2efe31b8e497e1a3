#pragma once

// Writing arrays as .npy, PNG and JPEG files; input_files.h reads them. Link stepwell_files.

#include <string>

#include "core/exec/array.h"

namespace stepwell {

/// Tells the format by the extension: .npy, .png, .jpg or .jpeg. Returns a note if values had to be converted to fit
/// an image, else nothing.
std::string write_array_file(const std::string& path, const Array& array);

/// Refuses what write_array_file would refuse for its name, type or shape, so that callers can ask before a long run.
void check_writable(const std::string& path, Type type, const Extents& extents);

}  // namespace stepwell
