#include "passes/statements.h"

#include <algorithm>

namespace stepwell {

const For* as_loop(const Stmt& stmt, LoopKind kind) {
  const auto* loop = stmt.as<For>();
  return loop != nullptr && loop->kind == kind ? loop : nullptr;
}

bool holds_loop(const Stmt& stmt, LoopKind kind) {
  bool found = as_loop(stmt, kind) != nullptr;
  for_each_body(stmt, [&](const Block& body) { found = found || holds_loop(body, kind); });
  return found;
}

bool holds_loop(const Block& block, LoopKind kind) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) { return holds_loop(stmt, kind); });
}

bool is_gpu_loop(const Stmt& stmt) {
  return stmt.as<For>() != nullptr && stmt.as<For>()->on_gpu();
}

bool runs_in_order(const For& loop) {
  return loop.kind == LoopKind::Serial || loop.kind == LoopKind::Unrolled;
}

bool is_async_storage(const Stmt& stmt) {
  return stmt.as<Allocate>() != nullptr && stmt.as<Allocate>()->async_slots > 0;
}

bool any_expr(const Block& block, FunctionRef<bool(const Expr&)> test) {
  return any_stmt(block, [&](const Stmt& stmt) {
    bool found = false;
    for_each_expr(stmt, [&](const Expr& expr) { found = found || test(expr); });
    return found;
  });
}

bool reads_any(const Expr& expr, const std::unordered_set<Buffer>& buffers) {
  bool found = false;
  for_each_load(expr, [&](const Expr& read) { found |= buffers.contains(read->buffer); });
  return found;
}

std::unordered_set<Buffer> buffers_written_in(const Block& block) {
  std::unordered_set<Buffer> written;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) written.insert(store->buffer);
  });
  return written;
}

}  // namespace stepwell
