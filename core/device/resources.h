#pragma once

#include <string>

namespace stepwell {

/// A folder that ships with Stepwell, by its path in a checkout: "samples" or "resources/lessons". Empty if it is gone.
std::string shipped_folder(const std::string& path);

}  // namespace stepwell
