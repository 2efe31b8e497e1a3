#include "core/analysis/vector_index.h"

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"

namespace stepwell {

Expr map_lanes(const Expr& index, FunctionRef<Expr(const Expr&)> rewrite) {
  if (!index->type.is_vector() || any_var(index, [](const Var& var) { return var.type().is_vector(); })) {
    return rewrite(index);
  }
  const auto lane = [&](int i) { return rewrite(lane_of(index, i, [](const Var& var, int) { return Expr(var); })); };
  const Expr base = lane(0);
  const Expr stride = simplify(lane(1) - base);
  for (int i = 2; i < index->type.lanes; ++i) {
    if (!is_constant(simplify(lane(i) - base - stride * i), 0)) return rewrite(index);
  }
  return simplify(ramp(base, stride, index->type.lanes));
}

}  // namespace stepwell
