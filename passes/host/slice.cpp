#include "passes/host/slice.h"

#include <algorithm>
#include <ranges>

#include "core/ir/traverse.h"
#include "passes/schedule/producer.h"

namespace stepwell {
namespace {

/// Null unless it is a prefetch, or the guard of one.
Buffer prefetched_by(const Stmt& stmt) {
  const auto* guard = stmt.as<If>();
  const bool is_guard = guard != nullptr && guard->then_body.size() == 1 && guard->else_body.empty();
  const auto* prefetch = (is_guard ? guard->then_body[0] : stmt).as<Prefetch>();
  return prefetch != nullptr ? prefetch->first->buffer : Buffer();
}

/// Walks backwards, so that a let's uses are all known by the time it is met.
class Slicer {
 public:
  Slicer(Buffers& needed, const Components& held) : needed_(needed), held_(held) {}

  Block keep(const Block& block) {
    Block reversed;
    for (const Stmt& stmt : std::views::reverse(block)) {
      const auto* produce = stmt.as<Produce>();
      const bool is_foreign = produce != nullptr && !needs_any(components_of(*produce));
      const Stmt kept = prefetched_by(stmt) ? stmt : map_bodies(stmt, [&](const Block& body) { return keep(body); });
      if (is_foreign) {
        const Block& body = kept.as<Produce>()->body;
        reversed.insert(reversed.end(), body.rbegin(), body.rend());
      } else if (is_needed(kept, reversed)) {
        prefetched_by(kept) ? for_each_stmt({kept}, [&](const Stmt& part) { note_uses(part); }) : note_uses(kept);
        reversed.push_back(kept);
      }
    }
    std::ranges::reverse(reversed);
    return reversed;
  }

 private:
  [[nodiscard]] bool needs_any(const std::vector<Buffer>& buffers) const {
    return std::ranges::any_of(buffers, [&](const Buffer& buffer) { return needed_.contains(buffer); });
  }

  [[nodiscard]] bool is_needed(const Stmt& stmt, const Block& later) const {
    if (const auto* store = stmt.as<Store>()) return needed_.contains(store->buffer);
    if (const auto* allocate = stmt.as<Allocate>()) return needed_.contains(allocate->buffer);
    if (const auto* let = stmt.as<Let>()) return used_.contains(let->var);
    // A prefetch goes to each task that goes on to touch its buffer.
    if (const Buffer fetched = prefetched_by(stmt))
      return std::ranges::any_of(later, [&](const Stmt& user) { return touches(user, {fetched}); });
    if (const auto* acquire = stmt.as<Acquire>()) {
      const auto held = held_.find(acquire->semaphore);
      return held != held_.end() &&
             std::ranges::any_of(later, [&](const Stmt& reader) { return touches(reader, held->second); });
    }
    bool has_work = stmt.as<Require>() != nullptr;
    for_each_body(stmt, [&](const Block& body) { has_work |= !body.empty(); });
    return has_work;
  }

  void note_uses(const Stmt& stmt) {
    if (const auto* produce = stmt.as<Produce>()) {
      for (const Buffer& buffer : components_of(*produce)) needed_.insert(buffer);
    }
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (node->op == Op::Var) used_.insert(node->var);
        if (node->op == Op::Load) needed_.insert(node->buffer);
      });
    });
  }

  Buffers& needed_;
  const Components& held_;
  std::unordered_set<Var> used_;
};

}  // namespace

bool produces(const Stmt& stmt, const Buffer& buffer) {
  return stmt.as<Produce>() != nullptr && stmt.as<Produce>()->buffer == buffer;
}

bool touches(const Stmt& stmt, const std::vector<Buffer>& buffers) {
  bool found = false;
  for_each_access({stmt}, [&](const Stmt& own, const Buffer& buffer, bool) {
    found |= own.as<Prefetch>() == nullptr && std::ranges::count(buffers, buffer) > 0;
  });
  return found;
}

Block slice(const Block& block, Buffers& needed, const Components& held) {
  while (true) {
    const size_t known = needed.size();
    Block kept = Slicer(needed, held).keep(block);
    if (needed.size() == known) return kept;
  }
}

}  // namespace stepwell
