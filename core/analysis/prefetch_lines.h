#pragma once

// From a box of elements to the cache lines that hold it. Every buffer starts at the start of a line.

#include "core/analysis/prover.h"

namespace stepwell {

/// Loops over a flat prefetch's outer dimensions, around one of at most `dimensions`. With a `line_bytes`, what is left
/// is a dense run that rises, and that knows where the run before it ended.
Block as_runs(const Stmt& prefetch, int dimensions, int line_bytes, const Prover& prover);

/// One prefetch for each line, at an element that lies in the box. It must have a line size.
Block as_lines(const Stmt& prefetch, const Prover& prover);

}  // namespace stepwell
