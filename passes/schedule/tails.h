#pragma once

// RoundUp and ShiftInwards make a producer compute values that nobody reads, from values of its own producers that
// nobody else needs. Halide leaves those uninitialised, so the surplus stops there. Stepwell computes all that it
// reads, so the surplus would go on through every earlier stage. Where that costs shared memory, or needs more of an
// input than there is, the tail gets a guard after all.

#include <unordered_map>
#include <unordered_set>

#include "core/analysis/sweep.h"
#include "core/trace/pass.h"

namespace stepwell {

/// What one round of bounds inference finds out about tails, for the next.
class Tails {
 public:
  /// A definition that may store outside the range that is needed of it, with the extents of both.
  void add(const Buffer& buffer, Sweep needed, Sweep stored);
  void add_shared(const Buffer& buffer) { shared_.insert(buffer); }

  // Each returns whether it guards any more tails.
  bool guard_those_that_cost_shared_memory(const Program& program);
  bool guard_those_that_read_other_producers(const Program& program);

  [[nodiscard]] bool is_guarded(const Buffer& buffer) const { return guarded_.contains(buffer); }

 private:
  struct Overrun {
    Sweep needed;
    Sweep stored;
  };

  std::unordered_map<Buffer, std::vector<Overrun>> overruns_;
  std::unordered_set<Buffer> shared_;
  std::unordered_set<Buffer> guarded_;
};

}  // namespace stepwell
