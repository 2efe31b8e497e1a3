#include "core/trace/alignment.h"

#include <algorithm>
#include <span>

namespace stepwell {
namespace {

using Occurrences = std::span<const KeyedPosition>;

/// Removes and returns the occurrences of the smallest key.
Occurrences take_first_key(Occurrences& sorted) {
  size_t count = 1;
  while (count < sorted.size() && sorted[count].key == sorted[0].key) ++count;
  const Occurrences taken = sorted.first(count);
  sorted = sorted.subspan(count);
  return taken;
}

void pair_occurrences(Occurrences before, Occurrences after, FunctionRef<void(int, int)> offer) {
  constexpr int64_t few = 16;
  constexpr int64_t reach = 2;
  const int64_t n = std::ssize(before);
  const int64_t m = std::ssize(after);
  for (int64_t j = 0; j < m; ++j) {
    if (std::min(n, m) <= few) {
      for (const KeyedPosition& other : before) offer(other.position, after[j].position);
      continue;
    }
    // The same rank counted from the front, from the back, and in proportion.
    for (const int64_t rank : {j, n - m + j, j * n / m}) {
      for (int64_t i = std::max<int64_t>(0, rank - reach); i <= std::min(n - 1, rank + reach); ++i) {
        offer(before[i].position, after[j].position);
      }
    }
  }
}

}  // namespace

void propose_matches(std::vector<KeyedPosition> before, std::vector<KeyedPosition> after,
                     FunctionRef<int(int before, int after)> weigh, std::vector<Match>& candidates) {
  if (before.empty() || after.empty()) return;
  std::ranges::sort(before);
  std::ranges::sort(after);
  const auto offer = [&](int i, int j) {
    if (const int weight = weigh(i, j); weight > 0) candidates.push_back({i, j, weight});
  };
  Occurrences left = before;
  Occurrences right = after;
  while (!left.empty() && !right.empty()) {
    if (left[0].key < right[0].key) {
      take_first_key(left);
    } else if (right[0].key < left[0].key) {
      take_first_key(right);
    } else {
      pair_occurrences(take_first_key(left), take_first_key(right), offer);
    }
  }
}

std::vector<Match> heaviest_chain(std::vector<Match> candidates) {
  if (candidates.empty()) return {};
  // Within one `after` position, later `before` positions go first, so that no chain takes two of them.
  std::ranges::sort(candidates, [](const Match& a, const Match& b) {
    return a.after != b.after ? a.after < b.after : a.before > b.before;
  });
  const auto [lowest, highest] = std::ranges::minmax(candidates, {}, &Match::before);

  struct Chain {
    int64_t weight = 0;
    int last = -1;
  };
  // A Fenwick tree: the best chain so far among those that end below each `before` position.
  std::vector<Chain> tree(highest.before - lowest.before + 2);
  const auto best_below = [&](int position) {
    Chain best;
    for (int i = position - lowest.before; i > 0; i -= i & -i) {
      if (tree[i].weight >= best.weight) best = tree[i];
    }
    return best;
  };
  std::vector<int> previous(candidates.size());
  for (int k = 0; k < std::ssize(candidates); ++k) {
    const Chain prefix = best_below(candidates[k].before);
    const Chain chain{prefix.weight + candidates[k].weight, k};
    previous[k] = prefix.last;
    for (int i = candidates[k].before - lowest.before + 1; i < std::ssize(tree); i += i & -i) {
      if (chain.weight > tree[i].weight) tree[i] = chain;
    }
  }

  std::vector<Match> chain;
  for (int k = best_below(highest.before + 1).last; k >= 0; k = previous[k]) chain.push_back(candidates[k]);
  std::ranges::reverse(chain);
  return chain;
}

}  // namespace stepwell
