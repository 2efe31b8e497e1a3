#pragma once

// Aligns two sequences in near-linear time. The diff uses it for lines, and again for the tokens of a changed line.

#include <cstdint>
#include <vector>

#include "core/support/function_ref.h"

namespace stepwell {

/// Two positions, one in each sequence, that may stand for the same thing, and how sure that is.
struct Match {
  int before = 0;
  int after = 0;
  int weight = 0;
};

struct KeyedPosition {
  uint64_t key = 0;
  int position = 0;

  auto operator<=>(const KeyedPosition&) const = default;
};

/// Adds a candidate for positions with equal keys, unless `weigh` gives 0. Where a key is very common, only
/// occurrences of about the same rank are tried, so that each position has a bounded number of candidates.
void propose_matches(std::vector<KeyedPosition> before, std::vector<KeyedPosition> after,
                     FunctionRef<int(int before, int after)> weigh, std::vector<Match>& candidates);

/// The heaviest choice of candidates in which both positions increase, in order.
std::vector<Match> heaviest_chain(std::vector<Match> candidates);

}  // namespace stepwell
