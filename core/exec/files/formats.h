#pragma once

#include "core/exec/array_file.h"
#include "core/exec/files/image.h"

namespace stepwell::exec {

/// Tells the format by the bytes. `path` is for messages.
ArrayFile decode_array_file(std::string_view bytes, const std::string& path, Decode decode);

}  // namespace stepwell::exec
