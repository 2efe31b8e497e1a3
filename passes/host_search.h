#pragma once

// A size such as (4b + 3)² - (4b)² has no simple bound over the blocks b, and need not be largest at either end.
// So the host tries every block before the launch.

#include <optional>
#include <span>

#include "core/analysis/sweep.h"

namespace stepwell {

/// Host code that ends in `let result = …`, which is `sweep.largest` for the values that the parameters have then.
/// The sweep must read no memory.
Block search_for_maximum(const LoopSweep& sweep, const Var& result, const Origin& origin);

/// The value of the let that ends `code`, if a search in `code` gives it and does not take too long.
std::optional<Scalar> result_of_search(std::span<const Stmt> code, const Bindings& bindings);

}  // namespace stepwell
