#pragma once

// Link stepwell_sim.

#include "core/exec/run.h"
#include "core/trace/trace.h"

namespace stepwell {

/// What the counters of a simulated run of one of the trace's snapshots show to be slow, each with a remedy.
std::vector<Remark> advise(const Trace& trace, const RunResult& result);

/// How a buffer's elements form rows, which flatten-storage has since hidden.
struct Rows {
  /// With any padding.
  int64_t length = 0;
  /// Of the whole buffer.
  int64_t elements = 0;
  /// The variable that runs along a row; empty if the source has no definitions.
  std::string variable;
};

/// For the allocation with this origin, at the params' present values. Nothing if it has fewer than two dimensions.
std::optional<Rows> rows_of(const Trace& trace, const Origin& allocation);

}  // namespace stepwell
