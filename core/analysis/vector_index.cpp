#include "core/analysis/vector_index.h"

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"

namespace stepwell {

bool uses_vector_var(const Expr& expr) {
  return any_var(expr, [](const Var& var) { return var.type().is_vector(); });
}

Expr lane_of(const Expr& expr, int lane) {
  return lane_of(expr, lane, [](const Var& var, int) { return Expr(var); });
}

Expr map_lanes(const Expr& index, FunctionRef<Expr(const Expr&)> rewrite) {
  if (!index->type.is_vector() || uses_vector_var(index)) {
    return rewrite(index);
  }
  const auto lane = [&](int i) { return rewrite(lane_of(index, i)); };
  const Expr base = lane(0);
  const Expr stride = simplify(lane(1) - base);
  for (int i = 2; i < index->type.lanes; ++i) {
    if (!is_constant(simplify(lane(i) - base - stride * i), 0)) return rewrite(index);
  }
  return simplify(ramp(base, stride, index->type.lanes));
}

}  // namespace stepwell
