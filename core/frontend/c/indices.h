#pragma once

// C computes subscripts and bounds in any integer type, often size_t. Loops and indices in the IR are i32, and only
// sums of those can be analysed, so conversions are moved inwards wherever that keeps the value.

#include "core/frontend/c/variables.h"

namespace stepwell::c {

/// For a subscript, whose value must fit an i32 to be valid.
Expr as_subscript(const Expr& value, Variables& variables);
/// For a loop's bound or an extent. The sizes and counters in it are taken to fit an i32, and an unsigned difference of
/// them not to wrap.
Expr as_bound(const Expr& value, Variables& variables);
/// The i32 that surely has the same value, or null.
Expr as_same_i32(const Expr& value, const Variables& variables);

}  // namespace stepwell::c
