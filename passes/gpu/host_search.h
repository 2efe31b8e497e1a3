#pragma once

// A size such as (4b + 3)² - (4b)² has no simple bound over the blocks b, and need not be largest at either end.
// So the host tries every block before the launch.

#include <optional>
#include <span>

#include "core/ir/evaluate.h"

namespace stepwell {

/// Host code that ends in `let result = …`, the largest value of `expr` over the loops of `body`, or 0 if that is more.
/// Empty if the value depends on memory.
Block search_for_maximum(const Block& body, const Expr& expr, const Var& result, const Origin& origin);

/// The value of the let that ends `code`, if a search in `code` gives it and does not take too long.
/// It stops early on reaching `ceiling`, a known bound.
std::optional<Scalar> result_of_search(std::span<const Stmt> code, Bindings bindings, int64_t ceiling = INT64_MAX);

}  // namespace stepwell
