#pragma once

#include <string>
#include <string_view>

#include "core/exec/array.h"

namespace stepwell {

bool is_npy(std::string_view bytes);

/// Reads versions 1 to 3, in either byte order and either element order. `path` is for messages.
Array decode_npy(std::string_view bytes, const std::string& path);
/// The same with no elements: only the type and the extents.
Array decode_npy_header(std::string_view bytes, const std::string& path);
std::string encode_npy(const Array& array);

/// "float32".
std::string numpy_type_name(Type type);
/// How NumPy prints the array's type and shape: "float32 (37, 70)".
std::string describe_as_numpy(Type type, const Extents& extents);

}  // namespace stepwell
