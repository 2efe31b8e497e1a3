#pragma once

// Bounds inference sized the producers inside a definition for its whole region. Once sliding has cut that region
// down to a new edge, they compute, and keep in shared memory, values that nothing reads.

#include "passes/schedule/footprint.h"
#include "passes/schedule/producer.h"
#include "passes/schedule/storage_sizer.h"

namespace stepwell {

/// Cuts the producers inside this one to what it still reads, wherever that saves shared memory. The prover and the
/// sizer must know all that encloses it. Returns the allocations that shrank.
Block fit_inner_producers(const Producer& producer, const ValueBounds& values, StorageSizer& sizer, Prover& prover,
                          PassContext& context);

void explain_fitted(const Block& allocations, PassContext& context);

}  // namespace stepwell
