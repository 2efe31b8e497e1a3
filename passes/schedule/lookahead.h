#pragma once

#include <unordered_map>

#include <algorithm>
#include "core/ir/program.h"

namespace stepwell {

/// How an async producer moves along the innermost loop around it. Each step writes only coordinates of this dimension
/// that no earlier step touches, so it may run ahead for as long as those have room of their own.
struct Lookahead {
  size_t dimension = 0;
  /// The most coordinates that one step touches, and the most by which the next step's lie further on.
  int64_t window = 0;
  int64_t step = 0;

  /// How many steps fit in a circular buffer of this size.
  [[nodiscard]] int slots_in(int fold) const {
    return static_cast<int>(std::max<int64_t>((fold - window) / step + 1, 1));
  }
};

/// For each async buffer of which that can be proved. The coordinates must not have been folded yet.
std::unordered_map<Buffer, Lookahead> find_lookaheads(const Program& program);

}  // namespace stepwell
