#pragma once

// The graphs that can be drawn of a polyhedral model. They ask isl, so they belong in the background.

#include "core/ir/polyhedral.h"
#include "views/graph/graph_model.h"

namespace stepwell {

/// The statements, framed by kernel once there are kernels, with an edge for each kind of dependence between two.
Graph dependence_graph(const Polyhedral& model, bool flow_only);
/// The same in isl's notation.
std::string dependences_text(const Polyhedral& model, bool flow_only);

/// Bands, sequences and statements, from left to right. A kernel is a node before its first band.
Graph schedule_tree(const Polyhedral& model);

}  // namespace stepwell
