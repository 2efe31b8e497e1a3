#include "passes/schedule/producer.h"

#include <algorithm>

#include "core/analysis/intervals.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/schedule/iterations.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// The elements of its own function that a definition touches: first those it stores, then those it reads.
std::vector<Expr> own_elements(const Produce& produce) {
  const std::vector<Buffer> components = components_of(produce);
  std::vector<Expr> stored;
  std::vector<Expr> read;
  for_each_stmt(produce.body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store != nullptr && std::ranges::count(components, store->buffer) > 0) {
      stored.push_back(load(store->buffer, store->indices));
    }
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& element) {
        if (std::ranges::count(components, element->buffer) > 0) read.push_back(element);
      });
    });
  });
  stored.insert(stored.end(), read.begin(), read.end());
  return stored;
}

/// Restricts one definition's loops to the iterations whose coordinate is on the kept side.
class Cutter {
 public:
  Cutter(const Stmt& definition, const Expr& coordinate, const Cut& cut, bool may_recompute, const Prover& prover,
         PassContext& context)
      : definition_(definition),
        kept_(cut.keeps_upper ? binary(Op::Ge, coordinate, cut.limit) : less(coordinate, cut.limit)),
        excess_(cut.keeps_upper ? cut.limit - coordinate : coordinate + 1 - cut.limit),
        may_recompute_(may_recompute),
        prover_(prover),
        context_(context) {
    for_each_stmt({definition}, [&](const Stmt& stmt) {
      for_each_declared_var(stmt, [&](const Var& var) {
        if (uses(coordinate, var)) inner_vars_.push_back(var);
      });
    });
  }

  Stmt run() {
    return map_bodies(definition_, [&](const Block& body) { return inner_vars_.empty() ? guarded(body) : cut(body); });
  }

 private:
  Block guarded(const Block& body) const {
    return {Stmt(context_.derive(definition_.origin()), If{simplify(kept_, prover_), body})};
  }

  Block cut(const Block& block) {
    Block out;
    for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
      const auto* let = stmt->as<Let>();
      if (let != nullptr && let->var == inner_vars_.back()) {
        out.push_back(*stmt);
        append(out, guarded({stmt + 1, block.end()}));
        break;
      }
      const auto* loop = stmt->as<For>();
      out.push_back(loop != nullptr && std::ranges::count(inner_vars_, loop->var) > 0
                        ? cut(*stmt, *loop)
                        : map_bodies(*stmt, [&](const Block& body) { return cut(body); }));
    }
    return out;
  }

  Stmt cut(const Stmt& stmt, const For& loop) {
    const std::optional<Range> useful = useful_iterations(loop);
    Block body = loop.body;
    if (loop.var != inner_vars_.back()) {
      body = cut(body);
    } else if (!useful && !(may_recompute_ && loop.kind == LoopKind::Vectorized)) {
      body = guarded(body);
    } else if (useful && inner_vars_.size() > 1) {
      // Intervals cannot see that this loop's new range makes up for the outer ones.
      body.insert(body.begin(), Stmt(context_.derive(definition_.origin()), Assume{kept_}));
    }
    if (!useful && body == loop.body) return stmt;
    return stmt.rewritten(loop.over(useful ? intersect(*useful, loop.range, prover_) : loop.range, std::move(body)));
  }

  /// Those in which something may be kept, if the loop can be shortened to them.
  [[nodiscard]] std::optional<Range> useful_iterations(const For& loop) const {
    if (loop.kind == LoopKind::Unrolled || loop.kind == LoopKind::Vectorized) return std::nullopt;
    Intervals intervals(prover_);
    for_each_stmt(loop.body, [&](const Stmt& stmt) { intervals.learn(stmt); });
    const Expr least = intervals.of(excess_).low;
    // A nest of block or thread loops stays rectangular.
    const auto is_outer = [&](const Var& var) { return var != loop.var && std::ranges::count(inner_vars_, var) > 0; };
    if (least && loop.on_gpu() && any_var(least, is_outer)) return std::nullopt;
    return solve_for(loop.var, least, prover_);
  }

  const Stmt& definition_;
  Expr kept_;
  /// At most 0 where `kept_` holds.
  Expr excess_;
  /// Whether a value that is there already may be computed again, which keeps a vector whole.
  bool may_recompute_;
  const Prover& prover_;
  PassContext& context_;
  /// The variables of the coordinate that the definition declares, outermost first.
  std::vector<Var> inner_vars_;
};

}  // namespace

std::vector<Buffer> components_of(const Produce& produce) {
  std::vector<Buffer> components = {produce.buffer};
  components.insert(components.end(), produce.siblings.begin(), produce.siblings.end());
  return components;
}

std::vector<Producer> Producer::all_in(Block& block) {
  std::vector<Producer> producers;
  for (auto first = block.begin(); first != block.end();) {
    const auto* produce = first->as<Produce>();
    const auto end = std::find_if(first + 1, block.end(), [&](const Stmt& stmt) {
      return produce == nullptr || stmt.as<Produce>() == nullptr || stmt.as<Produce>()->buffer != produce->buffer;
    });
    if (produce != nullptr) producers.push_back(Producer({first, end}));
    first = end;
  }
  return producers;
}

std::string Producer::name() const {
  std::string text = last().buffer.name();
  for (const Buffer& sibling : last().siblings) text += ", " + sibling.name();
  return last().siblings.empty() ? text : "{" + text + "}";
}

std::string Producer::obstacle_to_cutting(int dimension) const {
  for (const Stmt& definition : definitions_) {
    const std::vector<Expr> elements = own_elements(*definition.as<Produce>());
    for (const Expr& element : elements) {
      if (std::ssize(element->args) <= dimension) return fmt::format("{} is flat already", brief(element));
      if (element->args[dimension]->has_load) return fmt::format("data decide where {} lies", brief(element));
      if (!equal(element->args[dimension], elements[0]->args[dimension])) {
        return fmt::format("{} is computed from {}", brief(elements[0]), brief(element));
      }
    }
  }
  return {};
}

bool Producer::cut(const Cut& cut, const Prover& prover, PassContext& context) const {
  bool changed = false;
  for (Stmt& definition : definitions_) {
    const std::vector<Expr> elements = own_elements(*definition.as<Produce>());
    if (elements.empty()) continue;
    const Stmt before = definition;
    definition = Cutter(before, elements[0]->args[cut.dimension], cut, !has_updates(), prover, context).run();
    changed |= definition != before;
  }
  return changed;
}

}  // namespace stepwell
