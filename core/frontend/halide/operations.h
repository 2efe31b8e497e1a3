#pragma once

// Halide's operators and intrinsics, on scalars and between lanes.

#include "core/frontend/halide/syntax.h"
#include "core/ir/expr.h"

namespace stepwell::halide {

/// A vector, lane by lane. A scalar has one.
using Lanes = std::vector<Expr>;

Expr number(const Node& node);

/// Refuses a call that has no counterpart, or whose operands do not fit it.
Lanes apply_call(const Node& call, const std::vector<Lanes>& operands);

}  // namespace stepwell::halide
