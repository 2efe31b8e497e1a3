#pragma once

// How the packing came about: what each strategy made of the buffers, and the decisions of the one in use.

#include "views/memory/memory_model.h"

namespace stepwell {

struct StrategyOutcome {
  std::string name;
  bool in_use = false;
  Size bytes;
  /// "optimal", or how far it is above the lower bound; empty where sizes vary.
  std::string verdict;
  MemoryLane lane;
};

/// For shared memory or, if the kernel uses only the pool, for that. Empty if the facts have no strategies.
std::vector<StrategyOutcome> compare_strategies(const MemoryTimeline& timeline, const KernelFacts& kernel);

struct PackingDecision {
  struct Loser {
    Size offset;
    /// Its bytes were taken; otherwise they were free, but a worse choice.
    bool blocked = false;
    /// "At 556: slope is still live there".
    std::string text;
    Origin rival;
  };

  TimelineBuffer buffer;
  /// "Placing energy · 544 B".
  std::string heading;
  std::string reason;
  std::vector<Loser> losers;
};

/// The decisions for shared memory, and then those for the pool.
struct PackingReplay {
  PackingReplay() = default;
  PackingReplay(const MemoryTimeline& timeline, const KernelFacts& kernel);

  /// Whether the buffer has its place once this decision is made.
  [[nodiscard]] bool is_placed(const TimelineBuffer& buffer, int decision) const;
  /// High enough for the lane's buffers and for every candidate, so that the axis stays still.
  [[nodiscard]] int64_t top_of(const MemoryLane& lane) const;

  std::vector<PackingDecision> decisions;
  /// For each of the kernel's allocations, the decision that places it, or -1.
  std::vector<int> turns;
};

}  // namespace stepwell
