#include "views/memory/packing_model.h"

#include <algorithm>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

std::span<const StrategyFacts> strategies_of(const std::optional<PackingFacts>& packing) {
  return packing && packing->strategies ? std::span(*packing->strategies) : std::span<const StrategyFacts>();
}

/// For each of the kernel's allocations, its index in the lane, or -1.
std::vector<int> places_in(const MemoryLane& lane, const KernelFacts& kernel) {
  std::vector<int> places(kernel.allocations.size(), -1);
  for (int place = 0; place < std::ssize(lane.buffers); ++place) places[lane.buffers[place].allocation] = place;
  return places;
}

std::string verdict_of(Size bytes, Size bound) {
  if (!bytes || !bound) return {};
  return *bytes == *bound ? "optimal" : format_bytes(*bytes - *bound) + " above the bound";
}

PackingDecision::Loser loser_of(const LostCandidate& candidate, const KernelFacts& kernel) {
  using Loss = LostCandidate::Loss;
  const AllocationFacts* rival = candidate.rival < 0 ? nullptr : &kernel.allocations[candidate.rival];
  std::string why = "free, but a lower offset was free too";
  if (candidate.loss == Loss::StillLive) {
    why = rival ? fmt::format("{} is live there at the same time", rival->name) : "those bytes are in use";
  } else if (candidate.loss == Loss::WorseFit) {
    why = rival ? fmt::format("free after {}, but a worse fit", rival->name) : "free, but a worse fit";
  }
  return {candidate.offset, candidate.loss == Loss::StillLive,
          (candidate.offset ? "At " + with_commas(*candidate.offset) : "Another slot") + ": " + why,
          rival ? rival->origin : nullptr};
}

}  // namespace

std::vector<StrategyOutcome> compare_strategies(const MemoryTimeline& timeline, const KernelFacts& kernel) {
  const bool pool = timeline.shared.empty();
  const MemoryLane& lane = pool ? timeline.pool : timeline.shared;
  const std::optional<PackingFacts>& packing = pool ? kernel.pool_packing : kernel.packing;
  std::vector<StrategyOutcome> outcomes;
  if (lane.empty()) return outcomes;
  const std::vector<int> places = places_in(lane, kernel);
  for (const StrategyFacts& strategy : strategies_of(packing)) {
    MemoryLane packed = lane;
    for (const PackingStep& step : strategy.steps) {
      TimelineBuffer& buffer = packed.buffers.at(places.at(step.allocation));
      buffer.facts.offset = step.offset;
      buffer.reuses.clear();
    }
    packed.place_by_offset(true, strategy.bytes);
    outcomes.push_back({strategy.name, strategy.name == packing->strategy, strategy.bytes,
                        verdict_of(strategy.bytes, packing->peak_live_bytes), std::move(packed)});
  }
  return outcomes;
}

PackingReplay::PackingReplay(const MemoryTimeline& timeline, const KernelFacts& kernel)
    : turns(kernel.allocations.size(), -1) {
  for (const MemoryLane* lane : {&timeline.shared, &timeline.pool}) {
    const std::optional<PackingFacts>& packing = lane == &timeline.pool ? kernel.pool_packing : kernel.packing;
    const std::vector<int> places = places_in(*lane, kernel);
    for (const StrategyFacts& strategy : strategies_of(packing)) {
      if (strategy.name != packing->strategy) continue;
      for (const PackingStep& step : strategy.steps) {
        turns.at(step.allocation) = static_cast<int>(decisions.size());
        PackingDecision& decision = decisions.emplace_back(lane->buffers.at(places[step.allocation]));
        const AllocationFacts& facts = decision.buffer.facts;
        decision.heading = "Placing " + facts.name + (lane == &timeline.pool ? " in the pool" : "");
        if (facts.bytes) decision.heading += " · " + format_bytes(*facts.bytes);
        decision.reason = step.reason;
        for (const LostCandidate& candidate : step.losers) decision.losers.push_back(loser_of(candidate, kernel));
      }
    }
  }
}

bool PackingReplay::is_placed(const TimelineBuffer& buffer, int decision) const {
  return buffer.allocation < 0 || turns[buffer.allocation] <= decision;
}

int64_t PackingReplay::top_of(const MemoryLane& lane) const {
  int64_t top = lane.top;
  for (const PackingDecision& decision : decisions) {
    if (decision.buffer.facts.memory != lane.memory || !lane.to_scale) continue;
    for (const PackingDecision::Loser& loser : decision.losers) {
      top = std::max(top, loser.offset.value_or(0) + decision.buffer.height);
    }
  }
  return top;
}

}  // namespace stepwell
