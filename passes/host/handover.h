#pragma once

// The semaphores between an async producer and its readers. Each reader has a pair of its own: `ready` counts the
// productions that it may read, and `free` the slots that it has finished with.
//
// Every wait is for something that comes earlier in the program as it was before the fork, so none can be part of a
// cycle.

#include "core/trace/pass.h"

namespace stepwell {

struct AsyncProducer {
  std::vector<Buffer> components;
  /// Allocate::async_slots.
  int slots = 1;
  Origin origin;
};

/// Where the producer's loops stood in another task: an Acquire of its first buffer, for `connect` to replace.
Stmt stand_in_for(const Stmt& production, PassContext& context);

/// Wraps a function's definitions in one marker, so that forks inside its task cannot part them. `connect` removes it.
Block with_whole_productions(const Block& block, const Buffer& buffer);

/// Adds the acquires and releases to the fork's tasks, of which the one at `own` is the producer's. Returns the
/// semaphores' declarations, and a remark on them in `reason`.
Block connect(const AsyncProducer& producer, Block& tasks, size_t own, PassContext& context, std::string& reason);

}  // namespace stepwell
