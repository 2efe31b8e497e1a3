#pragma once

// What one run cost, set against a baseline. Times appear only if a GPU measured them.

#include <optional>
#include <string>
#include <vector>

#include "views/session/runs.h"

namespace stepwell {

struct Costs {
  std::optional<Timing> time;
  std::optional<int64_t> bank_conflicts;
  std::optional<int64_t> global_sectors;
};

/// All launches of one kernel, or all copies of one buffer in one direction.
struct TimingRow {
  /// "GB/s" of a timed copy, in units of 10⁹ bytes.
  [[nodiscard]] std::optional<double> gigabytes_per_second() const;
  /// Plain text, whose first line is a heading.
  [[nodiscard]] std::string describe() const;

  RunEvent::Kind kind = RunEvent::Kind::Launch;
  std::string name;
  Origin origin;
  /// Launches or copies.
  int64_t count = 0;
  int64_t threads = 0;
  /// Copied in all.
  int64_t bytes = 0;
  /// "20×53×3 blocks of 32×10"; empty for a copy, and where launches differ.
  std::string shape;
  bool conflicts_estimated = false;
  int batch = 1;
  Costs costs;
  /// Of the baseline's row of the same kind and name.
  Costs baseline;
  /// The sum of the medians before it.
  double start_us = 0;
};

struct TimingSheet {
  TimingSheet() = default;
  /// `baseline` may be null.
  TimingSheet(const RunRecord& run, const RunRecord* baseline);

  /// Whether a GPU ran it.
  bool timed = false;
  std::string title;
  std::string subtitle;
  /// What the figures are and are not.
  std::string footnote;
  /// In the order in which each first happened.
  std::vector<TimingRow> rows;
  /// Whether some row has figures of the baseline.
  bool compared = false;
  /// The end of the time axis.
  double end_us = 0;
};

struct HistoryEntry {
  explicit HistoryEntry(const RunRecord& run);

  int number = 0;
  /// The values and options that differed from the source, or else where it ran.
  std::string label;
  /// Its kernels' time on a GPU, or else what stands in for that.
  std::string figure;
  std::optional<double> kernel_us;
  std::string description;
};

/// "+12%", "−5%", "3.20×" or "same".
std::string format_change(double now, double before);

}  // namespace stepwell
