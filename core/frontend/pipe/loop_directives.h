#pragma once

// The directives that shape the loops of one definition.

#include "core/frontend/pipe/loop_schedule.h"

namespace stepwell::pipe_frontend::loop_directives {

void split(Directive& directive, LoopSchedule& loops);
/// Also `gpu_tile`.
void tile(Directive& directive, LoopSchedule& loops);
void fuse(Directive& directive, LoopSchedule& loops);
void reorder(Directive& directive, LoopSchedule& loops);
void rename(Directive& directive, LoopSchedule& loops);
/// `unroll` and `vectorize`.
void expand(Directive& directive, LoopSchedule& loops);
void serial(Directive& directive, LoopSchedule& loops);
void parallel(Directive& directive, LoopSchedule& loops);
/// `gpu_blocks`, `gpu_threads` and `gpu`.
void gpu_axes(Directive& directive, LoopSchedule& loops);
void gpu_lanes(Directive& directive, LoopSchedule& loops);
void gpu_single_thread(Directive& directive, LoopSchedule& loops);
void atomic(Directive& directive, LoopSchedule& loops);
void allow_race_conditions(Directive& directive, LoopSchedule& loops);
void unscheduled(Directive& directive, LoopSchedule& loops);

}  // namespace stepwell::pipe_frontend::loop_directives
