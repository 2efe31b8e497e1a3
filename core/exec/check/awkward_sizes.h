#pragma once

#include <vector>

#include "core/exec/inputs.h"
#include "core/trace/trace.h"

namespace stepwell::exec {

using Sizes = std::map<std::string, Scalar>;

/// Values at which schedules tend to break, for the unpinned params that size an argument: 1, a tile less and plus
/// one, and a prime. None is the present size, and none makes the arrays much larger than they are.
std::vector<Sizes> awkward_sizes(const Trace& trace, const Inputs& inputs);

}  // namespace stepwell::exec
