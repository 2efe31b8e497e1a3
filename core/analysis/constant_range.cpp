#include "core/analysis/constant_range.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/ir/arithmetic.h"

namespace stepwell {
namespace {

constexpr int64_t infinity = ConstantRange::infinity;

bool is_infinite(int64_t value) {
  return value == infinity || value == -infinity;
}

ConstantRange negated(ConstantRange a) {
  return {-a.high, -a.low};
}

ConstantRange sum(ConstantRange a, ConstantRange b) {
  return {a.has_low() && b.has_low() ? saturating_add(a.low, b.low) : -infinity,
          a.has_high() && b.has_high() ? saturating_add(a.high, b.high) : infinity};
}

template <class Operation>
ConstantRange over_corners(ConstantRange a, ConstantRange b, Operation operation) {
  const auto [low, high] = std::minmax(
      {operation(a.low, b.low), operation(a.low, b.high), operation(a.high, b.low), operation(a.high, b.high)});
  return {low, high};
}

int64_t magnitude(ConstantRange a) {
  return std::max(std::abs(a.low), std::abs(a.high));
}

ConstantRange quotient(ConstantRange a, ConstantRange divisor) {
  if (divisor.low >= 1) {
    return over_corners(a, divisor,
                        [](int64_t x, int64_t y) { return is_infinite(x) ? x : arithmetic::div_euclid(x, y); });
  }
  return {a.low >= 0 && divisor.low >= 0 ? 0 : -magnitude(a), magnitude(a)};
}

ConstantRange remainder(ConstantRange a, ConstantRange divisor) {
  const int64_t largest = std::max<int64_t>(saturating_add(magnitude(divisor), -1), 0);
  return {0, a.low >= 0 ? std::min(a.high, largest) : largest};
}

ConstantRange bitwise(Op op, ConstantRange a, ConstantRange b) {
  if (op == Op::BitAnd && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : infinity, b.low >= 0 ? b.high : infinity)};
  }
  if (a.low < 0 || b.low < 0) return {};
  const int width = std::bit_width(static_cast<uint64_t>(std::max<int64_t>({a.high, b.high, 0})));
  return {0, static_cast<int64_t>((uint64_t{1} << width) - 1)};
}

ConstantRange shifted(Op op, Type type, ConstantRange a, ConstantRange count) {
  if (count.low > count.high || !count.within(0, std::min(type.bits - 1, 62))) {
    return op == Op::Shr ? ConstantRange{std::min<int64_t>(a.low, 0), std::max<int64_t>(a.high, 0)} : ConstantRange();
  }
  const ConstantRange powers = {int64_t{1} << count.low, int64_t{1} << count.high};
  if (op == Op::Shr) return quotient(a, powers);
  const ConstantRange product = over_corners(a, powers, saturating_multiply);
  return product.fits(type) ? product : ConstantRange();  // Shifting into the sign bit is allowed, and wraps.
}

ConstantRange unwrapped(Op op, Type type, ConstantRange a, ConstantRange b) {
  switch (op) {
    case Op::Add: return sum(a, b);
    case Op::Sub: return sum(a, negated(b));
    case Op::Mul: return over_corners(a, b, saturating_multiply);
    case Op::Div: return quotient(a, b);
    case Op::Mod: return remainder(a, b);
    case Op::DivTrunc:
    case Op::ModTrunc: return {a.low >= 0 && b.low >= 0 ? 0 : -magnitude(a), magnitude(a)};
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor: return bitwise(op, a, b);
    case Op::Shl:
    case Op::Shr: return shifted(op, type, a, b);
    case Op::Neg: return negated(a);
    case Op::Abs: {
      // The least value is its own absolute value, and `abs` in a pipeline relies on that to give an unsigned one.
      const bool may_wrap = type.is_signed() && !ConstantRange{-magnitude(a), magnitude(a)}.fits(type);
      return may_wrap && a.low < 0 ? ConstantRange()
                                   : ConstantRange{std::max<int64_t>({a.low, -a.high, 0}), magnitude(a)};
    }
    default: return {};
  }
}

}  // namespace

int64_t saturating_add(int64_t a, int64_t b) {
  if (is_infinite(a) || is_infinite(b)) return is_infinite(a) ? a : b;
  int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) return a > 0 ? infinity : -infinity;
  return std::max(result, -infinity);
}

int64_t saturating_multiply(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) return (a > 0) == (b > 0) ? infinity : -infinity;
  return std::max(result, -infinity);
}

ConstantRange ConstantRange::of(Type type) {
  if (type.is_exact() || type.is_float()) return {};
  if (type.bits == 64) return {0, infinity};
  const int64_t count = int64_t{1} << type.bits;
  return type.is_signed() ? ConstantRange{-count / 2, count / 2 - 1} : ConstantRange{0, count - 1};
}

ConstantRange ConstantRange::of(const Expr& expr) {
  const std::optional<int64_t> value = as_integer(expr);
  return value && *value > -infinity && *value < infinity ? ConstantRange{*value, *value} : of(expr->type);
}

bool ConstantRange::fits(Type type) const {
  const ConstantRange all = type == types::i32 ? ConstantRange{INT32_MIN, INT32_MAX} : of(type);
  return !is_infinite(low) && !is_infinite(high) && within(all.low, all.high);
}

ConstantRange result_range(Op op, Type type, ConstantRange a, ConstantRange b) {
  const ConstantRange result = unwrapped(op, type, a, b);
  if (result.low == infinity || result.high == -infinity) return ConstantRange::of(type);
  return type.is_exact() || result.fits(type) ? result : ConstantRange::of(type);
}

}  // namespace stepwell
