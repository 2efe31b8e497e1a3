#pragma once

// One drawing of a picture, to the screen or to a file. While it draws, a picture also says where its panes are and
// what the pointer can touch, so what is seen and what is hit cannot drift apart.

#include <QPainter>
#include <QPainterPath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "views/canvas/viewport.h"
#include "views/session/session.h"
#include "views/theme/theme.h"

namespace stepwell {

/// Something under the pointer. A later hotspot covers an earlier one.
struct Hotspot {
  QRectF area;
  /// Plain text, whose first line is a heading; empty for no tooltip.
  std::function<std::string(QPointF)> describe;
  /// Lights up its relatives under the pointer, and is pinned by a click; may be empty.
  Selection subject;
  /// In place of pinning.
  std::function<void(QPointF)> click;
};

struct ZoomablePane {
  Viewport* viewport = nullptr;
  Viewport::Pane pane;
  /// The wheel zooms across only, and up and down with Shift.
  bool axes_apart = false;
};

enum class Face { Small, Plain, Strong };

struct TextStyle {
  QColor colour;
  Face face = Face::Small;
  Qt::Alignment alignment = Qt::AlignLeft;
};

/// A colour that is not given is not drawn.
struct ShapeStyle {
  QColor fill;
  QColor line;
  double width = 1;
  bool dashed = false;
  /// Without smoothing.
  bool sharp = false;
  bool dotted = false;
};

class Frame {
 public:
  struct LegendEntry {
    /// Draws a sample in a 12-pixel square.
    std::function<void(const QRectF&)> sample;
    std::string text;
  };
  /// Limits drawing and hotspots to an area while it lives. Qt's SVG writer ignores a painter's clip, so Frame cuts
  /// the shapes itself.
  class Clip {
   public:
    Clip(Frame& frame, const QRectF& area) : frame_(frame), outer_(std::exchange(frame.clip_, area)) {}
    ~Clip() { frame_.clip_ = outer_; }
    Clip(const Clip&) = delete;
    Clip& operator=(const Clip&) = delete;

   private:
    Frame& frame_;
    QRectF outer_;
  };

  static constexpr double line_height = 18;

  Frame(QPainter& painter, const QRectF& area, const Theme& current_theme, const Session& session);

  /// One for each Face.
  static std::array<QFont, 3> fonts_of(const Theme& theme);

  // Edges fall on device pixels.
  void fill(const QRectF& area, const QColor& colour);
  /// Inside the area.
  void outline(const QRectF& area, const QColor& colour, double width = 1);
  void horizontal(double left, double right, double y, const QColor& colour, double width = 1);
  void vertical(double x, double top, double bottom, const QColor& colour, double width = 1);
  void dashes(double left, double right, double y, const QColor& colour);
  void hatch(const QRectF& area, const QColor& colour);
  /// Pointing down if filled, and up if hollow.
  void triangle(QPointF centre, double size, const QColor& colour, bool filled);
  void dot(QPointF centre, double radius, const QColor& colour);
  void polyline(const QPolygonF& points, const QColor& colour);
  /// Not cut at the clip, so whatever it may reach beyond must be drawn after it.
  void shape(const QPainterPath& path, const ShapeStyle& style);
  /// From the base of the arrow to its tip, along a curve that leaves and arrives level. Cut at the clip.
  void arrow(QPointF from, QPointF to, const QColor& colour, double width);
  /// The nearest box whose outline, as shape() draws it, falls on device pixels.
  [[nodiscard]] QRectF snapped(const QRectF& area) const;
  /// Stretched over the area without smoothing.
  void image(const QRectF& area, const QImage& pixels);

  /// One line, centred vertically and cut short with an ellipsis. Returns the width it took.
  double text(const QRectF& area, const std::string& words, const TextStyle& style);
  /// The same, and moves the area's left edge past it and a gap.
  void flow(QRectF& area, const std::string& words, const TextStyle& style, double gap = 8);
  /// One line, whole and magnified, from the area's left edge. Like shape(), it is not cut.
  void scaled_text(const QRectF& area, const std::string& words, const TextStyle& style, double scale);
  /// Reading upwards, centred; nothing if there is too little room.
  void upright_text(const QRectF& area, const std::string& words, const QColor& colour);
  void paragraph(const QRectF& area, const std::string& words, const TextStyle& style);
  [[nodiscard]] double paragraph_height(double width, const std::string& words) const;
  [[nodiscard]] double width_of(const std::string& words, Face face = Face::Small) const;
  /// In one line, as many as fit. Returns the width they took.
  double legend(QRectF area, const std::vector<LegendEntry>& entries);

  /// Marks the area if the statement is related to what is pinned or hovered anywhere in the window.
  void highlight(const QRectF& area, const Origin& origin);
  void highlight(const QRectF& area, const std::vector<Origin>& origins);
  void highlight(const QPainterPath& outline, const std::vector<Origin>& origins);
  /// The strongest that any of them has.
  [[nodiscard]] Highlight highlight_of(const std::vector<Origin>& origins) const;
  /// Whether this very statement, and not just a relative, leads what is hovered or else what is pinned.
  [[nodiscard]] bool is_chosen(const Origin& origin) const;
  void hotspot(Hotspot hotspot);
  void explain(const QRectF& area, std::string tooltip);
  /// Lets the pane zoom and pan, and returns where its whole picture lies.
  QRectF zoomable(const ZoomablePane& pane);

  [[nodiscard]] double pixel_ratio() const { return ratio_; }
  [[nodiscard]] const QRectF& clip() const { return clip_; }

  const QRectF bounds;
  const Theme& theme;
  const Colours& colours;
  /// Where the pointer is; nothing if it is elsewhere, or the picture goes to a file.
  std::optional<QPointF> pointer;
  std::vector<Hotspot> hotspots;
  std::vector<ZoomablePane> panes;

 private:
  [[nodiscard]] double snap(double coordinate) const;
  /// Rounded down, so that lines stay fine at a scale such as 150%.
  [[nodiscard]] double thickness(double width) const;
  [[nodiscard]] QRectF visible_part(const QRectF& area) const;
  [[nodiscard]] const QFont& font(Face face) const { return fonts_[static_cast<int>(face)]; }

  QPainter& painter_;
  const Session& session_;
  double ratio_;
  QRectF clip_;
  std::array<QFont, 3> fonts_;
};

/// Cut a strip off one side of an area, and return it.
QRectF take_top(QRectF& area, double height);
QRectF take_bottom(QRectF& area, double height);
QRectF take_left(QRectF& area, double width);
QRectF take_right(QRectF& area, double width);

/// Cells of equal size along one axis, of which only some are in view.
struct Cells {
  double start = 0;
  double size = 1;
  int64_t count = 0;

  [[nodiscard]] double edge(double index) const { return start + index * size; }
  /// The nearest cell.
  [[nodiscard]] int64_t at(double position) const;
  /// A round number of cells that spans at least this many pixels.
  [[nodiscard]] int64_t step_for(double pixels) const;
};

}  // namespace stepwell
