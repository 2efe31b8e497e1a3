#pragma once

// Rough measures of what a thread does, in nodes of the IR. They are for remarks and for choices that change no result.

#include <vector>

#include "passes/gpu/stages.h"

namespace stepwell {

/// With each loop at its longest, for the parameters' current values.
double work_of(const Block& block, Region& region);

/// The size of the code once the code generator has unrolled its short loops.
double unrolled_size(const Block& block, Region& region);

/// How often a block runs each of its stages.
std::vector<double> runs_of_stages(const BlockOutline& outline, Region& region);

}  // namespace stepwell
