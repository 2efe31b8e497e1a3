#pragma once

// The passes that take an MLIR function's loops to block loops around thread loops.

#include "core/trace/pass.h"

namespace stepwell {

/// Shows the function after MLIR's own conversion of `linalg`, which the front end has had done.
Program linalg_to_loops(const Program& program, PassContext& context);

/// Shows the loops that the front end has read, in place of MLIR's text.
Program import_mlir(const Program& program, PassContext& context);

/// Marks the loops that carry no dependence as parallel, and gives a witness for each of the others.
Program find_parallel_loops(const Program& program, PassContext& context);

/// Puts parallel loops on blocks and threads, as asked or else by their nesting.
Program assign_processors(const Program& program, PassContext& context);

/// Gives a thread loop whose extent depends on the loops around it a constant one, and a guard.
Program bound_thread_loops(const Program& program, PassContext& context);

/// Gives each thread a partial result, and combines those in stages.
/// Needs bound-thread-loops: the threads of a reduction must form a box.
Program lower_reductions(const Program& program, PassContext& context);

}  // namespace stepwell
