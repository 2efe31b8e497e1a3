#pragma once

// What an exercise can set goals for.

#include <span>

#include "core/exec/run.h"
#include "core/trace/trace.h"

namespace stepwell {

struct LessonFigure {
  std::string_view name;
  /// For people: "bytes of shared memory a block".
  std::string_view meaning;
  /// Of a finished lowering, and the simulator's run of its result. Empty if it varies from launch to launch.
  Size (*measure)(const Trace&, const RunResult&);
};

std::span<const LessonFigure> lesson_figures();
/// Null if there is none of this name.
const LessonFigure* find_figure(std::string_view name);

}  // namespace stepwell
