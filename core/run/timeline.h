#pragma once

#include <string>
#include <vector>

#include "core/ir/origin.h"

namespace stepwell {

/// What the threads did in one run on the CPU, as measured.
struct Timeline {
  static constexpr size_t most_spans = 20'000;

  struct Span {
    enum class Kind { Task, Semaphore, Join };
    Kind kind = Kind::Task;
    /// The task, or the semaphore that a task lacks; empty for a join.
    std::string name;
    Origin origin;
    /// "y = 3" or "y = 0..8"; empty for a task that runs once, and for a wait.
    std::string iterations;
    int lane = 0;
    double start_us = 0;
    double end_us = 0;

    /// "rows", "waits for rows.free" or "waits for its tasks".
    [[nodiscard]] std::string title() const;
  };

  /// Those past the workers are spare threads, which work only while a worker waits.
  int lanes = 0;
  /// Both are 0 if there were no tasks.
  int workers = 0;
  double length_us = 0;
  /// By their starts. One lane's spans nest, as a task's inner tasks do in it.
  std::vector<Span> spans;

  [[nodiscard]] std::string lane_name(int lane) const;
  /// "2 workers", or "one core" if there were no tasks.
  [[nodiscard]] std::string crew() const;
  [[nodiscard]] bool is_cut_short() const { return spans.size() >= most_spans; }
  /// In Chrome's trace event format, which Perfetto opens.
  [[nodiscard]] std::string as_chrome_trace() const;
};

}  // namespace stepwell
