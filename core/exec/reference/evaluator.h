#pragma once

#include "core/exec/meter.h"

namespace stepwell::exec {

/// As `run_reference`, on a budget that it shares with others.
RunResult run_reference(const Program& program, const Inputs& inputs, const RunOptions& options, Meter& meter);

}  // namespace stepwell::exec
