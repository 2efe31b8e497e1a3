#include "views/canvas/viewport.h"

#include <algorithm>

namespace stepwell {
namespace {

double start_of(double area_start, double area_size, double size, double centre) {
  if (size <= area_size) return area_start + (area_size - size) / 2;
  return area_start + std::clamp(area_size / 2 - centre * size, area_size - size, 0.0);
}

double limited(double zoom, double most) {
  return std::clamp(zoom, 1.0, std::max(1.0, most));
}

}  // namespace

QSizeF Viewport::size(const Pane& pane) const {
  return {pane.fitted.width() * limited(zoom_.width(), pane.most.width()),
          pane.fitted.height() * limited(zoom_.height(), pane.most.height())};
}

QRectF Viewport::place(const Pane& pane) const {
  const QSizeF whole = size(pane);
  return {QPointF(start_of(pane.area.left(), pane.area.width(), whole.width(), centre_.x()),
                  start_of(pane.area.top(), pane.area.height(), whole.height(), centre_.y())),
          whole};
}

void Viewport::move_to(const Pane& pane, const QRectF& picture) {
  if (picture.isEmpty()) return;
  const QPointF middle = pane.area.center() - picture.topLeft();
  centre_ = {middle.x() / picture.width(), middle.y() / picture.height()};
}

void Viewport::zoom(const Pane& pane, double x_factor, double y_factor, QPointF anchor) {
  const QRectF before = place(pane);
  if (before.isEmpty()) return;
  zoom_ = {limited(zoom_.width() * x_factor, pane.most.width()),
           limited(zoom_.height() * y_factor, pane.most.height())};
  const QSizeF after = size(pane);
  const QPointF reach = anchor - before.topLeft();
  const QPointF scaled(reach.x() * after.width() / before.width(), reach.y() * after.height() / before.height());
  move_to(pane, {anchor - scaled, after});
}

void Viewport::pan(const Pane& pane, QPointF pixels) {
  move_to(pane, place(pane).translated(pixels));
}

}  // namespace stepwell
