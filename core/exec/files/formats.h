#pragma once

#include "core/exec/files/image.h"

namespace stepwell::exec {

struct ArrayFile {
  /// An image is u8 or u16 and planar, [width, height, channels], and stands as a viewer would show it.
  Array array;
  bool is_image = false;
};

/// Tells the format by the bytes. `path` is for messages.
ArrayFile decode_array_file(std::string_view bytes, const std::string& path, Decode decode);

}  // namespace stepwell::exec
