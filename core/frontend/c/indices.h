#pragma once

// C computes subscripts and bounds in any integer type, often size_t. Loops and indices in the IR are i32, and only
// sums of those can be analysed, so conversions are moved inwards wherever that keeps the value.

#include "core/frontend/c/variables.h"

namespace stepwell::c {

/// An integer as an i32. Sizes and counters are taken to fit one, and so are their sums and products.
struct Bound {
  /// Converted to the integer's type it gives the integer, so it is below 0 where an unsigned difference wraps.
  Expr value;
  /// Those of its parts that must not be below 0 for that to be so.
  std::vector<Expr> naturals;
  /// Whether it may be only the low bits, as for a hash or for wide data.
  bool is_cut = false;

  /// Makes `value` the unsigned integer itself.
  void rule_out_wrapping(const Variables& variables);
};

/// For a subscript, whose value must fit an i32 to be valid.
Expr as_subscript(const Expr& value, Variables& variables);
Bound as_bound(const Expr& value, Variables& variables);
/// For the size of an array, which must fit an i32 to be valid.
Expr as_extent(const Expr& value, Variables& variables);
/// The i32 that surely has the same value, or null.
Expr as_same_i32(const Expr& value, const Variables& variables);

}  // namespace stepwell::c
