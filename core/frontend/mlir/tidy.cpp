#include "core/frontend/mlir/tidy.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/ir/traverse.h"

namespace stepwell::ml {
namespace {

class LetInliner {
 public:
  explicit LetInliner(const std::unordered_set<Var>& kept) : kept_(kept) {}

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
      if (let != nullptr && !kept_.contains(let->var) && uses_.at(let->var) == 1 && let->value->size <= longest_inlined)
        movable[let->var] = out.size() - 1;
    }
    Block kept;
    for (size_t i = 0; i < out.size(); ++i) {
      if (!moved.contains(i)) kept.push_back(out[i]);
    }
    return kept;
  }

 private:
  static constexpr int longest_inlined = 60;

  /// A size may not read memory.
  static bool takes_lets(const Stmt& stmt) {
    return stmt.as<Store>() != nullptr || stmt.as<Let>() != nullptr || stmt.as<If>() != nullptr ||
           stmt.as<Require>() != nullptr;
  }

  const std::unordered_set<Var>& kept_;
  std::unordered_map<Var, int> uses_;
};

/// `loops` are those around the block, none of which can be empty unless the array is.
bool fills(const Block& block, const Argument& array, std::vector<const For*>& loops) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) {
      loops.push_back(loop);
      const bool found = fills(loop->body, array, loops);
      loops.pop_back();
      return found;
    }
    const auto* store = stmt.as<Store>();
    if (store == nullptr || store->buffer != array.buffer || store->indices.size() != array.extents.size())
      return false;
    return loops.size() == array.extents.size() && std::ranges::all_of(loops, [&](const For* loop) {
             const size_t d =
                 std::ranges::find(store->indices, loop->var, [](const Expr& index) { return index->var; }) -
                 store->indices.begin();
             return d < loops.size() && is_constant(loop->range.begin, 0) && equal(loop->range.end, array.extents[d]);
           });
  });
}

}  // namespace

Block without_single_use_lets(const Block& body, const std::unordered_set<Var>& kept) {
  LetInliner inliner(kept);
  return inliner.inlined(inliner.without_unused(body));
}

void mark_overwritten(Program& program) {
  std::unordered_set<Buffer> seen;
  for (const Stmt& stmt : program.body) {
    std::vector<Buffer> written;
    for_each_stmt({stmt}, [&](const Stmt& inner) {
      if (const auto* copy = inner.as<Copy>()) seen.insert({copy->from, copy->to});
    });
    for_each_access({stmt}, [&](const Stmt&, const Buffer& buffer, bool is_write) {
      is_write ? written.push_back(buffer) : static_cast<void>(seen.insert(buffer));
    });
    for (const Buffer& buffer : written) {
      const auto argument = std::ranges::find(program.arguments, buffer, &Argument::buffer);
      if (!seen.insert(buffer).second || argument == program.arguments.end()) continue;
      std::vector<const For*> loops;
      argument->overwritten = argument->direction == Direction::InOut && fills({stmt}, *argument, loops);
    }
  }
}

}  // namespace stepwell::ml
