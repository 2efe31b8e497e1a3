#include "passes/gpu/packing/tie_break.h"

#include <algorithm>
#include <unordered_map>

#include "passes/gpu/barriers/placement.h"

namespace stepwell::packing {
namespace {

using namespace barriers;
using Pairs = std::vector<std::pair<int, int>>;

bool overlaps(const Puzzle& puzzle, const std::pair<int, int>& pair) {
  const auto starts_before_end = [&](int a, int b) {
    return puzzle.solution.offsets[a] < puzzle.solution.offsets[b] + puzzle.pieces[b].bytes;
  };
  return starts_before_end(pair.first, pair.second) && starts_before_end(pair.second, pair.first);
}

class TieBreak {
 public:
  TieBreak(const Arena& arena, const BlockOutline& outline, const Host& host)
      : arena_(arena), flow_(arena.region), accesses_(arena.region, outline, host) {
    for (int i = 0; std::cmp_less(i, arena.tenants.size()); ++i) {
      tenant_of_[arena.tenants[i].buffer()] = i;
      accesses_.move(arena.tenants[i].buffer(), {});
    }
  }

  void run(Puzzle& puzzle) {
    const Hazards hazards = find_hazards(flow_, accesses_);
    const Placement without_reuse = place_fewest(flow_, hazards.needs);
    const std::vector<Pairs> joins = unparted_tenants(without_reuse);
    const auto is_reused = [&](const Pairs& join) {
      return std::ranges::any_of(join, [&](const auto& pair) { return overlaps(puzzle, pair); });
    };
    if (std::ranges::none_of(joins, is_reused)) return;

    const int64_t fewest = count(without_reuse);
    int64_t barriers = barriers_with(puzzle);
    const auto try_to_part = [&](std::span<const Pairs> parted) {
      Puzzle harder = puzzle;
      for (const Pairs& join : parted) add_rivals(join, harder.rivals);
      harder.solution = search_offsets(harder.pieces, harder.rivals, puzzle.solution.offsets, puzzle.solution.bytes);
      const int64_t needed = harder.solution.bytes <= puzzle.solution.bytes ? barriers_with(harder) : barriers;
      if (needed < std::exchange(barriers, std::min(barriers, needed))) puzzle = std::move(harder);
    };
    if (barriers > fewest) try_to_part(joins);
    int tries_left = joins.size() > 1 ? 6 : 0;
    for (const Pairs& join : joins) {
      if (barriers > fewest && is_reused(join) && tries_left-- > 0) try_to_part({&join, 1});
    }
  }

 private:
  static int64_t count(const Placement& placement) {
    return std::ranges::count_if(placement, [](const auto& barrier) { return barrier.has_value(); });
  }

  static void add_rivals(const Pairs& pairs, Rivals& rivals) {
    for (const auto& [a, b] : pairs) {
      if (std::ranges::count(rivals[a], b) > 0) continue;
      rivals[a].push_back(b);
      rivals[b].push_back(a);
    }
  }

  int64_t barriers_with(const Puzzle& puzzle) {
    for (size_t i = 0; i < arena_.tenants.size(); ++i) {
      accesses_.move(arena_.tenants[i].buffer(), Bytes::of(puzzle.solution.offsets[i]).value);
    }
    return count(place_fewest(flow_, find_hazards(flow_, accesses_).needs));
  }

  /// Adds the tenants of two stages that are never live together, and so might share bytes.
  void add_pairs(int earlier, int later, Pairs& pairs) const {
    constexpr size_t most_pairs = 256;
    for (const Touch& first : accesses_.touches[earlier]) {
      for (const Touch& second : accesses_.touches[later]) {
        const auto a = tenant_of_.find(first.storage->buffer);
        const auto b = tenant_of_.find(second.storage->buffer);
        if (a == tenant_of_.end() || b == tenant_of_.end() || pairs.size() == most_pairs) continue;
        const auto [older, younger] = std::minmax(a->second, b->second);
        if (arena_.tenants[older].live.last < arena_.tenants[younger].live.first) pairs.emplace_back(older, younger);
      }
    }
  }

  /// For each stage, and each loop's back edge: the pairs of tenants that meet there with no barrier between them.
  [[nodiscard]] std::vector<Pairs> unparted_tenants(const Placement& placement) const {
    constexpr int reach = 8;
    std::vector<Pairs> joins;
    std::vector<int> gaps;
    for (int at = 0; std::cmp_less(at, flow_.points.size()); ++at) {
      const Point& point = flow_.points[at];
      const bool is_loop = point.kind == Point::Kind::Loop;
      if (!is_loop && point.kind != Point::Kind::Stage) continue;
      const int end = is_loop ? flow_.points[point.end].stage : point.stage;
      const int first_earlier = std::max(end - reach, is_loop ? point.stage : 0);
      const int last_later = is_loop ? std::min(point.stage + reach, end - 1) : point.stage;
      Pairs pairs;
      for (int later = point.stage; later <= last_later; ++later) {
        for (int earlier = first_earlier; earlier < end; ++earlier) {
          const Journey journey{flow_.stages[earlier], flow_.stages[later], is_loop ? at : -1};
          if (!is_loop && flow_.are_alternatives(journey.from, journey.to)) continue;
          const auto is_barred = [&](int gap) { return placement[gap].has_value(); };
          if (flow_.is_open(journey, Fence::Shared, is_barred, gaps)) add_pairs(earlier, later, pairs);
        }
      }
      if (!pairs.empty()) joins.push_back(std::move(pairs));
    }
    return joins;
  }

  const Arena& arena_;
  Flow flow_;
  Accesses accesses_;
  std::unordered_map<Buffer, int> tenant_of_;
};

}  // namespace

void spare_barriers(const Arena& arena, const BlockOutline& outline, const Host& host, Puzzle& puzzle) {
  int64_t unpacked = 0;
  for (const Piece& piece : puzzle.pieces) unpacked += piece.bytes;
  if (puzzle.solution.bytes < unpacked) TieBreak(arena, outline, host).run(puzzle);
}

}  // namespace stepwell::packing
