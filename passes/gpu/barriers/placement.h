#pragma once

// Choosing gaps so that every hazard's journey passes a barrier: a hitting-set problem.

#include <optional>
#include <vector>

#include "passes/gpu/barriers/hazards.h"

namespace stepwell::barriers {

struct PlacedBarrier {
  Barrier fences;
  /// One that it meets, and if possible one that no other barrier meets; or null.
  const Need* need = nullptr;
};

/// For each point of the flow.
using Placement = std::vector<std::optional<PlacedBarrier>>;

/// The fewest barriers, and of those the ones in the fewest loops. In straight code that is certain, and around loops
/// and branches it is the best that a bounded search finds. None of them can be left out.
Placement place_fewest(const Flow& flow, const std::vector<Need>& needs);

/// A barrier between every two stages, and at the end of each loop around stages.
Placement place_everywhere(const Flow& flow, const std::vector<Need>& needs);

}  // namespace stepwell::barriers
