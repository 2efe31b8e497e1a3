#include "core/frontend/c/maths.h"

#include <limits>

#include "core/ir/rounding.h"

namespace stepwell::c {
namespace {

Expr real(const Expr& like, double value) {
  return constant(Scalar::from_real(like->type, value));
}

Expr of_one_real(std::string_view name, const Expr& x) {
  const Expr infinity = real(x, std::numeric_limits<double>::infinity());
  if (name == "fabs") return unary(Op::Abs, x);
  if (name == "trunc") return rounded_towards_zero(x);
  if (name == "round" || name == "lround" || name == "llround") return rounded_half_away(x);
  if (name == "rint" || name == "nearbyint" || name == "lrint" || name == "llrint") return unary(Op::Round, x);
  if (name == "isnan") return binary(Op::Ne, x, x);
  if (name == "isfinite") return less(unary(Op::Abs, x), infinity);
  if (name == "isinf") return binary(Op::Eq, unary(Op::Abs, x), infinity);
  if (name == "isinf_sign")
    return select(binary(Op::Eq, x, infinity), 1, select(binary(Op::Eq, unary(Op::Neg, x), infinity), -1, 0));
  if (name == "signbit") return less(binary(Op::CopySign, real(x, 1), x), real(x, 0));
  const std::optional<Op> op = find_called_op(name);
  return op >= Op::Floor ? unary(*op, x) : Expr();
}

/// In two steps, for the power of two may be out of a double's range where the result is not.
Expr scaled(const Expr& x, const Expr& exponent) {
  const auto in_range = [](const Expr& power) { return clamp(power, real(power, -1022), real(power, 1023)); };
  const Expr most = in_range(exponent);
  return cast(x->type, cast(types::f64, x) * unary(Op::Exp2, in_range(exponent - most)) * unary(Op::Exp2, most));
}

Expr of_reals(std::string_view name, const std::vector<Expr>& args) {
  if (args.size() == 1) return of_one_real(name, args[0]);
  if (args.size() == 2 && (name == "ldexp" || name == "scalbn")) return scaled(args[0], cast(types::f64, args[1]));
  if (args.size() == 3 && name == "fma") {
    // The product of two floats is exact as a double.
    return cast(args[0]->type, cast(types::f64, args[0]) * cast(types::f64, args[1]) + cast(types::f64, args[2]));
  }
  if (args.size() != 2 || args[0]->type != args[1]->type) return {};
  if (name == "fmin") return min(args[0], args[1]);
  if (name == "fmax") return max(args[0], args[1]);
  if (name == "fdim") return select(less_equal(args[0], args[1]), real(args[0], 0), args[0] - args[1]);
  const std::optional<Op> op = find_called_op(name);
  return op && is_binary(*op) && is_library_call(*op) ? binary(*op, args[0], args[1]) : Expr();
}

}  // namespace

Expr library_call(std::string_view name, const std::vector<Expr>& arguments) {
  constexpr std::string_view builtin = "__builtin_";
  if (name.starts_with(builtin)) name.remove_prefix(builtin.size());
  if (arguments.empty()) return {};
  if (name == "expect") return arguments[0];
  if (!arguments[0]->type.is_float()) {
    const bool is_abs = name == "abs" || name == "labs" || name == "llabs";
    return is_abs && arguments[0]->type.is_signed() ? unary(Op::Abs, arguments[0]) : Expr();
  }
  if (const Expr result = of_reals(name, arguments)) return result;
  return name.ends_with('f') ? of_reals(name.substr(0, name.size() - 1), arguments) : Expr();
}

}  // namespace stepwell::c
