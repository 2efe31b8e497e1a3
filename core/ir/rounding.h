#pragma once

// The roundings of floats that are no operation of the IR.

#include "core/ir/expr.h"

namespace stepwell {

Expr rounded_towards_zero(const Expr& x);
/// To the nearest whole number, with ties going away from zero.
Expr rounded_half_away(const Expr& x);

}  // namespace stepwell
