#pragma once

// The graphs that can be drawn of a polyhedral model. They ask isl, so they belong in the background.

#include "core/ir/polyhedral.h"
#include "views/graph/graph_model.h"

namespace stepwell {

/// The statements, framed by kernel once there are kernels, with an edge for each kind of dependence between two.
/// They stand in the order of the schedule tree.
Graph dependence_graph(const Polyhedral& model, const SourceFile& source);
/// Whether it has too many edges to take in at first sight.
bool is_tangled(const Graph& dependences);
Graph only_flow(Graph dependences);
/// The dependences in isl's notation.
std::string dependences_text(const Polyhedral& model, bool flow_only);

/// Bands, sequences and statements, from left to right. A kernel is a node before its first band.
Graph schedule_tree(const Polyhedral& model, const SourceFile& source);

}  // namespace stepwell
