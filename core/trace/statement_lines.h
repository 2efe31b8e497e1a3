#pragma once

#include <unordered_map>

#include "core/trace/trace.h"

namespace stepwell {

/// From Stmt::identity to an index into Listing::lines.
using StatementLines = std::unordered_map<const void*, int>;

/// For every statement. Unlike an origin, this tells unrolled copies apart.
StatementLines statement_lines(const Snapshot& snapshot);

}  // namespace stepwell
