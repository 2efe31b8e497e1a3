#pragma once

#include "core/frontend/pipe/environment.h"

namespace stepwell::pipe_frontend {

/// `f(…) = …;` defines a function the first time, and updates it after that.
void define_function(Environment& environment, const Statement& statement);

/// Every call that an update makes to its own function, in its value, its coordinates or its condition.
std::vector<Expr> self_calls(const Definition& definition, const Function& function);

}  // namespace stepwell::pipe_frontend
