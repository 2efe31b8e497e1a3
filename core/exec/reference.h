#pragma once

// Link stepwell_sim.

#include "core/exec/run.h"

namespace stepwell {

/// Computes a pipeline's outputs from its definitions alone: no schedule, no bounds and no pass is involved.
/// `program.pipeline` must not be null. A read outside an input is a finding.
RunResult run_reference(const Program& program, const Inputs& inputs, const RunOptions& options = {});

}  // namespace stepwell
