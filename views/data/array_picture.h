#pragma once

#include "views/canvas/frame.h"
#include "views/data/raster.h"

namespace stepwell {

/// The last pixels made for one pane, so that moving the pointer does not make them again.
struct RasterCache {
  std::optional<Plane> plane;
  QRectF window;
  QImage values;
  QImage difference;
};

/// Takes the array, and the offset of the element that was clicked.
using ElementClick = std::function<void(const DataItem&, int64_t)>;

/// One array in one pane, as a picture, a plot or a table.
class ArrayPicture {
 public:
  /// `space` is the range of coordinates that the pane spans, which holds the plane's. Panes with one space and one
  /// viewport show the same element at the same place.
  ArrayPicture(Frame& frame, const QRectF& area, const Plane& plane, const QRectF& space, Viewport& viewport);

  /// In the item's coordinates; nothing if the point is on no element.
  [[nodiscard]] std::optional<QPoint> element_at(QPointF point) const;
  [[nodiscard]] bool holds(QPoint element) const;
  /// The frame's hotspot points into the plane's item.
  void draw(RasterCache& cache, std::optional<QPoint> pointed, const ElementClick& click);

 private:
  /// By position from 0.
  [[nodiscard]] QRectF cell(int64_t x, int64_t y) const;
  [[nodiscard]] double value(int64_t x, int64_t y, int channel = 0) const;
  void for_each_visible_cell(FunctionRef<void(int64_t x, int64_t y)> action) const;
  void draw_image(RasterCache& cache);
  void draw_values_on_image();
  void draw_table();
  void draw_plot(std::optional<QPoint> pointed);
  void draw_plot_axes();
  [[nodiscard]] double plot_y(double value) const;

  Frame& frame_;
  const Colours& colours_;
  Plane plane_;
  QRectF area_;
  /// A table of one dimension is wrapped into rows.
  bool wrapped_;
  Cells columns_;
  Cells rows_;
};

/// The coordinates that a plane covers.
QRectF space_of(const Plane& plane);

}  // namespace stepwell
