#pragma once

#include <string>
#include <vector>

#include "core/trace/trace.h"

namespace stepwell::random_programs {

/// The directives of a lowered program, and the paths through the compiler that it took.
std::vector<std::string> features_of(const Trace& trace);

/// All that features_of can give.
std::vector<std::string> every_feature();

}  // namespace stepwell::random_programs
