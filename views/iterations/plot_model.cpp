#include "views/iterations/plot_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace stepwell {
namespace {

QPolygonF convex_hull(QPolygonF points) {
  std::ranges::sort(points, {}, [](const QPointF& point) { return std::pair(point.x(), point.y()); });
  if (points.size() < 3) return points;
  const auto turns_left = [](QPointF a, QPointF b, QPointF c) {
    return (b.x() - a.x()) * (c.y() - a.y()) - (b.y() - a.y()) * (c.x() - a.x()) > 1e-9;
  };
  QPolygonF hull;
  for (int half = 0; half < 2; ++half) {
    const qsizetype start = hull.size();
    for (const QPointF& point : points) {
      while (hull.size() >= start + 2 && !turns_left(hull[hull.size() - 2], hull.back(), point)) hull.removeLast();
      hull << point;
    }
    hull.removeLast();
    std::ranges::reverse(points);
  }
  return hull;
}

/// Grown by a square that reaches this far from its centre, with round corners.
QPolygonF grown(const QPolygonF& hull, double reach, double radius) {
  constexpr int pieces = 5;
  QPolygonF points;
  for (int piece = 0; piece <= pieces; ++piece) {
    const double angle = piece * std::numbers::pi / 2 / pieces;
    const double x = reach - radius + radius * std::cos(angle);
    const double y = reach - radius + radius * std::sin(angle);
    for (const QPointF& corner : hull) {
      points << corner + QPointF(x, y) << corner + QPointF(-x, y) << corner + QPointF(x, -y) << corner - QPointF(x, y);
    }
  }
  return convex_hull(points);
}

/// Tiles that are rectangles can fill their cells. Slanted ones lie closer together, and have to be thin.
bool are_upright(const std::vector<QPolygonF>& hulls) {
  std::vector<QRectF> boxes;
  for (const QPolygonF& hull : hulls) {
    const QRectF box = hull.boundingRect().adjusted(-0.25, -0.25, 0.25, 0.25);
    if (std::ranges::any_of(boxes, [&](const QRectF& other) { return other.intersects(box); })) return false;
    boxes.push_back(box);
  }
  return true;
}

}  // namespace

Plot::Plot(const std::vector<IterationSlice::Point>& points, Cell IterationSlice::Point::* place) {
  for (int side = 0; side < 2; ++side) {
    const auto value = [&](const IterationSlice::Point& point) { return (point.*place)[side]; };
    const auto [least, most] = std::ranges::minmax_element(points, {}, value);
    axes[side].first = value(*least);
    axes[side].count = value(*most) - value(*least) + 1;
  }
  for (const IterationSlice::Point& point : points) {
    const Cell& cell = cells.emplace_back(Cell{(point.*place)[0] - axes[0].first, (point.*place)[1] - axes[1].first});
    if (point.tile < 0) continue;
    patches.resize(std::max<size_t>(patches.size(), point.tile + 1));
    patches[point.tile] << QPointF(static_cast<double>(cell[0]), static_cast<double>(cell[1]));
  }
  for (QPolygonF& patch : patches) patch = convex_hull(patch);
  const bool upright = are_upright(patches);
  for (QPolygonF& patch : patches) patch = upright ? grown(patch, 0.45, 0.16) : grown(patch, 0.3, 0.3);
}

void Plot::bracket_blocks(const std::vector<IterationSlice::Point>& points, int side, int block_axis) {
  std::map<int64_t, int64_t> blocks;
  for (size_t index = 0; index < points.size(); ++index) {
    const int64_t block = (*points[index].block)[block_axis];
    if (blocks.emplace(cells[index][side], block).first->second != block) return;
  }
  Axis& axis = axes[side];
  axis.block_axis = block_axis;
  for (const auto& [cell, block] : blocks) {
    if (axis.brackets.empty() || axis.brackets.back().block != block) axis.brackets.push_back({cell, cell, block});
    axis.brackets.back().last = cell;
  }
}

void Plot::transpose() {
  std::swap(axes[0], axes[1]);
  for (Cell& cell : cells) std::swap(cell[0], cell[1]);
  for (QPolygonF& patch : patches) {
    for (QPointF& corner : patch) corner = corner.transposed();
  }
}

}  // namespace stepwell
