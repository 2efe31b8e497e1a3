#pragma once

#include "core/exec/meter.h"

namespace stepwell::exec {

/// Computes a pipeline's outputs from its definitions alone: no schedule, no bounds and no pass is involved.
/// `program.pipeline` must not be null. A read outside an input is a finding.
RunResult run_reference(const Program& program, const Inputs& inputs, const RunOptions& options, Meter& meter);

}  // namespace stepwell::exec
