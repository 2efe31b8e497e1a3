#pragma once

#include <QSinglePointEvent>
#include <QWidget>

#include "views/canvas/frame.h"

namespace stepwell {

/// Shows a picture, and gives it zoom and pan, tooltips, selection and export. Zooming lays the picture out again at
/// a larger size, so text and lines stay as they are and more detail appears.
class Canvas : public QWidget {
 public:
  using Picture = std::function<void(Frame&)>;

  Canvas(Session& session, const Theme& theme, Picture picture, QWidget* parent = nullptr);

  /// Call before changing what the picture draws from: the hotspots of the last frame point into it.
  void redraw();
  /// Zooms the pane that was last under the pointer.
  void zoom(double factor);
  void fit();

  /// Saves what is shown, under a caption, as SVG or PNG by the path's extension. Refuses if it cannot.
  void save(const QString& path, const std::string& caption);

  /// Pictures, their hotspots and positions in them are in units that the theme may magnify.
  [[nodiscard]] QSizeF picture_size() const { return QSizeF(size()) / scale(); }
  [[nodiscard]] std::string tooltip_at(QPointF position) const;
  /// Of the last frame.
  [[nodiscard]] const std::vector<Hotspot>& hotspots() const { return hotspots_; }

  /// Takes the arrow keys, which otherwise pan.
  std::function<void(int across, int down)> on_arrow;

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  [[nodiscard]] double scale() const;
  [[nodiscard]] QPointF position_of(const QSinglePointEvent& event) const { return event.position() / scale(); }
  [[nodiscard]] const Hotspot* hotspot_at(QPointF position) const;
  /// Null if the picture has none.
  [[nodiscard]] const ZoomablePane* active_pane() const;
  void activate_pane_at(QPointF position);
  void zoom_at(QPointF position, double factor, bool upwards);
  void pan(QPointF pixels);
  void show_tooltip(QPointF position);
  void draw_for_export(QPaintDevice& device, const std::string& caption);

  Session& session_;
  const Theme& theme_;
  Picture picture_;
  std::vector<Hotspot> hotspots_;
  std::vector<ZoomablePane> panes_;
  size_t active_pane_ = 0;
  std::optional<QPointF> pointer_;
  std::optional<QPointF> pressed_at_;
  bool dragging_ = false;
};

}  // namespace stepwell
