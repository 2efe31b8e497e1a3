#pragma once

// MLIR's integers wrap, and its `index` has 64 bits. The IR's i32 and i64 are assumed never to overflow, and its
// subscripts have 32 bits. This is where the one becomes the other.
//
// An i1 is a bool, and an i8, i16 or i32 has that type. A 64-bit value is an i64, or else an i32 expression that stands
// for its value over the unbounded integers. Only if that `fits` may it be compared, divided or named as it is.

#include <unordered_map>
#include <unordered_set>

#include "core/analysis/constant_range.h"

namespace stepwell::ml {

class Integers {
 public:
  void declare(const Var& var, ConstantRange range) { ranges_[var] = range; }
  /// Whether anything has rested on the variable's range.
  [[nodiscard]] bool relied_on(const Var& var) const { return consulted_.contains(var); }
  ConstantRange range(const Expr& value);
  bool fits(const Expr& value);

  static Expr literal(int bits, int64_t value);
  /// In the type in which memory holds it.
  Expr stored(const Expr& value, int bits);
  /// The low 32 bits, which are all of a subscript that is in bounds.
  static Expr low(const Expr& value);
  /// Folded, and in 32 bits if a 64-bit value is known to need no more.
  Expr tidied(const Expr& value);

  /// Add, Sub or Mul.
  Expr wrapping(Op op, const Expr& a, const Expr& b, int bits = 64, bool cannot_overflow = false);
  /// Any operation that cannot overflow, or a comparison.
  Expr as_signed(Op op, const Expr& a, const Expr& b);
  Expr as_unsigned(Op op, const Expr& a, const Expr& b, int bits);
  Expr choose(const Expr& condition, const Expr& a, const Expr& b);
  Expr shift(Op op, const Expr& a, const Expr& count, int bits, bool is_signed);
  /// The divisor must be positive.
  Expr ceil_div(const Expr& a, const Expr& b);
  Expr resize(const Expr& value, int from, int to, bool is_signed);

 private:
  Expr wide(const Expr& value);

  std::unordered_map<Var, ConstantRange> ranges_;
  std::unordered_set<Var> consulted_;
};

Type signed_type(int bits);
Type unsigned_type(int bits);

}  // namespace stepwell::ml
