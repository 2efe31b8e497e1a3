#pragma once

// A sliding producer's first iteration computes its whole window, so whatever feeds it must have room for all that the
// whole window reads. If the loop starts a few steps early instead, and those steps only fill the windows, no step
// computes more than one new edge, and the feeders need room only for what that reads.

#include "core/trace/pass.h"
#include "passes/schedule/footprint.h"
#include "passes/schedule/storage_sizer.h"

namespace stepwell {

/// How a producer's window moves along a loop.
struct Slide {
  int dimension = 0;
  bool rises = true;
  /// The window in the iteration before, in terms of the loop's index and of what is outside the loop.
  Range before;
};

struct WarmUp {
  /// The loop's new index and range; it has no body.
  For loop;
  /// The old index, which is the first one's throughout the early steps.
  Expr index;
  Block block;
};

/// For a block that runs once in each iteration of `loop`, up to some last one. `slides` are by the buffers of its
/// producers. Nothing if no shared memory feeds them, or if their reads cannot be shown to keep in step.
std::optional<WarmUp> warm_up(const For& loop, const Block& block, const std::unordered_map<Buffer, Slide>& slides,
                              const ValueBounds& values, StorageSizer& sizer, Prover& prover, PassContext& context);

}  // namespace stepwell
