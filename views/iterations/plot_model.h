#pragma once

#include <QPolygonF>

#include "core/ir/polyhedral.h"

namespace stepwell {

/// Points on a grid of unit cells, whose first cell has its centre at (0, 0).
struct Plot {
  /// Neighbouring rows or columns that one block takes.
  struct Bracket {
    int64_t first = 0;
    int64_t last = 0;
    int64_t block = 0;
  };
  struct Axis {
    /// Empty for the one row of a statement in one loop.
    std::string name;
    /// In the written loops, if that is not its name: "i + j".
    std::string value;
    /// "parallel", "on thread.x".
    std::string role;
    /// The loop's value in the first cell.
    int64_t first = 0;
    int64_t count = 1;
    /// -1 if there are no brackets.
    int block_axis = -1;
    std::vector<Bracket> brackets;
  };
  using Cell = std::array<int64_t, 2>;

  /// There is at least one point.
  Plot(const std::vector<IterationSlice::Point>& points, Cell IterationSlice::Point::* place);

  /// Does nothing if a row or column has points of several blocks, as when the grid moves from launch to launch.
  void bracket_blocks(const std::vector<IterationSlice::Point>& points, int side, int block_axis);
  void transpose();

  /// Across, then down.
  std::array<Axis, 2> axes;
  /// One for each point.
  std::vector<Cell> cells;
  /// For each tile, a patch under its points that touches no other.
  std::vector<QPolygonF> patches;
};

}  // namespace stepwell
