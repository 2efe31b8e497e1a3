#include "passes/gpu/barriers/placement.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace stepwell::barriers {
namespace {

using Kind = Point::Kind;

class Placer {
 public:
  Placer(const Flow& flow, const std::vector<Need>& needs)
      : flow_(flow), barred_(flow.points.size()), banned_(flow.points.size()) {
    for (const Need& need : needs) needs_.push_back(&need);
    // Inner loops first, since their barriers often serve the code around them too. Then by deadline.
    std::ranges::stable_sort(needs_, {}, [&](const Need* need) {
      const auto [from, to, loop] = need->journey;
      return std::tuple(-std::min(flow.points[from].depth, flow.points[to].depth), loop >= 0, to, -from);
    });
  }

  /// After each stage but the last of its body, and after that one too in a loop.
  void bar_every_join() {
    for (int gap = 1; std::cmp_less(gap + 1, flow_.points.size()); ++gap) {
      if (flow_.points[gap].kind != Kind::Gap) continue;
      const Kind next = flow_.points[gap + 1].kind;
      const bool leads_on = next == Kind::Stage || next == Kind::Loop || next == Kind::If || flow_.ends_loop(gap);
      barred_[gap] = leads_on && follows_stage(gap);
    }
  }

  /// As late as possible, where a barrier serves the most of what is still to come. In straight code that is optimal.
  void meet_needs_greedily() {
    for (const Need* need : needs_) {
      while (is_open(*need)) barred_[*std::ranges::min_element(gaps_, {}, [&](int gap) { return rank(gap); })] = true;
    }
  }

  void drop_spare_barriers() {
    std::vector<std::vector<const Need*>> stopped = needs_by_barrier();
    for (int gap = 0; std::cmp_less(gap, barred_.size()); ++gap) {
      if (!barred_[gap]) continue;
      barred_[gap] = false;
      if (std::ranges::any_of(stopped[gap], [&](const Need* need) { return is_open(*need); })) {
        barred_[gap] = true;
        continue;
      }
      for (const Need* need : stopped[gap]) note_stops(*need, stopped);
    }
  }

  /// Returns whether it found a better choice.
  bool search_for_fewer() {
    constexpr int most_to_search = 24;
    for (int gap = 0; std::cmp_less(gap, barred_.size()); ++gap) {
      if (barred_[gap]) least_ = with_gap(least_, gap);
    }
    const bool is_straight = std::ranges::count(flow_.points, Kind::End, &Point::kind) == 0;
    if (is_straight || least_.first > most_to_search) return false;
    const Cost greedy = least_;
    best_ = std::exchange(barred_, std::vector<bool>(barred_.size()));
    branch(0, {});
    barred_ = best_;
    return least_ < greedy;
  }

  Placement finish() {
    Placement placement(barred_.size());
    const std::vector<std::vector<const Need*>> stopped = needs_by_barrier();
    for (size_t gap = 0; gap < barred_.size(); ++gap) {
      if (!barred_[gap]) continue;
      barred_[gap] = false;
      const auto sole = std::ranges::find_if(stopped[gap], [&](const Need* need) { return is_open(*need); });
      placement[gap] = {{}, sole != stopped[gap].end() ? *sole : stopped[gap].empty() ? nullptr : stopped[gap][0]};
      barred_[gap] = true;
      if (placement[gap]->need != nullptr) fence_of(placement[gap]->fences, placement[gap]->need->fence) = true;
    }
    for (const Need* need : needs_) {
      const auto has_fence = [&](int gap) { return barred_[gap] && fence_of(placement[gap]->fences, need->fence); };
      while (flow_.is_open(need->journey, need->fence, has_fence, gaps_)) {
        const int gap = *std::ranges::find_if(gaps_, [&](int passed) { return barred_[passed]; });
        fence_of(placement[gap]->fences, need->fence) = true;
      }
    }
    return placement;
  }

 private:
  /// The barriers, and the sum of their depths in loops.
  using Cost = std::pair<int, int>;

  [[nodiscard]] Cost with_gap(Cost cost, int gap) const {
    return {cost.first + 1, cost.second + flow_.points[gap].depth};
  }

  /// Whether threads may reach a gap straight from a stage. A loop that runs no iteration leaves them at the barrier
  /// that came before it.
  [[nodiscard]] bool follows_stage(int gap) const {
    const Point& previous = flow_.points[gap - 1];
    return previous.kind == Kind::Stage || (previous.kind == Kind::End && previous.stmt->as<If>() != nullptr);
  }

  /// Outside loops if possible, and late; at the end of a loop's body rather than at its start. For one of gaps_.
  [[nodiscard]] std::tuple<int, bool, int> rank(int gap) const {
    const bool is_wrapped = gap < gaps_.front();
    return {flow_.points[gap].depth, flow_.starts_loop(gap), -gap - (is_wrapped ? std::ssize(barred_) : 0)};
  }

  /// If so, gaps_ holds the gaps on the way.
  bool is_open(const Need& need) {
    const auto is_barred = [&](int gap) { return --steps_left_, barred_[gap]; };
    return flow_.is_open(need.journey, need.fence, is_barred, gaps_);
  }

  void note_stops(const Need& need, std::vector<std::vector<const Need*>>& stopped) {
    const auto stops = [&](int gap) {
      if (barred_[gap]) stopped[gap].push_back(&need);
      return barred_[gap];
    };
    flow_.is_open(need.journey, need.fence, stops, gaps_);
  }

  /// The needs whose journeys each barrier is the first to stop. No others can depend on it.
  std::vector<std::vector<const Need*>> needs_by_barrier() {
    std::vector<std::vector<const Need*>> stopped(barred_.size());
    for (const Need* need : needs_) note_stops(*need, stopped);
    return stopped;
  }

  /// Branch and bound: some gap on the first open way must have a barrier.
  void branch(size_t first_need, Cost cost) {
    while (first_need < needs_.size() && !is_open(*needs_[first_need])) ++first_need;
    if (first_need == needs_.size()) {
      least_ = cost;
      best_ = barred_;
      return;
    }
    std::vector<int> choices = gaps_;
    std::ranges::sort(choices, {}, [&](int gap) { return rank(gap); });
    std::erase_if(choices, [&](int gap) { return banned_[gap]; });
    for (const int gap : choices) {
      barred_[gap] = true;
      if (with_gap(cost, gap) < least_ && steps_left_ > 0) branch(first_need, with_gap(cost, gap));
      barred_[gap] = false;
      banned_[gap] = true;
    }
    for (const int gap : choices) banned_[gap] = false;
  }

  const Flow& flow_;
  std::vector<const Need*> needs_;
  std::vector<bool> barred_;
  std::vector<int> gaps_;

  /// Gaps that an earlier branch of the search has tried.
  std::vector<bool> banned_;
  std::vector<bool> best_;
  Cost least_;
  int64_t steps_left_ = 100'000;
};

}  // namespace

Placement place_fewest(const Flow& flow, const std::vector<Need>& needs) {
  Placer placer(flow, needs);
  placer.meet_needs_greedily();
  placer.drop_spare_barriers();
  // A search that ran out of steps may have left one to spare.
  if (placer.search_for_fewer()) placer.drop_spare_barriers();
  return placer.finish();
}

Placement place_everywhere(const Flow& flow, const std::vector<Need>& needs) {
  Placer placer(flow, needs);
  placer.bar_every_join();
  // A barrier written in the program may lack a fence.
  placer.meet_needs_greedily();
  return placer.finish();
}

}  // namespace stepwell::barriers
