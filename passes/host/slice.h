#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/ir/stmt.h"

namespace stepwell {

using Buffers = std::unordered_set<Buffer>;
/// For a function's first buffer, all of them.
using Components = std::unordered_map<Buffer, std::vector<Buffer>>;

/// Whether the statement, or one in it, loads or stores one of these. A prefetch does neither.
bool touches(const Stmt& stmt, const std::vector<Buffer>& buffers);
bool produces(const Stmt& stmt, const Buffer& buffer);

/// The stores to `needed`, with the loops, conditions, lets and storage that they depend on. `needed` grows by all
/// that those read. An Acquire of a function in `held` stays if something after it in its block reads that function.
Block slice(const Block& block, Buffers& needed, const Components& held);

}  // namespace stepwell
