#pragma once

// RoundUp and ShiftInwards make a producer compute values that nobody reads, from values of its own producers that
// nobody else needs. Halide leaves those uninitialised, so the surplus stops there. Stepwell computes all that it
// reads, so the surplus would go on through every earlier stage. Where that costs shared memory, or needs more of an
// input than there is, the tail gets a guard after all.

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/analysis/sweep.h"
#include "core/trace/pass.h"

namespace stepwell {

/// What one round of bounds inference finds out about tails, for the next.
class Tails {
 public:
  /// Where a definition may store outside the range that is needed of it: the extents of both, and their difference.
  struct Overrun {
    LoopSweep needed;
    LoopSweep stored;
    LoopSweep surplus;
  };

  void add(const Buffer& buffer, Overrun overrun) { overruns_[buffer].push_back(std::move(overrun)); }
  void add_shared(const Buffer& buffer, LoopSweep elements) { shared_.insert_or_assign(buffer, std::move(elements)); }

  // Each returns whether it guards any more tails.
  bool guard_those_that_cost_shared_memory(const Program& program);
  bool guard_those_that_read_other_producers(const Program& program);

  /// A wider region costs an earlier kernel shared memory only if its tiles were not full, or it has none. So where
  /// a surplus reaches one, a round with these further guards must tell. Nothing if none does.
  [[nodiscard]] std::optional<Tails> with_suspects_guarded() const;
  /// Of the last round, at the parameters' current values. Buffers that take too long to measure are left out.
  [[nodiscard]] bool needs_less_shared_memory_than(const Tails& other, const Program& program) const;

  [[nodiscard]] bool is_guarded(const Buffer& buffer) const { return guarded_.contains(buffer); }

 private:
  std::unordered_map<Buffer, std::vector<Overrun>> overruns_;
  std::unordered_map<Buffer, LoopSweep> shared_;
  std::unordered_set<Buffer> suspects_;
  std::unordered_set<Buffer> guarded_;
};

}  // namespace stepwell
