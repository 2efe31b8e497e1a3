#include "passes/schedule/iterations.h"

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell {

std::optional<Range> solve_for(const Var& var, const Expr& excess, const Prover& prover) {
  if (!excess || excess->has_load) return std::nullopt;
  Linear form(excess);
  if (!form.fits()) return std::nullopt;
  const auto slope = static_cast<int>(form.coefficient_of(var));
  form.add_term(var, -slope);
  const Expr rest = form.to_expr();
  if (slope == 0 || uses(rest, var)) return std::nullopt;
  if (slope > 0) return Range{{}, simplify_bound((slope - rest) / slope, prover)};
  return Range{simplify_bound((rest + (-slope - 1)) / -slope, prover), {}};
}

Range intersect(const Range& a, const Range& b, const Prover& prover) {
  const auto inner = [&](Op op, const Expr& x, const Expr& y) {
    return x && y ? simplify(binary(op, x, y), prover) : x ? x : y;
  };
  return {inner(Op::Max, a.begin, b.begin), inner(Op::Min, a.end, b.end)};
}

Expr assume_entry(const Stmt& stmt, const Block& body, Prover& prover) {
  const auto* branch = stmt.as<If>();
  if (branch == nullptr) return {};
  Expr condition = &body == &branch->then_body ? branch->condition : negate(branch->condition);
  prover.assume(condition);
  return condition;
}

}  // namespace stepwell
