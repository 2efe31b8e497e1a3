#include "core/ir/vectors.h"

#include "core/ir/traverse.h"

namespace stepwell {

Expr lane_of(const Expr& expr, int lane, FunctionRef<Expr(const Var&, int)> of_var) {
  if (!expr->type.is_vector()) return expr;
  const Exprs args = expr->args;
  switch (expr->op) {
    case Op::Var: return of_var(expr->var, lane);
    case Op::Broadcast: return args[0];
    case Op::Ramp: return lane == 0 ? args[0] : args[0] + args[1] * lane;
    case Op::AlignedRamp: return lane == 0 ? args[0] : args[0] + lane;
    default: return map_args(expr, [&](const Expr& arg) { return lane_of(arg, lane, of_var); });
  }
}

Expr scaled_index(const Expr& index, const Expr& scale, const Expr& offset) {
  const int lanes = index->type.lanes;
  if (index->op == Op::Ramp || index->op == Op::AlignedRamp) {
    return ramp(offset + index->args[0] * scale, index->op == Op::Ramp ? index->args[1] * scale : scale, lanes);
  }
  return broadcast(offset, lanes) + (is_constant(scale, 1) ? index : index * broadcast(scale, lanes));
}

}  // namespace stepwell
