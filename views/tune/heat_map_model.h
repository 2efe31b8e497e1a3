#pragma once

#include "core/run/sweep.h"

namespace stepwell {

/// A sweep over its first two knobs. Where there are more, each cell has the best of the points that share it.
struct HeatMap {
  static constexpr int untried = -1;

  HeatMap() = default;
  explicit HeatMap(const Sweep& sweep);

  /// With one knob there is one row, which has no name.
  Knob across;
  Knob down;
  /// By row and column: an index into Sweep::points.
  std::vector<std::vector<int>> cells;
  /// Of the cells' costs.
  double least = 0;
  double most = 0;
};

}  // namespace stepwell
