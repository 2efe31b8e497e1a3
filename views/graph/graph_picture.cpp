#include "views/graph/graph_picture.h"

#include <algorithm>
#include <map>

#include "views/canvas/arrows.h"

namespace stepwell {
namespace {

using Shape = NodeLook::Shape;

/// Text smaller than this cannot be read at a glance, and a graph that would need it is shown in part.
constexpr double least_legible_scale = 0.66;
constexpr double partial_scale = 0.85;
constexpr double largest_scale = 3;
constexpr double margin = 6;

QPainterPath polygon(const QPolygonF& corners) {
  QPainterPath path;
  path.addPolygon(corners);
  path.closeSubpath();
  return path;
}

/// `bevel` is the size of corners and ends.
QPainterPath outline_of(Shape shape, const QRectF& box, double bevel) {
  const double left = box.left();
  const double right = box.right();
  const double top = box.top();
  const double bottom = box.bottom();
  const double middle = box.center().y();
  QPainterPath path;
  switch (shape) {
    case Shape::Box:
    case Shape::Pile: path.addRect(box); break;
    case Shape::Rounded: path.addRoundedRect(box, 1.2 * bevel, 1.2 * bevel); break;
    case Shape::Notched:
      return polygon(
          {{left, top}, {right - 1.3 * bevel, top}, {right, top + 1.3 * bevel}, {right, bottom}, {left, bottom}});
    case Shape::Hexagon:
      return polygon({{left, middle},
                      {left + bevel, top},
                      {right - bevel, top},
                      {right, middle},
                      {right - bevel, bottom},
                      {left + bevel, bottom}});
    case Shape::Cylinder:
      path.moveTo(left + bevel / 2, top);
      path.arcTo({right - bevel, top, bevel, box.height()}, 90, -180);
      path.arcTo({left, top, bevel, box.height()}, 270, -180);
      path.closeSubpath();
      break;
  }
  return path;
}

class GraphPainter {
 public:
  GraphPainter(Frame& frame, const GraphPicture& picture)
      : frame_(frame), colours_(frame.colours), picture_(picture), scene_(picture.scene), graph_(scene_.graph) {}

  void draw(GraphCamera& camera) {
    QRectF area = frame_.bounds;
    const QRectF legend = take_bottom(area, Frame::line_height + 5);
    to_frame_ = camera.aim(frame_, area.adjusted(margin, margin, -margin, -2), scene_.size + QSizeF(2, 2));
    to_frame_.translate(1, 1);
    scale_ = to_frame_.m11();
    {
      const Frame::Clip clip(frame_, area);
      for (size_t group = 0; group < graph_.groups.size(); ++group) draw_group(group);
      draw_edges(false);
      for (size_t node = 0; node < graph_.nodes.size(); ++node) draw_node(node);
      draw_edges(true);
    }
    frame_.fill(legend, colours_.base);
    draw_legend(legend.adjusted(12, 2, -12, -3));
  }

 private:
  [[nodiscard]] QColor line_colour() const { return mix(colours_.base, colours_.muted, 0.8); }

  [[nodiscard]] bool is_lit(size_t index) const {
    const GraphEdge& edge = graph_.edges[index];
    const auto pointed_at = [&](const QRectF& area) { return to_frame_.mapRect(area).contains(*frame_.pointer); };
    return frame_.pointer && (pointed_at(scene_.nodes[edge.to].box) || pointed_at(scene_.edges[index].label.area) ||
                              (!graph_.tree && pointed_at(scene_.nodes[edge.from].box)));
  }

  /// Those from a node to itself, which lie within it, or the others.
  void draw_edges(bool loops) {
    const auto is_due = [&](size_t edge) { return (graph_.edges[edge].from == graph_.edges[edge].to) == loops; };
    // The edges of what is pointed at go over the others.
    for (const bool lit : {false, true}) {
      for (size_t edge = 0; edge < graph_.edges.size(); ++edge) {
        if (is_due(edge) && is_lit(edge) == lit) draw_edge(edge, lit);
      }
    }
    for (size_t edge = 0; edge < graph_.edges.size(); ++edge) {
      if (is_due(edge)) draw_label(edge);
    }
  }

  void draw_edge(size_t index, bool lit) {
    const QPainterPath line = to_frame_.map(scene_.edges[index].line);
    if (!graph_.tree) {
      return draw_arrows(frame_, line, to_frame_.map(scene_.edges[index].arrows), graph_.edges[index].look, lit);
    }
    // Straight lines that lie on one another would darken their blurred sides.
    frame_.shape(line, {.line = lit ? colours_.accent : line_colour(), .width = lit ? 2.0 : 1.0, .sharp = true});
  }

  void draw_label(size_t index) {
    const std::optional<GraphRow>& label = graph_.edges[index].label;
    const GraphScene::Row& placed = scene_.edges[index].label;
    // Its tint tells which of several arrows it belongs to.
    const int series = graph_.edges[index].look.colour;
    const QColor ink = series < 0 ? QColor() : mix(frame_.theme.series(series), colours_.text, 0.4);
    if (label) draw_row(*label, placed, to_frame_.mapRect(placed.area), -1, ink);
  }

  void draw_group(size_t index) {
    const GraphGroup& group = graph_.groups[index];
    const bool current = graph_.groups.size() > 1 && !group.kernel.empty() && group.kernel == picture_.current_kernel;
    frame_.shape(outline_of(Shape::Rounded, frame_.snapped(to_frame_.mapRect(scene_.groups[index].box)), 4 * scale_),
                 {colours_.panel, current ? colours_.accent : colours_.border, current ? 2.0 : 1.0});
    // The title stays in view for as long as its frame does.
    GraphScene::Row title = scene_.groups[index].title;
    const double hidden = to_frame_.inverted().map(frame_.clip().topLeft()).x() + 12 - title.area.left();
    title.move({std::max(0.0, std::min(hidden, scene_.groups[index].box.right() - 8 - title.area.right())), 0});
    const QRectF area = to_frame_.mapRect(title.area.adjusted(-3, 0, 3, 0));
    frame_.highlight(area, group.title.origins);
    draw_row(group.title, title, area, -1);
  }

  /// Returns its outline.
  QPainterPath draw_look(const NodeLook& look, const QRectF& area, double bevel) {
    const QRectF box = frame_.snapped(area);
    const ShapeStyle style = {.fill = look.colour < 0 ? colours_.base : frame_.theme.series_fill(look.colour),
                              .line = look.colour < 0 ? colours_.muted : frame_.theme.series(look.colour),
                              .dashed = look.dashed};
    if (look.shape == Shape::Pile) {
      for (const double shift : {0.6 * bevel, 0.3 * bevel}) {
        frame_.shape(outline_of(look.shape, frame_.snapped(area.translated(shift, -shift)), bevel), style);
      }
    }
    QPainterPath outline = outline_of(look.shape, box, bevel);
    frame_.shape(outline, style);
    if (look.shape == Shape::Cylinder) {
      QPainterPath rim({box.left() + bevel / 2, box.top()});
      rim.arcTo({box.left(), box.top(), bevel, box.height()}, 90, -180);
      frame_.shape(rim, {.line = style.line});
    }
    return outline;
  }

  void draw_node(size_t index) {
    const GraphNode& node = graph_.nodes[index];
    const GraphScene::Node& placed = scene_.nodes[index];
    const QRectF box = to_frame_.mapRect(placed.box);
    if (!box.intersects(frame_.clip())) return;
    const QPainterPath outline = draw_look(node.look, box, 7 * scale_);
    const auto area_of = [&](size_t row) {
      return node.rows.size() == 1 ? box : to_frame_.mapRect(placed.rows[row].area.adjusted(3, 0, -3, 0));
    };
    // Rows that are lit alike share one outline.
    const auto state_of = [&](size_t row) { return frame_.highlight_of(node.rows[row].origins); };
    for (size_t first = 0, end = 0; first < node.rows.size(); first = end) {
      for (end = first + 1; end < node.rows.size() && state_of(end) == state_of(first);) ++end;
      if (end - first == node.rows.size()) {
        frame_.highlight(outline, node.rows[first].origins);
      } else {
        frame_.highlight(area_of(first).united(area_of(end - 1)), node.rows[first].origins);
      }
    }
    for (size_t row = 0; row < node.rows.size(); ++row) {
      draw_row(node.rows[row], placed.rows[row], area_of(row), node.unfolds_to);
    }
  }

  void draw_row(const GraphRow& row, const GraphScene::Row& placed, const QRectF& area, int unfolds_to,
                QColor quiet = {}) {
    const auto write = [&](const QRectF& where, const std::string& words, const QColor& colour, bool quiet) {
      frame_.scaled_text(to_frame_.mapRect(where), words, {colour, face_of(row, quiet)}, scale_);
    };
    if (!quiet.isValid()) quiet = mix(colours_.muted, colours_.text, 0.25);
    write(placed.text, row.text, row.ink == GraphRow::Ink::Gpu ? colours_.gpu : colours_.text, false);
    write(placed.note, row.note, quiet, true);
    write(placed.caption, row.caption, quiet, true);
    Hotspot hotspot{area, [&row](QPointF) { return row.tooltip; }};
    if (unfolds_to >= 0) {
      hotspot.click = [unfold = picture_.unfold, unfolds_to](QPointF) { unfold(unfolds_to); };
    } else {
      hotspot.subject = {row.origins};
    }
    frame_.hotspot(std::move(hotspot));
  }

  void draw_legend(const QRectF& area) {
    std::vector<Frame::LegendEntry> entries;
    for (const GraphNode& node : graph_.nodes) {
      if (std::ranges::count(entries, node.look.meaning, &Frame::LegendEntry::text) > 0) continue;
      entries.push_back({[this, &node](const QRectF& box) { draw_look(node.look, box.adjusted(-2, 1, 1, -1), 3.5); },
                         std::string(node.look.meaning)});
    }
    if (std::ranges::any_of(graph_.edges, &GraphEdge::both_ways)) {
      entries.push_back({[this](const QRectF& box) { frame_.text(box.adjusted(-3, 0, 3, 0), "↔", {colours_.muted}); },
                         "read and written"});
    }
    std::map<ArrowLook::Line, ArrowLook> arrows;
    for (const GraphEdge& edge : graph_.edges) {
      if (!edge.look.meaning.empty()) arrows.emplace(edge.look.line, edge.look);
    }
    for (const auto& [line, look] : arrows) entries.push_back(legend_entry(frame_, look));
    frame_.legend(area, entries);
  }

  Frame& frame_;
  const Colours& colours_;
  const GraphPicture& picture_;
  const GraphScene& scene_;
  const Graph& graph_;
  QTransform to_frame_;
  double scale_ = 1;
};

}  // namespace

QTransform GraphCamera::aim(Frame& frame, const QRectF& area, QSizeF scene) {
  automatic_ &= viewport_.zoom().width() == zoom_;
  const double chosen = viewport_.zoomed() ? fit_ * viewport_.zoom().width() : 0;
  fit_ = std::max(1e-3, std::min({1.0, area.width() / scene.width(), area.height() / scene.height()}));
  zoom_ = std::max(1.0, (automatic_ ? fit_ < least_legible_scale ? partial_scale : 0 : chosen) / fit_);
  viewport_.set_zoom(zoom_);
  const ZoomablePane pane = {&viewport_, {area, scene * fit_, QSizeF(1, 1) * (largest_scale / fit_)}};
  const auto transform = [&](const QRectF& whole) {
    const double scale = whole.width() / scene.width();
    return QTransform(scale, 0, 0, scale, std::round(whole.left()), std::round(whole.top()));
  };
  const std::optional<QRectF> wanted = std::exchange(wanted_, std::nullopt);
  if (wanted && !area.adjusted(-2, -2, 2, 2).contains(transform(viewport_.place(pane.pane)).mapRect(*wanted))) {
    viewport_.centre_on({wanted->center().x() / scene.width(), wanted->center().y() / scene.height()});
  }
  return transform(frame.zoomable(pane));
}

Face face_of(const GraphRow& row, bool quiet) {
  return quiet ? Face::Small : row.ink == GraphRow::Ink::Name ? Face::Strong : Face::Plain;
}

void draw_graph(Frame& frame, const GraphPicture& picture, GraphCamera& camera) {
  GraphPainter(frame, picture).draw(camera);
}

}  // namespace stepwell
