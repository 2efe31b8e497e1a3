#pragma once

#include "core/analysis/prover.h"
#include "core/ir/expr.h"

namespace stepwell {

/// An expression with the same value wherever the prover's knowledge holds. Floats are folded, never rearranged.
Expr simplify(const Expr& expr, const Prover& prover = {});

/// Also adds a constant inside a min or max: `min(x + 32, w)` reads better than `min(x + 31, w - 1) + 1`.
Expr simplify_bound(const Expr& bound, const Prover& prover = {});

/// `end - begin`, as a simplified bound.
Expr extent_of(const Range& range, const Prover& prover = {});

}  // namespace stepwell
