#pragma once

#include "core/frontend/pipe/loop_schedule.h"

namespace stepwell::pipe_frontend {

/// Cuts an update in two. The new function `name` reduces over the other loops, and has a pure variable for each loop
/// that the directive lists. The update is left to merge those partial results, over the listed loops alone.
NamedFunction& rfactor(Environment& environment, const Directive& directive, NamedFunction& owner, size_t definition,
                       LoopSchedule& loops, const std::string& name);

}  // namespace stepwell::pipe_frontend
