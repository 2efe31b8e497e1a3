#pragma once

// The IR's arithmetic, written down once. The simplifier and the simulator call it; generated code must match it.
//
//   division          Div and Mod are Euclidean, DivTrunc and ModTrunc truncate; a zero divisor gives 0
//   overflow          everything here wraps; analyses assume that i32 and i64 never overflow
//   float to integer  rounds toward zero and saturates; NaN gives 0
//   shifts            the count is read as unsigned; past the width the result is 0, or the sign
//   float min, max    return the operand that is not NaN
//   round             ties go to even
//   f16               each operation is done in f32, and its result rounded to f16

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/ir/op.h"
#include "core/ir/type.h"

namespace stepwell::arithmetic {

template <class T>
constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// An unsigned type in which T's arithmetic wraps, and which C++ does not promote to int.
template <class T>
using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
T negate(T a) {
  return static_cast<T>(Wrapping<T>{0} - static_cast<Wrapping<T>>(a));
}

template <class T>
T div_trunc(T a, T b) {
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return negate(a);
  }
  return b == 0 ? T{0} : static_cast<T>(a / b);
}

template <class T>
T mod_trunc(T a, T b) {
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return 0;
  }
  return b == 0 ? T{0} : static_cast<T>(a % b);
}

template <class T>
T div_euclid(T a, T b) {
  const T quotient = div_trunc(a, b);
  if constexpr (std::is_signed_v<T>) {
    if (mod_trunc(a, b) < 0) return static_cast<T>(b > 0 ? quotient - 1 : quotient + 1);
  }
  return quotient;
}

template <class T>
T mod_euclid(T a, T b) {
  const T remainder = mod_trunc(a, b);
  if constexpr (std::is_signed_v<T>) {
    if (remainder < 0) return static_cast<T>(b > 0 ? remainder + b : remainder - b);
  }
  return remainder;
}

template <class T>
bool shifts_out(T count) {
  return static_cast<std::make_unsigned_t<T>>(count) >= sizeof(T) * 8;
}

/// Whether `op` is defined for operands of type T.
template <Op op, class T>
constexpr bool accepts() {
  if (op == Op::Eq || op == Op::Ne) return true;
  if (op == Op::And || op == Op::Or || op == Op::Not) return std::is_same_v<T, bool>;
  if (is_library_call(op) || op >= Op::Floor) return is_real<T>;
  if ((op >= Op::Mod && op <= Op::ModTrunc) || (op >= Op::BitAnd && op <= Op::Shr) || op == Op::BitNot) {
    return is_integer<T>;
  }
  return !std::is_same_v<T, bool>;
}

template <Op op, class T>
T integer_binary(T a, T b) {
  using W = Wrapping<T>;
  if constexpr (op == Op::Add) return static_cast<T>(static_cast<W>(a) + static_cast<W>(b));
  if constexpr (op == Op::Sub) return static_cast<T>(static_cast<W>(a) - static_cast<W>(b));
  if constexpr (op == Op::Mul) return static_cast<T>(static_cast<W>(a) * static_cast<W>(b));
  if constexpr (op == Op::Div) return div_euclid(a, b);
  if constexpr (op == Op::Mod) return mod_euclid(a, b);
  if constexpr (op == Op::DivTrunc) return div_trunc(a, b);
  if constexpr (op == Op::ModTrunc) return mod_trunc(a, b);
  if constexpr (op == Op::Min) return b < a ? b : a;
  if constexpr (op == Op::Max) return a < b ? b : a;
  if constexpr (op == Op::BitAnd) return static_cast<T>(a & b);
  if constexpr (op == Op::BitOr) return static_cast<T>(a | b);
  if constexpr (op == Op::BitXor) return static_cast<T>(a ^ b);
  if constexpr (op == Op::Shl) return shifts_out(b) ? T{0} : static_cast<T>(static_cast<W>(a) << b);
  if constexpr (op == Op::Shr) return static_cast<T>(shifts_out(b) ? a >> (sizeof(T) * 8 - 1) >> 1 : a >> b);
}

template <Op op, class T>
T float_binary(T a, T b) {
  if constexpr (op == Op::Add) return a + b;
  if constexpr (op == Op::Sub) return a - b;
  if constexpr (op == Op::Mul) return a * b;
  if constexpr (op == Op::Div) return a / b;
  if constexpr (op == Op::Min) return b < a || std::isnan(a) ? b : a;
  if constexpr (op == Op::Max) return a < b || std::isnan(a) ? b : a;
  if constexpr (op == Op::Pow) return std::pow(a, b);
  if constexpr (op == Op::Atan2) return std::atan2(a, b);
  if constexpr (op == Op::Hypot) return std::hypot(a, b);
  if constexpr (op == Op::Fmod) return std::fmod(a, b);
  if constexpr (op == Op::CopySign) return std::copysign(a, b);
}

/// A binary operation or a comparison.
template <Op op, class T>
  requires(is_binary(op) && accepts<op, T>())
auto apply(T a, T b) {
  if constexpr (op == Op::Eq) return a == b;
  if constexpr (op == Op::Ne) return a != b;
  if constexpr (op == Op::Lt) return a < b;
  if constexpr (op == Op::Le) return a <= b;
  if constexpr (op == Op::Gt) return a > b;
  if constexpr (op == Op::Ge) return a >= b;
  if constexpr (op == Op::And) return a && b;
  if constexpr (op == Op::Or) return a || b;
  if constexpr (!is_comparison(op) && is_integer<T>) return integer_binary<op>(a, b);
  if constexpr (!is_comparison(op) && std::is_floating_point_v<T>) return float_binary<op>(a, b);
  if constexpr (!is_comparison(op) && std::is_same_v<T, Half>) return static_cast<T>(float_binary<op, float>(a, b));
}

template <Op op, class T>
  requires(is_unary(op) && accepts<op, T>() && !std::is_same_v<T, Half>)
T apply(T a) {
  if constexpr (op == Op::Not) return !a;
  if constexpr (op == Op::BitNot) return static_cast<T>(~a);
  if constexpr (op == Op::Neg && is_integer<T>) return negate(a);
  if constexpr (op == Op::Neg && !is_integer<T>) return -a;
  if constexpr (op == Op::Abs && is_integer<T>) return a > 0 || std::is_unsigned_v<T> ? a : negate(a);
  if constexpr (op == Op::Abs && !is_integer<T>) return std::fabs(a);
  if constexpr (op == Op::Floor) return std::floor(a);
  if constexpr (op == Op::Ceil) return std::ceil(a);
  if constexpr (op == Op::Round) return std::nearbyint(a);
  if constexpr (op == Op::Sqrt) return std::sqrt(a);
  if constexpr (op == Op::Exp) return std::exp(a);
  if constexpr (op == Op::Exp2) return std::exp2(a);
  if constexpr (op == Op::Expm1) return std::expm1(a);
  if constexpr (op == Op::Log) return std::log(a);
  if constexpr (op == Op::Log2) return std::log2(a);
  if constexpr (op == Op::Log10) return std::log10(a);
  if constexpr (op == Op::Log1p) return std::log1p(a);
  if constexpr (op == Op::Cbrt) return std::cbrt(a);
  if constexpr (op == Op::Erf) return std::erf(a);
  if constexpr (op == Op::Erfc) return std::erfc(a);
  if constexpr (op == Op::Sin) return std::sin(a);
  if constexpr (op == Op::Cos) return std::cos(a);
  if constexpr (op == Op::Tan) return std::tan(a);
  if constexpr (op == Op::Asin) return std::asin(a);
  if constexpr (op == Op::Acos) return std::acos(a);
  if constexpr (op == Op::Atan) return std::atan(a);
  if constexpr (op == Op::Asinh) return std::asinh(a);
  if constexpr (op == Op::Acosh) return std::acosh(a);
  if constexpr (op == Op::Atanh) return std::atanh(a);
  if constexpr (op == Op::Sinh) return std::sinh(a);
  if constexpr (op == Op::Cosh) return std::cosh(a);
  if constexpr (op == Op::Tanh) return std::tanh(a);
}

template <Op op, class T>
  requires(is_unary(op) && accepts<op, T>() && std::is_same_v<T, Half>)
T apply(T a) {
  return static_cast<T>(apply<op, float>(a));
}

/// Op::Cast. Integers wrap, and a cast to bool tests for non-zero.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<From, Half>) return convert<To>(static_cast<float>(value));
  if constexpr (is_integer<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

/// Calls `action` with a std::integral_constant for a unary or binary `op`, to reach `apply` from a run-time Op.
template <Op candidate = Op::Add, class Action>
decltype(auto) with_op(Op op, Action&& action) {
  if constexpr (candidate != Op::Tanh) {
    if (op != candidate) return with_op<static_cast<Op>(static_cast<int>(candidate) + 1)>(op, action);
  }
  return action(std::integral_constant<Op, candidate>{});
}

}  // namespace stepwell::arithmetic
