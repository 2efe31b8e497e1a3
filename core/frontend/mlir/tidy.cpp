#include "core/frontend/mlir/tidy.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/ir/traverse.h"

namespace stepwell::ml {
namespace {

class LetInliner {
 public:
  LetInliner(const std::unordered_set<Var>& kept, const std::unordered_set<Var>& across_calls)
      : kept_(kept), across_calls_(across_calls) {}

  /// Walks backwards, so that a let's uses are all counted by the time it is met.
  Block without_unused(const Block& block) {
    Block kept;
    for (const Stmt& stmt : std::views::reverse(block)) {
      if (const auto* let = stmt.as<Let>(); let != nullptr && !uses_.contains(let->var) && !kept_.contains(let->var))
        continue;
      kept.push_back(map_bodies(stmt, [&](const Block& body) { return without_unused(body); }));
      for_each_expr(stmt, [&](const Expr& expr) {
        for_each_node(expr, [&](const Expr& node) {
          if (node->op == Op::Var) ++uses_[node->var];
        });
      });
    }
    std::ranges::reverse(kept);
    return kept;
  }

  Block inlined(const Block& block) {
    Block out;
    // The lets since the last store that could still move, by their place in `out`.
    std::unordered_map<Var, size_t> movable;
    std::unordered_set<size_t> moved;
    for (const Stmt& stmt : block) {
      const auto take = [&](const Expr& node) {
        const auto found = node->op == Op::Var ? movable.find(node->var) : movable.end();
        if (found == movable.end()) return node;
        moved.insert(found->second);
        return out[found->second].as<Let>()->value;
      };
      out.push_back(map_parts(
          stmt, [&](const Expr& expr) { return takes_lets(stmt) ? map_nodes(expr, take) : expr; },
          [&](const Block& body) { return inlined(body); }));
      const auto* let = out.back().as<Let>();
      if (let == nullptr && stmt.as<Allocate>() == nullptr) movable.clear();
      if (let != nullptr && may_move(*let)) movable[let->var] = out.size() - 1;
    }
    Block kept;
    for (size_t i = 0; i < out.size(); ++i) {
      if (!moved.contains(i)) kept.push_back(out[i]);
    }
    return kept;
  }

 private:
  static constexpr int longest_inlined = 60;

  [[nodiscard]] bool may_move(const Let& let) const {
    if (kept_.contains(let.var) || (let.value->has_load && across_calls_.contains(let.var))) return false;
    return uses_.at(let.var) == 1 && let.value->size <= longest_inlined;
  }

  /// A size may not read memory.
  static bool takes_lets(const Stmt& stmt) {
    return stmt.as<Store>() != nullptr || stmt.as<Let>() != nullptr || stmt.as<If>() != nullptr ||
           stmt.as<Require>() != nullptr;
  }

  const std::unordered_set<Var>& kept_;
  const std::unordered_set<Var>& across_calls_;
  std::unordered_map<Var, int> uses_;
};

}  // namespace

Block without_single_use_lets(const Block& body, const std::unordered_set<Var>& kept,
                              const std::unordered_set<Var>& across_calls) {
  LetInliner inliner(kept, across_calls);
  return inliner.inlined(inliner.without_unused(body));
}

}  // namespace stepwell::ml
