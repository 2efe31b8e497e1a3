#pragma once

// A second way to run kernels, which shares nothing with the simulator but the arithmetic, and looks for no races.
// Each thread runs as far ahead of the others as barriers and shuffles let it, so a race shows in the results.

#include "core/exec/run.h"

namespace stepwell::testing {

enum class Order { Forwards, Backwards };

/// The outputs of a lowered program, with blocks and threads taken in this order. Nothing if a thread leaves a buffer,
/// or waits for ever.
std::optional<std::vector<NamedArray>> run_thread_by_thread(const Program& program, const Inputs& inputs, Order order);

}  // namespace stepwell::testing
