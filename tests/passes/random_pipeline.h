#pragma once

#include <cstdint>
#include <string>

namespace stepwell {

/// The text of a small pipeline with a schedule. The schedule may be illegal; the algorithm never is.
std::string random_pipeline(uint32_t seed);

}  // namespace stepwell
