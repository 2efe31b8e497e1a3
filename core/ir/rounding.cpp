#include "core/ir/rounding.h"

namespace stepwell {

Expr rounded_towards_zero(const Expr& x) {
  return select(less(x, constant(x->type, 0)), unary(Op::Ceil, x), unary(Op::Floor, x));
}

// Adding a half first would round twice.
Expr rounded_half_away(const Expr& x) {
  const Expr whole = rounded_towards_zero(x);
  const Expr is_far = less_equal(constant(Scalar::from_real(x->type, 0.5)), unary(Op::Abs, x - whole));
  return select(is_far, whole + binary(Op::CopySign, constant(x->type, 1), x), whole);
}

}  // namespace stepwell
