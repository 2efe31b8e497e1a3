#pragma once

// Packing as a puzzle in plain numbers: rectangles, each fixed in time, to be stacked as low as possible.
// That is "dynamic storage allocation", which is NP-hard, so the search has a budget.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/ir/stmt.h"

namespace stepwell::packing {

struct Piece {
  Lifetime live;
  int64_t bytes = 0;
  /// A power of two.
  int alignment = 1;
};

constexpr int64_t round_up(int64_t offset, int alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

/// The most bytes that any one stage needs, with the padding that no order of its pieces avoids.
/// Here and below, the pieces are in order of birth.
int64_t lower_bound(const std::vector<Piece>& pieces);

/// For each piece, those that it may not share a byte with.
using Rivals = std::vector<std::vector<int>>;

/// The pieces that are live together. Nothing if there are too many pairs to search.
std::optional<Rivals> find_rivals(const std::vector<Piece>& pieces);

/// Each piece, in `order`, has the lowest offset that its earlier rivals leave free.
struct Arrangement {
  std::vector<int> order;
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// The smallest arrangement found, which is no larger than any packing that has the offsets `known`.
/// The search ends early once it is down to `goal` bytes. Equal arguments give equal results.
Arrangement search_offsets(const std::vector<Piece>& pieces, const Rivals& rivals, const std::vector<int64_t>& known,
                           int64_t goal);

/// Indices in the order of their values; equal ones keep their order.
std::vector<int> ascending(const std::vector<int64_t>& values);

}  // namespace stepwell::packing
