#include "passes/gpu/packing/offset_search.h"

#include <algorithm>
#include <numeric>

namespace stepwell::packing {
namespace {

constexpr int64_t unplaced = -1;

/// The lowest that some pieces can be stacked, over all their orders, by dynamic programming on subsets.
int64_t lowest_stack(const std::vector<const Piece*>& pieces) {
  std::vector<int64_t> height(size_t{1} << pieces.size(), INT64_MAX);
  height[0] = 0;
  for (size_t subset = 1; subset < height.size(); ++subset) {
    for (size_t top = 0; top < pieces.size(); ++top) {
      const size_t rest = subset & ~(size_t{1} << top);
      if (rest == subset) continue;
      height[subset] = std::min(height[subset], round_up(height[rest], pieces[top]->alignment) + pieces[top]->bytes);
    }
  }
  return height.back();
}

/// Any packing, taken from the bottom up, is matched or beaten by giving each piece the lowest free offset. So it is
/// enough to search over orders.
class Search {
 public:
  Search(const std::vector<Piece>& pieces, const Rivals& rivals, int64_t goal)
      : pieces_(pieces), rivals_(rivals), goal_(goal) {}

  Arrangement run(const std::vector<int64_t>& known) {
    std::vector<int> by_birth(pieces_.size());
    std::iota(by_birth.begin(), by_birth.end(), 0);
    Arrangement best = arrange(by_birth);
    const auto consider = [&](std::vector<int> order) {
      if (best.bytes <= goal_) return;
      if (Arrangement other = arrange(std::move(order)); other.bytes < best.bytes) best = std::move(other);
    };
    consider(descending([](const Piece& piece) { return piece.bytes; }));
    consider(ascending(known));
    consider(ascending(from_both_ends()));
    consider(descending([](const Piece& piece) { return piece.live.last - piece.live.first; }));
    return improve(std::move(best));
  }

 private:
  template <class Key>
  [[nodiscard]] std::vector<int> descending(Key key) const {
    std::vector<int64_t> negated;
    negated.reserve(pieces_.size());
    for (const Piece& piece : pieces_) negated.push_back(-key(piece));
    return ascending(negated);
  }

  /// The lowest offset from `floor` up at which a piece meets no rival that has been placed.
  int64_t lowest_gap(int index, const std::vector<int64_t>& offsets, int64_t floor = 0) {
    taken_.clear();
    for (const int rival : rivals_[index]) {
      if (offsets[rival] != unplaced) taken_.emplace_back(offsets[rival], offsets[rival] + pieces_[rival].bytes);
    }
    std::ranges::sort(taken_);
    work_ += 1 + std::ssize(rivals_[index]);
    const Piece& piece = pieces_[index];
    int64_t offset = floor;
    for (const auto& [begin, end] : taken_) {
      if (offset + piece.bytes <= begin) break;
      if (begin < end) offset = std::max(offset, round_up(end, piece.alignment));
    }
    return offset;
  }

  Arrangement arrange(std::vector<int> order) {
    Arrangement result{std::move(order), std::vector<int64_t>(pieces_.size(), unplaced)};
    for (const int index : result.order) {
      result.offsets[index] = lowest_gap(index, result.offsets);
      result.bytes = std::max(result.bytes, result.offsets[index] + pieces_[index].bytes);
    }
    return result;
  }

  /// In order of birth, against the floor or else against a ceiling at the goal. That solves any chain of stages.
  std::vector<int64_t> from_both_ends() {
    std::vector<int64_t> offsets(pieces_.size(), unplaced);
    for (int index = 0; std::cmp_less(index, pieces_.size()); ++index) {
      const Piece& piece = pieces_[index];
      const int64_t lowest = lowest_gap(index, offsets);
      const int64_t highest = std::max<int64_t>(goal_ - piece.bytes, 0) / piece.alignment * piece.alignment;
      offsets[index] = lowest > 0 && lowest_gap(index, offsets, highest) == highest ? highest : lowest;
    }
    return offsets;
  }

  /// The pieces that stick out above the goal.
  [[nodiscard]] std::vector<int> offenders(const Arrangement& arrangement) const {
    std::vector<int> found;
    for (const int index : arrangement.order) {
      if (arrangement.offsets[index] + pieces_[index].bytes > goal_) found.push_back(index);
    }
    return found;
  }

  /// "Squeaky wheel" search: a piece that sticks out, or one in its way, takes an earlier turn. Each round starts from
  /// the last one's order even if that was worse, which is how the search leaves a dead end.
  Arrangement improve(Arrangement best) {
    const int64_t budget = work_ + std::min<int64_t>(400'000, 2'000 * std::ssize(pieces_) * std::ssize(pieces_));
    for (Arrangement current = best; best.bytes > goal_ && work_ < budget;) {
      const std::vector<int> high = offenders(current);
      int moved = high[draw(high.size())];
      if (!rivals_[moved].empty() && draw(3) == 0) moved = rivals_[moved][draw(rivals_[moved].size())];
      std::vector<int> order = current.order;
      const auto from = std::ranges::find(order, moved);
      std::rotate(order.begin() + draw(from - order.begin() + 1), from, from + 1);
      Arrangement next = arrange(std::move(order));
      if (next.bytes < best.bytes) best = next;
      if (next.bytes <= current.bytes || draw(4) == 0) current = std::move(next);
    }
    return best;
  }

  /// A number below `count`, from a fixed sequence.
  size_t draw(size_t count) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return (state_ >> 33) % count;
  }

  const std::vector<Piece>& pieces_;
  const Rivals& rivals_;
  int64_t goal_;
  /// Pieces and rivals looked at so far.
  int64_t work_ = 0;
  uint64_t state_ = 0;
  std::vector<std::pair<int64_t, int64_t>> taken_;
};

}  // namespace

int64_t lower_bound(const std::vector<Piece>& pieces) {
  constexpr size_t most_to_order = 10;
  int64_t bound = 0;
  std::vector<const Piece*> live;
  int64_t live_bytes = 0;
  int first_death = INT32_MAX;
  const auto weigh_live_pieces = [&] {
    // Where each size is a multiple of its alignment, widest first leaves no padding.
    const auto is_ragged = [](const Piece* piece) { return piece->bytes % piece->alignment != 0; };
    const bool may_pad = live.size() <= most_to_order && std::ranges::any_of(live, is_ragged);
    bound = std::max(bound, may_pad ? lowest_stack(live) : live_bytes);
  };
  for (const Piece& piece : pieces) {
    if (piece.bytes == 0) continue;
    if (piece.live.first > first_death) {
      weigh_live_pieces();
      std::erase_if(live, [&](const Piece* older) { return older->live.last < piece.live.first; });
      live_bytes = 0;
      first_death = INT32_MAX;
      for (const Piece* older : live) {
        live_bytes += older->bytes;
        first_death = std::min(first_death, older->live.last);
      }
    }
    live.push_back(&piece);
    live_bytes += piece.bytes;
    first_death = std::min(first_death, piece.live.last);
  }
  weigh_live_pieces();
  return bound;
}

std::optional<Rivals> find_rivals(const std::vector<Piece>& pieces) {
  int64_t spare_pairs = 64 * std::ssize(pieces) + 16'384;
  Rivals rivals(pieces.size());
  for (int older = 0; std::cmp_less(older, pieces.size()); ++older) {
    for (int younger = older + 1; std::cmp_less(younger, pieces.size()); ++younger) {
      if (pieces[younger].live.first > pieces[older].live.last) break;
      if (--spare_pairs < 0) return std::nullopt;
      rivals[older].push_back(younger);
      rivals[younger].push_back(older);
    }
  }
  return rivals;
}

Arrangement search_offsets(const std::vector<Piece>& pieces, const Rivals& rivals, const std::vector<int64_t>& known,
                           int64_t goal) {
  return Search(pieces, rivals, goal).run(known);
}

std::vector<int> ascending(const std::vector<int64_t>& values) {
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) { return std::pair(values[index], index); });
  return order;
}

}  // namespace stepwell::packing
