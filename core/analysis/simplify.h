#pragma once

#include "core/analysis/prover.h"
#include "core/ir/expr.h"

namespace stepwell {

/// An expression with the same value wherever the prover's knowledge holds. Floats are folded, never rearranged.
Expr simplify(const Expr& expr, const Prover& prover = {});

/// `end - begin`, simplified.
Expr extent_of(const Range& range, const Prover& prover = {});

}  // namespace stepwell
