#pragma once

#include <optional>

#include "core/analysis/prover.h"

namespace stepwell {

/// The values of `var` for which `excess <= 0`, as a range with one null end.
/// Nothing if `excess` is null, or is not a multiple of `var` plus terms without it.
std::optional<Range> solve_for(const Var& var, const Expr& excess, const Prover& prover);

/// The part that two ranges share. A null end is unbounded.
Range intersect(const Range& a, const Range& b, const Prover& prover);

/// Assumes the condition under which `body`, one of the statement's own, runs. Returns it, or null if there is none.
Expr assume_entry(const Stmt& stmt, const Block& body, Prover& prover);

}  // namespace stepwell
