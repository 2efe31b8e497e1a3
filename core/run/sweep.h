#pragma once

// Tries every combination of a program's tunable values.

#include "core/run/profile.h"
#include "core/trace/driver.h"

namespace stepwell {

/// A const, a param or, if its name has a dot, a pass option.
struct Knob {
  std::string name;
  std::vector<std::string> choices;

  [[nodiscard]] bool is_option() const { return name.find('.') != std::string::npos; }
  bool operator==(const Knob&) const = default;
};

/// Each const with choices and, for C and MLIR, the tile and block sizes.
std::vector<Knob> knobs_of(const Trace& trace);

struct SweepPoint {
  /// One for each knob.
  std::vector<std::string> values;
  /// Why it does not compile, does not run or is wrong; empty if it is legal.
  std::string why_not;
  Profile profile;
  /// Microseconds if the sweep is measured, and else cycles by `estimate_cost`.
  double cost = 0;
  /// Only some blocks were simulated, so its results were not checked.
  bool is_sampled = false;
  /// It ran whole, but there were no right outputs to compare with in time.
  bool lacks_reference = false;
  /// Of the lowered program's text.
  size_t code_hash = 0;

  [[nodiscard]] bool is_legal() const { return why_not.empty(); }
};

struct Sweep {
  static constexpr size_t most_points = 4096;

  /// The legal points from the best, then the others, as indices.
  [[nodiscard]] std::vector<size_t> ranking() const;
  /// Null if no point is legal.
  [[nodiscard]] const SweepPoint* best() const;
  /// "best", "noise", or "1.20× slower"; for an estimate, "1.20×".
  [[nodiscard]] std::string against_best(const SweepPoint& point) const;
  /// "rows = 4, cols = 32".
  [[nodiscard]] std::string describe(const SweepPoint& point) const;
  /// What the table does not show; may be empty.
  [[nodiscard]] std::string caveat() const;
  /// A row for each point, in the order of the ranking.
  [[nodiscard]] std::string as_csv() const;

  std::vector<Knob> knobs;
  /// Whether the costs are times. If not, they are estimates.
  bool is_measured = false;
  std::string device;
  /// Those tried so far, of how many.
  std::vector<SweepPoint> points;
  size_t total = 0;
};

/// A point's worst or summed figures over its kernels, for a table. Each is empty where it is not known.
struct PointSummary {
  explicit PointSummary(const Profile& profile);

  Size threads;
  Size shared_bytes;
  Size registers;
  Size spill_bytes;
  std::optional<double> occupancy;
  Size bank_conflicts;
  Size global_sectors;
};

struct SweepRequest {
  SourceFile source;
  CompileOptions options;
  std::vector<Knob> knobs;
  ExecuteOptions execution;
  Compiler compile;
  /// With the point's consts and params, which no file may override.
  std::function<Inputs(const Program&, const std::map<std::string, std::string>& values)> load_inputs;
  /// May be empty.
  std::function<void(const Sweep&)> on_point;
};

/// Times each point on a GPU or, for a program without kernels, on the CPU; without either it estimates.
/// Throws only what concerns every point: a cancellation, a device that is gone, or a bug in Stepwell.
Sweep run_sweep(const SweepRequest& request);

}  // namespace stepwell
