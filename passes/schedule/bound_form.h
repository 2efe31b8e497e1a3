#pragma once

#include "core/analysis/prover.h"

namespace stepwell {

/// An i32 bound as a max of mins of sums, without the parts that others make redundant; or unchanged, if that is no
/// shorter. In this form a bound stays as short after a hundred clamped stencils as after one.
Expr flatten_bound(const Expr& bound, const Prover& prover);

}  // namespace stepwell
