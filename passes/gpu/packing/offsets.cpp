// The strategy `offsets`. The search works on numbers. Where sizes are known only at run time, it decides just which
// buffer lies above which, and the offsets become expressions that keep that order for any sizes.

#include <algorithm>

#include "passes/gpu/packing/arena.h"
#include "passes/wording.h"

namespace stepwell::packing {
namespace {

using Loss = LostCandidate::Loss;

/// One step of an arrangement, with the rivals that were placed before it, lowest first.
Decision explain(const Arena& arena, const std::vector<Piece>& pieces, const Arrangement& arrangement, int index,
                 const std::vector<int>& placed) {
  const Piece& piece = pieces[index];
  const std::vector<int64_t>& offsets = arrangement.offsets;
  const auto after = [&](int rival) { return round_up(offsets[rival] + pieces[rival].bytes, piece.alignment); };
  Decision decision{index, "offset 0, which nothing live with it has taken"};
  int64_t tried = 0;
  for (const int rival : placed) {
    if (tried >= offsets[index]) break;
    if (after(rival) <= tried) continue;
    decision.misses.push_back({Bytes::of(tried).value, Loss::StillLive, rival});
    tried = after(rival);
  }
  if (!decision.misses.empty()) {
    const int below = decision.misses.back().rival;
    const bool is_padded = offsets[index] != offsets[below] + pieces[below].bytes;
    decision.reason =
        fmt::format("offset {}, the lowest gap that fits: above {}, which is live with it{}", offsets[index],
                    arena.name_of(below), is_padded ? fmt::format(", and aligned to {} bytes", piece.alignment) : "");
  }
  std::ranges::reverse(decision.misses);
  int64_t top = 0;
  for (const int rival : placed) top = std::max(top, after(rival));
  decision.misses.resize(std::min(decision.misses.size(), Decision::most_misses - 1));
  if (top > offsets[index]) decision.misses.push_back({Bytes::of(top).value, Loss::Higher});
  return decision;
}

Layout with_numbers(const Arena& arena, const std::vector<Piece>& pieces, const Rivals& rivals,
                    const Arrangement& arrangement) {
  Layout layout{std::vector<Expr>(pieces.size()), Bytes::of(arrangement.bytes).value};
  std::vector<int> placed;
  for (const int index : arrangement.order) {
    placed.clear();
    std::ranges::copy_if(rivals[index], std::back_inserter(placed),
                         [&](int rival) { return static_cast<bool>(layout.offsets[rival]); });
    std::ranges::sort(placed, {}, [&](int rival) { return std::pair(arrangement.offsets[rival], rival); });
    layout.decisions.push_back(explain(arena, pieces, arrangement, index, placed));
    layout.offsets[index] = Bytes::of(arrangement.offsets[index]).value;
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
    Decision decision{index, "offset 0, which nothing live with it has taken"};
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

Layout for_any_sizes(const Arena& arena, const Rivals& rivals, const Layout& slots,
                     const std::vector<int64_t>& slot_offsets, const Arrangement& arrangement) {
  Region& region = arena.region;
  Layout best = slots;
  const auto is_better = [&](const std::optional<Layout>& other) {
    return other && region.value(other->bytes) < region.value(best.bytes);
  };
  // In the slots' own order, a buffer can only sink. Any other order needs a proof that it never loses to them.
  // A slot that is empty now has the offset of the next, so the offsets no longer tell that order.
  const bool shows_order = std::ranges::none_of(arena.tenants, [](const Tenant& t) { return t.bytes_now == 0; });
  if (std::optional<Layout> sunk = stacked(arena, rivals, ascending(slot_offsets)); shows_order && is_better(sunk)) {
    best = std::move(*sunk);
  }
  std::optional<Layout> found = stacked(arena, rivals, ascending(arrangement.offsets));
  return is_better(found) && region.prover().less_equal(found->bytes, slots.bytes) ? std::move(*found) : best;
}

}  // namespace

Layout lay_out_at_offsets(const Arena& arena, const Layout& slots, TieBreaker break_tie) {
  const std::vector<Piece> pieces = arena.pieces_now();
  const std::optional<Rivals> rivals = find_rivals(pieces);
  if (pieces.empty() || !rivals) return slots;
  std::vector<int64_t> slot_offsets;
  slot_offsets.reserve(pieces.size());
  for (const Expr& offset : slots.offsets) slot_offsets.push_back(arena.region.value(offset).value_or(0));

  Arrangement arrangement = search_offsets(pieces, *rivals, slot_offsets, lower_bound(pieces));
  const auto is_fixed = [](const Tenant& tenant) { return as_integer(tenant.bytes.value).has_value(); };
  if (!std::ranges::all_of(arena.tenants, is_fixed))
    return for_any_sizes(arena, *rivals, slots, slot_offsets, arrangement);
  return with_numbers(arena, pieces, *rivals, break_tie(pieces, *rivals, std::move(arrangement)));
}

}  // namespace stepwell::packing
