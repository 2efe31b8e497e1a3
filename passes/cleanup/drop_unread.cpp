#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/ir/traverse.h"
#include "passes/cleanup/cleanup_passes.h"

namespace stepwell {
namespace {

/// Whether some buffer is read by none but its own stores. If not, there is nothing to look for.
bool has_unread_storage(const Block& body) {
  std::unordered_set<Buffer> unread;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>()) unread.insert(allocate->buffer);
    if (unread.empty()) return;
    const auto* store = stmt.as<Store>();
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& read) {
        if (store == nullptr || store->buffer != read->buffer) unread.erase(read->buffer);
      });
    });
  });
  return !unread.empty();
}

/// The identities of the buffers and variables on which the program's results depend.
std::unordered_set<const void*> find_needed(const Block& body) {
  // What each let and each buffer of the program's own is made from. All else is needed for its own sake.
  std::unordered_map<const void*, std::vector<const void*>> sources;
  std::vector<const void*> pending;
  for_each_stmt(body, [&](const Stmt& stmt) {
    std::vector<const void*>* uses = &pending;
    if (const auto* let = stmt.as<Let>()) uses = &sources[let->var.identity()];
    if (const auto* allocate = stmt.as<Allocate>()) uses = &sources[allocate->buffer.identity()];
    if (const auto* store = stmt.as<Store>(); store != nullptr && sources.contains(store->buffer.identity()))
      uses = &sources[store->buffer.identity()];
    if (const auto* produce = stmt.as<Produce>()) pending.push_back(produce->buffer.identity());
    if (const auto* marker = stmt.as<PrefetchRequest>()) pending.push_back(marker->buffer.identity());
    if (const auto* copy = stmt.as<Copy>()) pending.insert(pending.end(), {copy->from.identity(), copy->to.identity()});
    if (const auto* launch = stmt.as<Launch>()) {
      for (const Buffer& buffer : launch->buffers) pending.push_back(buffer.identity());
    }
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (node->op == Op::Var) uses->push_back(node->var.identity());
        if (node->op == Op::Load) uses->push_back(node->buffer.identity());
      });
    });
  });
  std::unordered_set<const void*> needed;
  while (!pending.empty()) {
    const void* symbol = pending.back();
    pending.pop_back();
    const auto found = sources.find(symbol);
    if (needed.insert(symbol).second && found != sources.end())
      pending.insert(pending.end(), found->second.begin(), found->second.end());
  }
  return needed;
}

/// A loop or a condition that holds only lets, if anything.
bool does_nothing(const Stmt& stmt) {
  bool is_idle = stmt.as<For>() != nullptr || stmt.as<If>() != nullptr || stmt.as<Fork>() != nullptr ||
                 (stmt.as<Task>() != nullptr && stmt.as<Task>()->gates.empty());
  for_each_body(stmt, [&](const Block& body) {
    is_idle = is_idle && std::ranges::all_of(body, [](const Stmt& inner) { return inner.as<Let>() != nullptr; });
  });
  return is_idle;
}

}  // namespace

Program drop_unread(const Program& program, PassContext& context) {
  if (!has_unread_storage(program.body)) return program;
  const std::unordered_set<const void*> needed = find_needed(program.body);
  std::unordered_set<Buffer> dropped;
  return program.with_body(map_stmts(program.body, [&](const Stmt& stmt, Block& out) {
    if (const auto* allocate = stmt.as<Allocate>();
        allocate != nullptr && !needed.contains(allocate->buffer.identity())) {
      dropped.insert(allocate->buffer);
      return context.note({stmt.origin()}, fmt::format("no result depends on {}, so it is neither computed nor stored",
                                                       allocate->buffer.name()));
    }
    if (const auto* let = stmt.as<Let>(); let != nullptr && !needed.contains(let->var.identity())) return;
    if (const auto* store = stmt.as<Store>(); store != nullptr && dropped.contains(store->buffer)) return;
    if (!does_nothing(stmt)) out.push_back(stmt);
  }));
}

}  // namespace stepwell
