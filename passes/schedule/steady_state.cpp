#include "passes/schedule/steady_state.h"

#include <tuple>

#include "core/analysis/overflow.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/schedule/iterations.h"

namespace stepwell {

Block SteadyState::rewrite(const Block& block) {
  Block out;
  const auto in_value = [&](const Expr& expr) { return rewrite(expr, Place::Value); };
  for (const Stmt& stmt : block) {
    if (const auto* branch = stmt.as<If>()) {
      const Expr condition = in_value(branch->else_body.empty() ? rewrite_guard(branch->condition) : branch->condition);
      Block then_body = rewrite(branch->then_body);
      if (is_constant(condition, 1)) {
        append(out, then_body);
      } else {
        out.push_back(stmt.rewritten(If{condition, std::move(then_body), rewrite(branch->else_body)}));
      }
    } else if (const auto* loop = stmt.as<For>()) {
      const Range range = rewrite(loop->range);
      inner_.vary(loop->var, range);
      out.push_back(stmt.rewritten(loop->over(range, rewrite(loop->body))));
    } else if (const auto* store = stmt.as<Store>()) {
      Store steady = *store;
      for (Expr& index : steady.indices) index = rewrite(index, Place::Index);
      steady.value = in_value(steady.value);
      out.push_back(stmt.rewritten(std::move(steady)));
    } else {
      out.push_back(map_parts(stmt, in_value, [&](const Block& body) { return rewrite(body); }));
      inner_.learn(out.back());
    }
  }
  return out;
}

Expr SteadyState::rewrite_guard(const Expr& condition) {
  const Expr settled = settle(condition, true);
  guards_ += settled.same_as(condition) ? 0 : 1;
  return settled;
}

Expr SteadyState::rewrite(const Expr& expr, Place place) {
  if (expr->type.is_vector() || (place == Place::Value && !expr->has_load)) return expr;
  const Place inside = expr->op == Op::Load ? Place::Index : place;
  Expr node = map_args(expr, [&](const Expr& arg) { return rewrite(arg, inside); });
  const Exprs args = node->args;
  if ((node->op == Op::Min || node->op == Op::Max) && place != Place::Value) return unclamp(node, place);
  // A choice between an element and something else is a border condition, and the element is the usual case.
  if (node->op != Op::Select || args[1]->has_load == args[2]->has_load) return node;
  const Expr condition = settle(args[0], args[1]->has_load);
  if (condition.same_as(args[0])) return node;
  ++guards_;
  return condition->op == Op::Const ? args[is_constant(condition, 1) ? 1 : 2] : select(condition, args[1], args[2]);
}

/// An inner loop changes only if that gives it a whole tile: another extent might lose the bound that unroll needs.
Range SteadyState::rewrite(const Range& range) {
  const auto before = std::tuple(iterations_, guards_, clamps_);
  Range steady = {rewrite(range.begin, Place::LoopBound), rewrite(range.end, Place::LoopBound)};
  if (extent_of(steady)->op == Op::Const) return steady;
  std::tie(iterations_, guards_, clamps_) = before;
  return range;
}

Expr SteadyState::settle(const Expr& condition, bool likely) {
  if (condition->op == (likely ? Op::And : Op::Or)) {
    const Expr parts = map_args(condition, [&](const Expr& part) { return settle(part, likely); });
    return parts.same_as(condition) ? condition : simplify(parts);
  }
  if (!is_comparison(condition->op)) return condition;
  const std::vector<Linear> forms = implied_inequalities(likely ? condition : negate(condition));
  return forms.size() == 1 && demand(forms[0]) ? boolean(likely) : condition;
}

Expr SteadyState::unclamp(const Expr& extremum, Place place) {
  if (extremum->type != types::i32 || extremum->has_load) return extremum;
  const Exprs args = extremum->args;
  const int64_t slopes[] = {Linear(args[0]).coefficient_of(loop_.var), Linear(args[1]).coefficient_of(loop_.var)};
  if (slopes[0] == slopes[1]) return extremum;
  // A min binds at the end of a loop and a max at its start, so the side that grows faster is the usual one.
  int usual = slopes[0] > slopes[1] ? 0 : 1;
  // But a coordinate may run backwards between fixed borders; `min(8, w - x*8)` is the extent of a tile, not a border.
  const bool is_tile = place == Place::LoopBound || (extremum->op == Op::Min && args[usual]->op == Op::Const &&
                                                     as_integer(args[usual]) == -slopes[1 - usual]);
  if (slopes[usual] == 0 && !is_tile) usual = 1 - usual;
  const int smaller = extremum->op == Op::Min ? usual : 1 - usual;
  if (!demand(Linear::difference(args[smaller], args[1 - smaller]))) return extremum;
  ++clamps_;
  return args[usual];
}

bool SteadyState::demand(const Linear& form) {
  constexpr int longest_bound = 40;
  // A limit near the end of i32 is no real border, and adding to it could overflow.
  constexpr int64_t largest_constant = 1 << 30;
  if (!form.fits() || form.coefficient_of(loop_.var) == 0 || std::abs(form.constant) > largest_constant) return false;
  const std::optional<Range> holds = solve_for(loop_.var, inner_.of(form.to_expr()).high, prover_);
  if (!holds) return false;
  const Range narrowed = intersect(iterations_, *holds, prover_);
  for (const Expr& end : {narrowed.begin, narrowed.end}) {
    if (end && (end->size > longest_bound || overflows(end, params_))) return false;
  }
  const Range left = intersect(narrowed, loop_.range, prover_);
  if (prover_.less_equal(left.end, left.begin)) return false;
  iterations_ = narrowed;
  return true;
}

}  // namespace stepwell
