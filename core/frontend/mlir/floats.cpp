#include <limits>

#include "core/frontend/mlir/scalars.h"
#include "core/ir/rounding.h"

namespace stepwell::ml {
namespace {

Expr real(const Expr& like, double value) {
  return constant(Scalar::from_real(like->type, value));
}

Expr either(const Expr& a, const Expr& b) {
  return binary(Op::Or, a, b);
}

Expr is_nan(const Expr& x) {
  return binary(Op::Ne, x, x);
}

/// An unordered predicate is the negation of the opposite ordered one.
Expr comparison(std::string_view predicate, const Expr& a, const Expr& b) {
  if (predicate == "true" || predicate == "false") return boolean(predicate == "true");
  if (predicate == "uno") return either(is_nan(a), is_nan(b));
  if (predicate == "ord") return unary(Op::Not, comparison("uno", a, b));
  if (predicate == "une") return binary(Op::Ne, a, b);
  if (predicate == "one") return either(less(a, b), less(b, a));
  if (predicate == "ueq") return unary(Op::Not, comparison("one", a, b));
  const std::string_view relation = predicate.substr(1);
  const bool is_ordered = predicate[0] == 'o';
  const Op op = relation == "eq"   ? Op::Eq
                : relation == "lt" ? (is_ordered ? Op::Lt : Op::Ge)
                : relation == "le" ? (is_ordered ? Op::Le : Op::Gt)
                : relation == "gt" ? (is_ordered ? Op::Gt : Op::Le)
                                   : (is_ordered ? Op::Ge : Op::Lt);
  return is_ordered ? binary(op, a, b) : unary(Op::Not, binary(op, a, b));
}

/// `maximumf` and `minimumf` keep a NaN, and hold -0 to be less than +0. A sum does both.
Expr strict_extremum(Op op, const Expr& a, const Expr& b) {
  const Expr zero = real(a, 0);
  if (op == Op::Max && b->op == Op::Const && b->value.bits == 0) return select(less_equal(a, b), b, a);
  const Expr is_special = either(comparison("uno", a, b), both(binary(Op::Eq, a, zero), binary(Op::Eq, b, zero)));
  return select(is_special, op == Op::Max ? a + b : unary(Op::Neg, unary(Op::Neg, a) - b), binary(op, a, b));
}

Expr of_one(std::string_view name, const Expr& x, Type to) {
  const Expr infinity = real(x, std::numeric_limits<double>::infinity());
  if (name == "extf" || name == "truncf") return cast(to, x);
  if (name == "fptosi" || name == "fptoui") return cast(to, name == "fptoui" ? cast(unsigned_type(to.bits), x) : x);
  if (name == "negf") return unary(Op::Neg, x);
  if (name == "absf") return unary(Op::Abs, x);
  if (name == "trunc") return rounded_towards_zero(x);
  if (name == "round") return rounded_half_away(x);
  if (name == "roundeven") return unary(Op::Round, x);
  if (name == "rsqrt") return real(x, 1) / unary(Op::Sqrt, x);
  if (name == "isnan") return is_nan(x);
  if (name == "isinf") return binary(Op::Eq, unary(Op::Abs, x), infinity);
  if (name == "isfinite") return less(unary(Op::Abs, x), infinity);
  if (name == "isnormal") {
    const double least = x->type == types::f16 ? 0x1p-14 : x->type == types::f32 ? 0x1p-126 : 0x1p-1022;
    return both(less_equal(real(x, least), unary(Op::Abs, x)), less(unary(Op::Abs, x), infinity));
  }
  const std::optional<Op> op = find_called_op(name);
  return op >= Op::Floor ? unary(*op, x) : Expr();
}

Expr of_two(std::string_view name, const Expr& a, const Expr& b) {
  constexpr std::pair<std::string_view, Op> ops[] = {
      {"addf", Op::Add},    {"subf", Op::Sub},    {"mulf", Op::Mul}, {"divf", Op::Div},    {"remf", Op::Fmod},
      {"maxnumf", Op::Max}, {"minnumf", Op::Min}, {"powf", Op::Pow}, {"atan2", Op::Atan2}, {"copysign", Op::CopySign}};
  for (const auto& [spelling, op] : ops) {
    if (name == spelling) return binary(op, a, b);
  }
  if (name == "maximumf" || name == "minimumf") return strict_extremum(name == "maximumf" ? Op::Max : Op::Min, a, b);
  return name.starts_with("cmpf ") ? comparison(name.substr(5), a, b) : Expr();
}

}  // namespace

Expr compute_on_floats(const ScalarOperation& operation, Integers& integers) {
  const std::vector<Expr>& args = operation.operands;
  const std::string_view name = operation.name;
  const auto exact = [](const Expr& x) { return cast(types::f64, x); };
  if (name == "fpowi")
    return cast(operation.to, binary(Op::Pow, exact(args[0]), exact(integers.stored(args[1], operation.from.bits))));
  // The product of two floats is exact as a double.
  if (name == "fma") return cast(operation.to, exact(args[0]) * exact(args[1]) + exact(args[2]));
  if (name == "clampf")
    return select(less(args[0], args[1]), args[1], select(less(args[2], args[0]), args[2], args[0]));
  return args.size() == 1 ? of_one(name, args[0], operation.to) : of_two(name, args[0], args[1]);
}

}  // namespace stepwell::ml
