#pragma once

// Loops on the cores, forks and acquires as closures, which is the form that a thread pool runs.

#include "core/ir/stmt.h"

namespace stepwell {

bool has_tasks(const Block& block);

/// The semaphores that an acquire, or the gates of a task, wait for.
std::vector<Buffer> awaited_by(const Stmt& stmt);

/// Leaves no loop on the cores, no fork without closures and no Acquire. A task keeps the origin of what it was.
Block as_closures(const Block& block);

/// The threads that lowered statements need to be sure of progress; 0 if they never wait for a semaphore.
int threads_needed(const Block& block);

/// With 8 for each buffer's address.
int packed_bytes(const Closure& closure);

/// The same work for one thread, without prefetches. Refuses tasks that would then wait for a later one.
Block in_sequence(const Block& block);

}  // namespace stepwell
