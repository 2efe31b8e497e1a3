#pragma once

#include "core/exec/meter.h"

namespace stepwell::exec {

/// As `simulate`, on a budget that it shares with others.
RunResult simulate(const Program& program, const Inputs& inputs, const RunOptions& options, Meter& meter);

/// How many threads a run with these options may use.
int worker_count(const RunOptions& options);

}  // namespace stepwell::exec
