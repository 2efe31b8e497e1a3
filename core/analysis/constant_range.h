#pragma once

#include <cstdint>

#include "core/ir/expr.h"

namespace stepwell {

/// The least and greatest value of an integer, inclusive. An end at ±infinity is unbounded.
struct ConstantRange {
  static constexpr int64_t infinity = INT64_MAX;

  int64_t low = -infinity;
  int64_t high = infinity;

  /// Every value of a type. For i32 and i64 that is unbounded, since their limits are assumed never to be reached.
  static ConstantRange of(Type type);
  /// The value of a constant, else every value of the expression's type.
  static ConstantRange of(const Expr& expr);

  [[nodiscard]] bool has_low() const { return low != -infinity; }
  [[nodiscard]] bool has_high() const { return high != infinity; }
  [[nodiscard]] bool within(int64_t least, int64_t greatest) const { return low >= least && high <= greatest; }
  [[nodiscard]] bool fits(Type type) const;
};

/// Sums and products that stop at ±infinity.
int64_t saturating_add(int64_t a, int64_t b);
int64_t saturating_multiply(int64_t a, int64_t b);

/// The range of an integer operation's result, wrapping included. A unary operation ignores `b`.
ConstantRange result_range(Op op, Type type, ConstantRange a, ConstantRange b);

}  // namespace stepwell
