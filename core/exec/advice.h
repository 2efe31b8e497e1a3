#pragma once

// Link stepwell_sim.

#include "core/exec/run.h"
#include "core/trace/trace.h"

namespace stepwell {

/// What the counters of a simulated run of one of the trace's snapshots show to be slow, each with a remedy.
std::vector<Remark> advise(const Trace& trace, const RunResult& result);

/// How a buffer's elements form rows, which flatten-storage has since hidden.
struct Rows {
  struct Dimension {
    /// With any padding.
    int64_t extent = 0;
    /// The variable that runs along it; empty if the source has no definitions.
    std::string variable;
  };

  /// At least two, the contiguous one first.
  std::vector<Dimension> dimensions;
};

/// For the allocation with this origin, at the params' present values. Nothing if it has fewer than two dimensions.
std::optional<Rows> rows_of(const Trace& trace, const Origin& allocation);

}  // namespace stepwell
