#pragma once

#include "core/exec/run.h"
#include "core/trace/facts.h"

namespace stepwell {

/// Halide works out some sizes in loops on the host. This runs the program without its kernels, and gives each size
/// that the facts lack the largest value of any launch. There is one kernel for each GPU region, in order.
void fill_launch_sizes(const Program& program, std::vector<KernelFacts>& kernels, const Cancellation& cancellation);

}  // namespace stepwell
