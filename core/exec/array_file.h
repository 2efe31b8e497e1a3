#pragma once

// Arrays in .npy, PNG and JPEG files. Link stepwell_files.

#include <string>

#include "core/exec/array.h"

namespace stepwell {

struct ArrayFile {
  /// An image is u8 or u16 and planar, [width, height, channels], and stands as a viewer would show it.
  /// Its channels are grey, grey and alpha, RGB, or RGBA.
  Array array;
  bool is_image = false;
};

/// Tells the format by the file's contents.
ArrayFile read_array_file(const std::string& path);

/// Tells the format by the extension: .npy, .png, .jpg or .jpeg. Returns a note if values had to be converted to fit
/// an image, else nothing.
std::string write_array_file(const std::string& path, const Array& array);

/// Refuses what write_array_file would refuse for its name, type or shape, so that callers can ask before a long run.
void check_writable(const std::string& path, Type type, const Extents& extents);

}  // namespace stepwell
