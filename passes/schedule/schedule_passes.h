#pragma once

#include "core/trace/pass.h"

namespace stepwell {

/// Inlines what is not scheduled, builds each definition's loops, and places producers at their compute and store
/// levels. The regions that producers compute and store are left pending.
Program build_loops(const Program& program, PassContext& context);

/// Finds the region that each producer must compute and store, from what its consumers read, and checks that every
/// input and output is large enough.
Program infer_bounds(const Program& program, PassContext& context);

/// Where a producer is stored outside a serial loop and computed inside it, computes only what the iteration before
/// did not. Needs infer-bounds, which says what each such producer holds.
Program slide_windows(const Program& program, PassContext& context);

/// Makes a circular buffer of each dimension in which only a bounded window is live, and of those that the schedule
/// names. Must follow slide-windows, which makes values live longer.
Program fold_storage(const Program& program, PassContext& context);

/// Turns coordinates into offsets in each buffer's layout, and drops the producer markers. Needs infer-bounds: strides
/// come from regions.
Program flatten_storage(const Program& program, PassContext& context);

/// Splits each long serial loop into a steady state without guards or clamps, and its borders. A loop around block or
/// thread loops stays whole, so kernels, stages, barriers and storage are as they were.
Program partition_loops(const Program& program, PassContext& context);

/// Replaces each unrolled loop by copies of its body. Needs infer-bounds: the extent must have a constant bound.
Program unroll_loops(const Program& program, PassContext& context);

/// Replaces each vectorized loop by one copy of its body that works on vectors. Needs flatten-storage: a dense access
/// is seen only in its offset.
Program vectorize_loops(const Program& program, PassContext& context);

/// Moves the serial loops and producers that a schedule puts between two block loops inside them both.
/// Only for `.pipe`, where a loop goes on blocks only if it may also change places with any other.
Program gather_blocks(const Program& program, PassContext& context);

}  // namespace stepwell
