#pragma once

#include "core/frontend/pipe/environment.h"

namespace stepwell::pipe_frontend {

bool is_border(std::string_view name);

/// `edge = repeat_edge(in);` and its kin: a function of `_0`, `_1`, … that extends an input to all coordinates.
void define_border(Environment& environment, const Statement& statement);

}  // namespace stepwell::pipe_frontend
