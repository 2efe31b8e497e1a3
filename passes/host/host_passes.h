#pragma once

#include "core/trace/pass.h"

namespace stepwell {

/// Moves each prefetch directive from the start of its definition into its `at` loop.
Program place_prefetch(const Program& program, PassContext& context);

/// Replaces each directive by the box that a later iteration touches. Must follow fold-storage, which changes that box.
Program inject_prefetch(const Program& program, PassContext& context);

/// Turns the dimensions that the target cannot fetch at once into loops. Needs flatten-storage.
Program reduce_prefetch(const Program& program, PassContext& context);

/// Makes one prefetch for each cache line. Needs reduce-prefetch, which says how long a line is.
Program split_prefetch(const Program& program, PassContext& context);

/// Moves prefetches, with their guards and loops, as far forward in their blocks as what they use allows.
Program hoist_prefetch(const Program& program, PassContext& context);

/// Makes each async producer a side of a fork, with semaphores between it and its readers. Needs the produce markers.
Program fork_async(const Program& program, PassContext& context);

/// Turns loops on the cores, forks and acquires into closures for a thread pool.
Program lower_tasks(const Program& program, PassContext& context);

}  // namespace stepwell
