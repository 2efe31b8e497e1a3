#pragma once

#include <string_view>

#include "core/ir/expr.h"

namespace stepwell::c {

/// A call to `math.h` or to `abs`, whose arguments Clang has converted already. Null for any other function.
Expr library_call(std::string_view name, const std::vector<Expr>& arguments);

}  // namespace stepwell::c
