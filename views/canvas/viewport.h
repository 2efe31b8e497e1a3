#pragma once

#include <QRectF>

namespace stepwell {

/// How far a picture is zoomed, and to where. Two panes that share one viewport zoom and pan together.
class Viewport {
 public:
  /// Where a picture is shown, and how large it is when it is not zoomed.
  struct Pane {
    QRectF area;
    QSizeF fitted;
    /// The largest zoom on each axis; 1 for an axis that does not zoom.
    QSizeF most = {64, 64};
  };

  /// Where the whole picture lies. It is centred in an area that is larger, and leaves no gap in one that is smaller.
  [[nodiscard]] QRectF place(const Pane& pane) const;
  /// Keeps what is under `anchor` in place.
  void zoom(const Pane& pane, double x_factor, double y_factor, QPointF anchor);
  void pan(const Pane& pane, QPointF pixels);
  /// Brings a point of the picture, from (0, 0) to (1, 1), to the middle.
  void centre_on(QPointF point) { centre_ = point; }
  [[nodiscard]] QPointF centre() const { return centre_; }
  [[nodiscard]] QSizeF zoom() const { return zoom_; }
  void set_zoom(double factor) { zoom_ = {factor, factor}; }
  void fit() { *this = {}; }
  [[nodiscard]] bool zoomed() const { return zoom_ != QSizeF(1, 1); }

 private:
  [[nodiscard]] QSizeF size(const Pane& pane) const;
  void move_to(const Pane& pane, const QRectF& picture);

  QSizeF zoom_ = {1, 1};
  QPointF centre_ = {0, 0};
};

}  // namespace stepwell
