#pragma once

// A CPU run's timeline, arranged for drawing.

#include "core/run/timeline.h"

namespace stepwell {

struct WorkerLane {
  struct Bar {
    const Timeline::Span* span = nullptr;
    /// How many of the lane's spans lie around it.
    int depth = 0;
    /// The task's place among WorkerLanes::tasks; -1 for a wait.
    int task = -1;
  };

  std::string name;
  /// By their starts.
  std::vector<Bar> bars;
  /// The time in which the innermost span is a task. For the caller's lane, also the time outside any span.
  double working_us = 0;
};

/// It points into the timeline.
struct WorkerLanes {
  WorkerLanes() = default;
  explicit WorkerLanes(const Timeline& timeline);

  std::vector<WorkerLane> lanes;
  /// In the order of their first start.
  std::vector<std::string> tasks;
  int depth = 1;
  double length_us = 0;
};

/// Plain text, whose first line is a heading.
std::string describe(const Timeline::Span& span);

}  // namespace stepwell
