#pragma once

#include "core/exec/device.h"

namespace stepwell {

class Meter;

/// Walks the host program: computes what it computes itself, and hands the rest to `device`.
/// `inputs` must be complete. Refuses a failed `require`, a launch past the architecture's limits, and a program that
/// still has its pipeline or pending bounds.
RunResult run_host(const Program& program, const Inputs& inputs, Device& device, const RunOptions& options = {});

/// The same, on a budget that it shares with others.
RunResult run_host(const Program& program, const Inputs& inputs, Device& device, const RunOptions& options,
                   Meter& meter);

}  // namespace stepwell
