#include "core/frontend/mlir/integers.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell::ml {
namespace {

ConstantRange every_value(Type type) {
  return type == types::i32 ? ConstantRange{INT32_MIN, INT32_MAX} : ConstantRange::of(type);
}

bool is_polynomial(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg;
}

}  // namespace

Type signed_type(int bits) {
  return bits == 1 ? types::boolean : Type{TypeKind::Int, static_cast<uint8_t>(bits)};
}

Type unsigned_type(int bits) {
  return bits == 1 ? types::boolean : Type{TypeKind::UInt, static_cast<uint8_t>(bits)};
}

ConstantRange Integers::range(const Expr& value) {
  const Type type = value->type;
  const Exprs args = value->args;
  if (value->op == Op::Const) return ConstantRange::of(value);
  if (const auto known = ranges_.find(value->var); known != ranges_.end()) {
    consulted_.insert(value->var);
    return known->second;
  }
  if (!type.is_integer()) return ConstantRange::of(type);
  if (value->op == Op::Select) {
    const ConstantRange a = range(args[1]);
    const ConstantRange b = range(args[2]);
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
  ConstantRange result = every_value(type);
  if (value->op == Op::Cast && !args[0]->type.is_float()) result = range(args[0]);
  if (is_binary(value->op) || is_unary(value->op))
    result = result_range(value->op, type, range(args[0]), is_binary(value->op) ? range(args[1]) : ConstantRange());
  return result.fits(type) || is_polynomial(value->op) ? result : every_value(type);
}

bool Integers::fits(const Expr& value) {
  return value->type == types::i32 && (!is_polynomial(value->op) || range(value).fits(types::i32));
}

Expr Integers::literal(int bits, int64_t value) {
  const bool is_small = value > INT32_MIN && value <= INT32_MAX;
  return constant(bits == 64 && is_small ? types::i32 : signed_type(bits), value);
}

Expr Integers::wide(const Expr& value) {
  if (value->type != types::i32 || fits(value)) return simplify(cast(types::i64, value));
  if (value->op == Op::Neg) return unary(Op::Neg, wide(value->args[0]));
  return binary(value->op, wide(value->args[0]), wide(value->args[1]));
}

Expr Integers::stored(const Expr& value, int bits) {
  return bits == 64 ? wide(value) : value;
}

Expr Integers::low(const Expr& value) {
  return simplify(cast(types::i32, value));
}

Expr Integers::tidied(const Expr& value) {
  const Expr simple = simplify(value);
  return simple->type == types::i64 && range(simple).within(-INT32_MAX, INT32_MAX) ? low(simple) : simple;
}

Expr Integers::wrapping(Op op, const Expr& a, const Expr& b, int bits, bool cannot_overflow) {
  if (bits < 32) return simplify(binary(op, a, b));
  const Type type = signed_type(bits);
  if (a->op == Op::Const && b->op == Op::Const)
    return literal(bits, apply(op, convert(type, a->value), convert(type, b->value)).integer());
  if (a->type == types::i32 && b->type == types::i32) {
    const Expr exact = simplify(binary(op, a, b));
    if (range(exact).fits(type)) return exact;
  }
  const Expr x = stored(a, bits);
  const Expr y = stored(b, bits);
  if (cannot_overflow || range(binary(op, x, y)).fits(type)) return simplify(binary(op, x, y));
  return simplify(cast(type, binary(op, cast(unsigned_type(bits), x), cast(unsigned_type(bits), y))));
}

Expr Integers::as_signed(Op op, const Expr& a, const Expr& b) {
  const bool is_division = op == Op::DivTrunc || op == Op::ModTrunc;
  if (is_division && range(a).low >= 0 && range(b).low > 0) op = op == Op::DivTrunc ? Op::Div : Op::Mod;
  if (a->type.bits < 32 || (fits(a) && fits(b))) return simplify(binary(op, a, b));
  return tidied(binary(op, wide(a), wide(b)));
}

Expr Integers::as_unsigned(Op op, const Expr& a, const Expr& b, int bits) {
  if (range(a).low >= 0 && range(b).low >= 0) return as_signed(op, a, b);
  const Type type = unsigned_type(bits);
  const Expr result = binary(op, cast(type, stored(a, bits)), cast(type, stored(b, bits)));
  return tidied(is_comparison(op) ? result : cast(signed_type(bits), result));
}

Expr Integers::choose(const Expr& condition, const Expr& a, const Expr& b) {
  const bool is_narrow = !a->type.is_integer() || a->type.bits < 32 || (fits(a) && fits(b));
  return simplify(is_narrow ? select(condition, a, b) : select(condition, wide(a), wide(b)));
}

Expr Integers::shift(Op op, const Expr& a, const Expr& count, int bits, bool is_signed) {
  const int64_t places = as_integer(count).value_or(-1);
  if (bits >= 32 && places >= 0 && places < 31) {
    const Expr power = literal(bits, int64_t{1} << places);
    if (op == Op::Shl) return wrapping(Op::Mul, a, power, bits);
    if (fits(a) && (is_signed || range(a).low >= 0)) return simplify(a / power);
  }
  const Type type = is_signed ? signed_type(bits) : unsigned_type(bits);
  return tidied(cast(signed_type(bits), binary(op, cast(type, stored(a, bits)), cast(type, stored(count, bits)))));
}

Expr Integers::ceil_div(const Expr& a, const Expr& b) {
  if (is_constant(b, 1)) return a;
  if (range(a).within(-(INT64_MAX / 2), INT64_MAX / 2) && range(b).has_high())
    return as_signed(Op::Div, wrapping(Op::Add, a, wrapping(Op::Sub, b, 1)), b);
  const Expr is_inexact = as_signed(Op::Ne, as_signed(Op::Mod, a, b), 0);
  return wrapping(Op::Add, as_signed(Op::Div, a, b), cast(types::i32, is_inexact), 64, true);
}

Expr Integers::resize(const Expr& value, int from, int to, bool is_signed) {
  if (from == to) return value;
  if (to == 1) return simplify(binary(Op::Ne, binary(Op::BitAnd, resize(value, from, 32, true), 1), 0));
  const Type type = to == 64 ? types::i32 : signed_type(to);
  if (from == 1) return simplify(is_signed ? select(value, constant(type, -1), constant(type, 0)) : cast(type, value));
  if (to < from) {
    // The simplifier would take a sum that overflows for one that does not.
    return simplify(cast(type, fits(value) ? value : wide(value)));
  }
  if (is_signed || range(value).low >= 0) return simplify(cast(type, value));
  return tidied(cast(from == 32 ? types::i64 : type, cast(unsigned_type(from), value)));
}

}  // namespace stepwell::ml
