#pragma once

#include <vector>

#include "core/frontend/pipe/environment.h"

namespace stepwell::pipe_frontend {

/// Applies chains such as `f.update(0).split(…).unroll(…)`, once every function is defined.
void apply_directives(Environment& environment, const std::vector<const Statement*>& chains);

}  // namespace stepwell::pipe_frontend
