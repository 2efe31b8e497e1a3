#pragma once

#include "core/exec/counters.h"
#include "core/exec/sim/plan.h"

namespace stepwell::exec {

/// The raw counts of one worker, or of all launches of one plan.
struct Tally {
  /// The statements of one Block, which all run on the same lanes.
  struct Passage {
    int64_t times = 0;
    int64_t warps = 0;
    int64_t lanes = 0;
  };
  struct Traffic {
    int64_t requests = 0;
    int64_t lanes = 0;
    /// Sectors, or cycles beyond the fewest.
    int64_t cost = 0;
    int64_t ideal_cost = 0;
    WarpRequest example;
    bool example_is_wasteful = false;
    /// The block that the example is from, so that it does not depend on which worker ran which.
    int64_t example_block = INT64_MAX;
  };

  explicit Tally(const Plan& plan) : passages(plan.passages), sites(plan.sites.size()) {}

  /// `same_launch` says that the other's blocks are of the launch that this one's are.
  void add(const Tally& other, bool same_launch);
  void scale(double factor);
  /// The statements that ran and do something, in the order of the text.
  [[nodiscard]] std::vector<StatementRun> statements(const Plan& plan) const;

  std::vector<Passage> passages;
  /// By Site::number.
  std::vector<Traffic> sites;
};

}  // namespace stepwell::exec
