#pragma once

// Questions about statements that passes of every kind ask.

#include <unordered_set>

#include "core/ir/traverse.h"

namespace stepwell {

/// Null unless it is a loop of this kind.
const For* as_loop(const Stmt& stmt, LoopKind kind);
/// Whether the statement is such a loop, or has one at any depth.
bool holds_loop(const Stmt& stmt, LoopKind kind);
bool holds_loop(const Block& block, LoopKind kind);

bool is_gpu_loop(const Stmt& stmt);
/// Whether each iteration ends before the next begins.
bool runs_in_order(const For& loop);
/// The storage of an async function, until fork-async.
bool is_async_storage(const Stmt& stmt);

/// Whether some statement at any depth is of one of these kinds.
template <class... Nodes>
bool holds_any(const Block& block) {
  return any_stmt(block, [](const Stmt& stmt) { return ((stmt.as<Nodes>() != nullptr) || ...); });
}

/// Of the whole expressions of every statement at any depth.
bool any_expr(const Block& block, FunctionRef<bool(const Expr&)> test);

/// Whether the expression loads from one of these.
bool reads_any(const Expr& expr, const std::unordered_set<Buffer>& buffers);
/// The buffers that stores at any depth write.
std::unordered_set<Buffer> buffers_written_in(const Block& block);

}  // namespace stepwell
