#pragma once

// Link stepwell_sim.

#include "core/exec/run.h"

namespace stepwell {

/// Runs any snapshot but one with pending bounds, which it refuses. One that still has its pipeline is the reference,
/// and is computed from its definitions alone. `inputs` must be complete. Bad accesses do not throw: look at
/// RunResult::findings.
RunResult simulate(const Program& program, const Inputs& inputs, const RunOptions& options = {});

}  // namespace stepwell
