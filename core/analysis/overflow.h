#pragma once

#include "core/ir/evaluate.h"

namespace stepwell {

/// Whether some i32 sum, difference or product in the expression is known to leave 32 bits at these values.
/// The IR assumes that none does, so a bound that overflows says nothing.
bool overflows(const Expr& expr, const Bindings& bindings);

/// Refuses a loop whose bounds, at the params' values, overflow or pass the largest index. It would run too few times.
/// Tasks, grids and the loops of kernels count too.
void check_loop_bounds(const Program& program);

}  // namespace stepwell
