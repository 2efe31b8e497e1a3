#pragma once

#include "core/log/text_diff.h"
#include "views/graph/graph_model.h"

namespace stepwell {

/// The basic blocks of the newer text, with those marked that differ. A node's origins are its lines.
Graph control_flow_graph(const TextDiff& difference);

}  // namespace stepwell
