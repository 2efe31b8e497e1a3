// The strategy `offsets`. The search works on numbers. Where sizes are known only at run time, it decides just which
// buffer lies above which, and the offsets become expressions that keep that order for any sizes.

#include <algorithm>

#include "passes/gpu/packing/arena.h"
#include "passes/wording.h"

namespace stepwell::packing {
namespace {

using Loss = LostCandidate::Loss;

constexpr const char* at_the_floor = "offset 0, which nothing live with it has taken";

/// One step of a solution, with the rivals that were placed before it, lowest first.
Decision explain(const Arena& arena, const Puzzle& puzzle, int index, const std::vector<int>& placed) {
  const Piece& piece = puzzle.pieces[index];
  const std::vector<int64_t>& offsets = puzzle.solution.offsets;
  const auto end_of = [&](int rival) { return offsets[rival] + puzzle.pieces[rival].bytes; };
  const auto is_live = [&](int rival) {
    const Lifetime& other = puzzle.pieces[rival].live;
    return other.first <= piece.live.last && piece.live.first <= other.last;
  };
  Decision decision{index, at_the_floor};
  int below = -1;
  int64_t tried = 0;
  for (const int rival : placed) {
    const int64_t next = round_up(end_of(rival), piece.alignment);
    if (next <= tried || puzzle.pieces[rival].bytes == 0) continue;
    if (tried < offsets[index]) {
      if (is_live(rival)) decision.misses.push_back({Bytes::of(tried).value, Loss::StillLive, rival});
      below = rival;
    }
    tried = next;
  }
  if (below >= 0) {
    decision.reason =
        fmt::format("offset {}, the lowest gap that fits: above {}, {}{}", offsets[index], arena.name_of(below),
                    is_live(below) ? "which is live with it" : "whose bytes it could have only after one more barrier",
                    offsets[index] > end_of(below) ? fmt::format(", and aligned to {} bytes", piece.alignment) : "");
  }
  std::ranges::reverse(decision.misses);
  decision.misses.resize(std::min(decision.misses.size(), Decision::most_misses - 1));
  if (tried > offsets[index]) decision.misses.push_back({Bytes::of(tried).value, Loss::Higher});
  return decision;
}

Layout with_numbers(const Arena& arena, const Puzzle& puzzle) {
  const auto& [order, offsets, bytes] = puzzle.solution;
  Layout layout{std::vector<Expr>(order.size()), Bytes::of(bytes).value};
  std::vector<int> placed;
  for (const int index : order) {
    placed.clear();
    std::ranges::copy_if(puzzle.rivals[index], std::back_inserter(placed),
                         [&](int rival) { return static_cast<bool>(layout.offsets[rival]); });
    std::ranges::sort(placed, {}, [&](int rival) { return std::pair(offsets[rival], rival); });
    layout.decisions.push_back(explain(arena, puzzle, index, placed));
    layout.offsets[index] = Bytes::of(offsets[index]).value;
  }
  return layout;
}

/// Puts each tenant, in order, on top of all its earlier rivals. Nothing if the expressions grow unreadable.
std::optional<Layout> stacked(const Arena& arena, const Rivals& rivals, const std::vector<int>& order) {
  constexpr int most_nodes = 120;
  Layout layout{std::vector<Expr>(order.size())};
  std::vector<Bytes> ends(order.size());
  Bytes total;
  for (const int index : order) {
    Decision decision{index, at_the_floor};
    Bytes floor;
    for (const int rival : rivals[index]) {
      if (!layout.offsets[rival]) continue;
      floor = arena.larger(floor, ends[rival]);
      if (floor.value->size > most_nodes) return std::nullopt;
      if (decision.misses.size() < Decision::most_misses)
        decision.misses.push_back({layout.offsets[rival], Loss::StillLive, rival});
    }
    const Bytes offset = arena.aligned(floor, arena.tenants[index].alignment);
    if (!decision.misses.empty()) {
      decision.reason = fmt::format("offset {}, which for any sizes is above {} and all else live with it below",
                                    brief(offset.value), arena.name_of(decision.misses[0].rival));
    }
    layout.offsets[index] = offset.value;
    layout.decisions.push_back(std::move(decision));
    ends[index] = arena.sum(offset, arena.tenants[index].bytes);
    total = arena.larger(total, ends[index]);
    if (total.value->size > most_nodes) return std::nullopt;
  }
  layout.bytes = total.value;
  return layout;
}

/// The layout of `slots`, where nothing is sure to be smaller.
Layout following(Layout slots) {
  for (Decision& decision : slots.decisions) {
    decision.reason = slots.decisions.size() == 1 ? at_the_floor : decision.reason + ", as with slots";
  }
  return slots;
}

/// `now` is the smaller at the current sizes. Each launch takes whichever is the smaller at its own.
Layout either(Layout now, const Layout& other) {
  const Expr wins = less_equal(now.bytes, other.bytes);
  for (Decision& decision : now.decisions) {
    Expr& offset = now.offsets[decision.tenant];
    if (equal(offset, other.offsets[decision.tenant])) continue;
    offset = select(wins, offset, other.offsets[decision.tenant]);
    decision.reason += ", unless a launch's sizes make the order of slots the smaller";
  }
  now.bytes = min(now.bytes, other.bytes);
  return now;
}

Layout for_any_sizes(const Arena& arena, const Puzzle& puzzle, const Layout& slots,
                     const std::vector<int64_t>& slot_offsets) {
  Region& region = arena.region;
  Layout best = following(slots);
  const auto is_better = [&](const std::optional<Layout>& other) {
    return other && region.value(other->bytes) < region.value(best.bytes);
  };
  if (region.value(slots.bytes) <= puzzle.solution.bytes) return best;
  // In the slots' own order, a buffer can only sink. Any other order may lose to them at other sizes.
  // A slot that is empty now has the offset of the next, so the offsets no longer tell that order.
  if (std::ranges::count(puzzle.pieces, 0, &Piece::bytes) == 0) {
    std::optional<Layout> sunk = stacked(arena, puzzle.rivals, ascending(slot_offsets));
    if (is_better(sunk)) best = std::move(*sunk);
  }
  std::optional<Layout> found = stacked(arena, puzzle.rivals, ascending(puzzle.solution.offsets));
  if (!is_better(found)) return best;
  return region.prover().less_equal(found->bytes, slots.bytes) ? std::move(*found) : either(std::move(*found), best);
}

}  // namespace

Layout lay_out_at_offsets(const Arena& arena, const Layout& slots, FunctionRef<void(Puzzle&)> break_tie) {
  Puzzle puzzle{arena.pieces_now()};
  std::optional<Rivals> rivals = find_rivals(puzzle.pieces);
  if (puzzle.pieces.empty() || !rivals) return following(slots);
  puzzle.rivals = std::move(*rivals);
  std::vector<int64_t> slot_offsets;
  slot_offsets.reserve(slots.offsets.size());
  for (const Expr& offset : slots.offsets) slot_offsets.push_back(arena.region.value(offset).value_or(0));
  puzzle.solution = search_offsets(puzzle.pieces, puzzle.rivals, slot_offsets, lower_bound(puzzle.pieces));

  const auto is_fixed = [](const Tenant& tenant) { return as_integer(tenant.bytes.value).has_value(); };
  if (!std::ranges::all_of(arena.tenants, is_fixed)) return for_any_sizes(arena, puzzle, slots, slot_offsets);
  break_tie(puzzle);
  return with_numbers(arena, puzzle);
}

}  // namespace stepwell::packing
