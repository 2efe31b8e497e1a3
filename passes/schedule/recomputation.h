#pragma once

// Warnings for schedules that spend most of their work on values that they have computed before. Both estimate the
// work at the parameters' current values, and compare it with that of computing every function once, at the root.

#include "passes/schedule/placement.h"

namespace stepwell {

/// For each definition that has loops, how often it evaluates each inlined function at one of its points.
using Expansions = std::unordered_map<const Definition*, CallCounts>;

void warn_of_costly_inlining(const Program& program, const Placement& placement, const Expansions& expansions,
                             PassContext& context);

/// For a program whose bounds are known.
void warn_of_overlapping_producers(const Program& program, PassContext& context);

}  // namespace stepwell
