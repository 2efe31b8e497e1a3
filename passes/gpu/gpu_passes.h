#pragma once

// The passes that turn block loops holding thread loops into kernels. All routes share them.
//
// A *stage* is one nest of thread loops inside a block, under any number of serial loops and conditions that all
// threads take alike. Stages run one after another, so what one writes the next can read.

#include "core/trace/pass.h"

namespace stepwell {

/// Checks that threads are inside blocks and axes in order, and marks each nest of block loops as a GPU region.
Program validate_gpu_nest(const Program& program, PassContext& context);

/// Makes block and thread loops start at 0, as the hardware's indices do.
Program zero_loop_mins(const Program& program, PassContext& context);

/// Makes each block a sequence of stages: perfect, rectangular nests of thread loops.
/// Needs zero-loop-mins and flatten-storage: a thread's index picks its slice of a buffer.
Program split_stages(const Program& program, PassContext& context);

/// Sizes each block as the per-axis maximum over its stages, and checks the architecture's limits.
Program measure_block(const Program& program, PassContext& context);

/// Puts storage at block level in shared memory, and storage inside a thread in registers or, if its size is known
/// only at run time, in the global pool. Each takes its largest size. The schedule may choose otherwise.
Program place_allocations(const Program& program, PassContext& context);

/// Gives every stage every axis of the block, so that code with fewer axes runs once and not in every row.
Program normalize_threads(const Program& program, PassContext& context);

/// Declares register storage at block level, with a copy for each thread that holds only what that thread touches.
Program hoist_registers(const Program& program, PassContext& context);

/// Marks the dense vector accesses that start at a multiple of their size, and so can move as one.
Program align_vectors(const Program& program, PassContext& context);

/// Finds each shared buffer's lifetime in stages, and lets buffers that are never live together share bytes.
Program pack_shared(const Program& program, PassContext& context);

/// Puts a barrier wherever one thread could race another. Needs pack-shared: reusing bytes makes hazards too.
Program insert_barriers(const Program& program, PassContext& context);

/// Changes nothing. Warns of idle threads, a partly filled warp, and shared memory that cuts occupancy.
Program review_kernels(const Program& program, PassContext& context);

/// Gives every thread loop the block's extent, and guards the stages that need fewer threads.
/// Needs normalize-threads: each stage must already have every axis.
Program guard_threads(const Program& program, PassContext& context);

/// Gives a stage that clamps its coordinates a second version without clamps or guards, for the blocks that lie clear
/// of the borders. The choice is inside the stage, so barriers and storage are as they were.
Program partition_blocks(const Program& program, PassContext& context);

/// Merges the stages into one body that every thread runs. From here on, only barriers order them.
/// Needs guard-threads: all stages must have the same extents.
Program fuse_threads(const Program& program, PassContext& context);

/// Turns storage that a warp shares into each lane's registers, and reads from other lanes into shuffles.
/// Needs fuse-threads: all lanes must run each shuffle, also those that a stage's guard leaves out.
Program lower_shuffles(const Program& program, PassContext& context);

/// Moves each GPU region into a kernel, and leaves a launch in its place.
Program outline_kernels(const Program& program, PassContext& context);

/// Gives the buffers that kernels use storage on the device, and copies them when the other side has newer values.
Program insert_copies(const Program& program, PassContext& context);

/// The facts that a program's text carries, for one that is resumed after the passes that record them.
Facts recover_facts(const Program& program);

}  // namespace stepwell
