#pragma once

// The graphs that can be drawn of a snapshot.

#include "views/graph/graph_model.h"

namespace stepwell {

/// Before build-loops: the inputs and the functions, inlined ones too, with an edge for each call.
Graph function_graph(const Program& program);

/// From build-loops on: which stage reads and writes which buffer, framed by kernel.
Graph stage_graph(const Snapshot& snapshot);

/// The nesting of loops, conditions, allocations, stores and barriers. A perfect nest is one node, with a row for each
/// level, and a launch holds its kernel.
Graph loop_tree(const Snapshot& snapshot);

/// After lower-tasks: each task with its closure, who starts it, and the semaphores between tasks.
Graph task_graph(const Snapshot& snapshot);

}  // namespace stepwell
