#pragma once

// Link stepwell_sim.

#include "core/exec/run.h"

namespace stepwell {

/// Runs any snapshot but one with pending bounds, which it refuses. A program that still has its pipeline goes to
/// run_reference. `inputs` must be complete. Bad accesses do not throw: look at RunResult::findings.
RunResult simulate(const Program& program, const Inputs& inputs, const RunOptions& options = {});

}  // namespace stepwell
