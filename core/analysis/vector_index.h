#pragma once

#include "core/ir/expr.h"
#include "core/support/function_ref.h"

namespace stepwell {

bool uses_vector_var(const Expr& expr);

/// One lane of an expression that uses no vector variable.
Expr lane_of(const Expr& expr, int lane);

/// `rewrite(index)`, for a function that works lane by lane on scalars and vectors alike, and simplifies its result.
/// Where the lanes' results are evenly spaced they are written as a ramp, whose stride later passes can see.
Expr map_lanes(const Expr& index, FunctionRef<Expr(const Expr&)> rewrite);

}  // namespace stepwell
