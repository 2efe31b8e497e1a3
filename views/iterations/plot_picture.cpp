#include "views/iterations/plot_picture.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "views/canvas/arrows.h"
#include "views/iterations/iterations_text_model.h"

namespace stepwell {
namespace {

constexpr double label_height = 13;

QSizeF label_size(const Frame& frame, const Iterations& iterations) {
  const Iterations::Mark& longest =
      *std::ranges::max_element(iterations.marks, {}, [](const Iterations::Mark& mark) { return mark.label.size(); });
  return {std::max(18.0, frame.width_of(longest.label) + 6), label_height};
}

class PlotPainter {
 public:
  PlotPainter(Frame& frame, const Iterations& iterations, const PlacedPlot& placed, int pointed)
      : frame_(frame),
        colours_(frame.colours),
        model_(iterations),
        placed_(placed),
        plot_(placed.plot),
        pointed_(pointed),
        has_labels_(has_room_for_labels(frame, iterations, placed)) {
    const double cell = std::min(placed.columns.size, placed.rows.size);
    const double diameter = std::clamp(0.42 * cell, 1.5, 13.0);
    mark_size_ = has_labels_ ? label_size(frame, iterations) + QSizeF(1, 1) * std::clamp((cell - 26) / 4, 0.0, 7.0)
                             : QSizeF(diameter, diameter);
  }

  void draw() {
    draw_ticks();
    draw_brackets();
    const Frame::Clip clip(frame_, placed_.used);
    draw_patches();
    if (has_room_for_arrows(placed_)) draw_arrows_of_all();
    for (int point = 0; point < std::ssize(plot_.cells); ++point) draw_point(point);
  }

 private:
  [[nodiscard]] QPointF centre_of(int point) const {
    return {placed_.columns.edge(static_cast<double>(plot_.cells[point][0]) + 0.5),
            placed_.rows.edge(static_cast<double>(plot_.cells[point][1]) + 0.5)};
  }

  [[nodiscard]] static QRectF around(QPointF centre, QSizeF size) {
    return {centre - QPointF(size.width(), size.height()) / 2, size};
  }

  void draw_ticks() {
    const QRectF& used = placed_.used;
    for (int side = 0; side < 2; ++side) {
      const Plot::Axis& axis = plot_.axes[side];
      if (axis.name.empty()) continue;
      const Cells& cells = side == 0 ? placed_.columns : placed_.rows;
      const double width = std::max(frame_.width_of(std::to_string(axis.first)),
                                    frame_.width_of(std::to_string(axis.first + axis.count)));
      const int64_t step = cells.step_for(side == 0 ? width + 6 : 13);
      const double start = side == 0 ? used.left() : used.top();
      const double end = side == 0 ? used.right() : used.bottom();
      int64_t cell = cells.at(start);
      for (cell += ((-axis.first - cell) % step + step) % step; cell <= cells.at(end); cell += step) {
        const double middle = cells.edge(static_cast<double>(cell) + 0.5);
        if (middle < start || middle > end) continue;
        const std::string number = std::to_string(axis.first + cell);
        if (side == 0)
          frame_.text(around({middle, used.top() - 8}, {width + 8, 14}), number,
                      {colours_.muted, Face::Small, Qt::AlignHCenter});
        if (side == 1)
          frame_.text({used.left() - width - 9, middle - 7, width + 4, 14}, number,
                      {colours_.muted, Face::Small, Qt::AlignRight});
      }
    }
  }

  void draw_brackets() {
    const QRectF& used = placed_.used;
    for (int side = 0; side < 2; ++side) {
      const Plot::Axis& axis = plot_.axes[side];
      const Cells& cells = side == 0 ? placed_.columns : placed_.rows;
      for (const Plot::Bracket& bracket : axis.brackets) {
        const double start =
            std::max(cells.edge(static_cast<double>(bracket.first)) + 2, side == 0 ? used.left() : used.top());
        const double end =
            std::min(cells.edge(static_cast<double>(bracket.last) + 1) - 2, side == 0 ? used.right() : used.bottom());
        if (end <= start) continue;
        const std::string whole = fmt::format("block.{} {}", axis_names[axis.block_axis], bracket.block);
        const std::string words = frame_.width_of(whole) <= end - start ? whole : std::to_string(bracket.block);
        const QRectF area = side == 0 ? QRectF(start, used.bottom() + 3, end - start, 14)
                                      : QRectF(used.right() + 5, start, 13, end - start);
        if (side == 0) {
          frame_.horizontal(start, end, used.bottom() + 2, colours_.gpu);
          frame_.text(area, words, {colours_.gpu, Face::Small, Qt::AlignHCenter});
        } else {
          frame_.vertical(used.right() + 3, start, end, colours_.gpu);
          frame_.upright_text(area, words, colours_.gpu);
        }
        frame_.explain(area,
                       fmt::format("These points have block.{} = {}", axis_names[axis.block_axis], bracket.block));
      }
    }
  }

  void draw_patches() {
    const QTransform to_frame(placed_.columns.size, 0, 0, placed_.rows.size, placed_.columns.edge(0.5),
                              placed_.rows.edge(0.5));
    for (size_t tile = 0; tile < plot_.patches.size(); ++tile) {
      QPolygonF patch = to_frame.map(plot_.patches[tile]);
      if (!patch.boundingRect().intersects(placed_.used)) continue;
      if (!placed_.used.contains(patch.boundingRect())) patch = patch.intersected(placed_.used);
      QPainterPath path;
      path.addPolygon(patch);
      frame_.shape(path, {patch_colour(frame_, model_.tile_colours[tile])});
    }
  }

  /// Where the line from a mark's centre towards a target leaves the mark.
  [[nodiscard]] QPointF rim(QPointF centre, QPointF target) const {
    const QPointF way = target - centre;
    const double x = std::abs(way.x()) / (mark_size_.width() / 2 + 1);
    const double y = std::abs(way.y()) / (mark_size_.height() / 2 + 1);
    return centre + way / std::max(1.0, std::cbrt(x * x * x + y * y * y));
  }

  /// Straight, unless other cells lie on its way: then it bows around them.
  void add_arrow(const IterationSlice::Arrow& arrow, QPainterPath& lines, QPainterPath& heads) const {
    const QPointF from = centre_of(arrow.from);
    const QPointF to = centre_of(arrow.to);
    if (!QRectF(from, to).normalized().adjusted(-30, -30, 30, 30).intersects(placed_.used)) return;
    const int64_t cells = std::gcd(plot_.cells[arrow.to][0] - plot_.cells[arrow.from][0],
                                   plot_.cells[arrow.to][1] - plot_.cells[arrow.from][1]);
    const QPointF along = (to - from) / QLineF(from, to).length();
    const QPointF aside(along.y() * placed_.columns.size, -along.x() * placed_.rows.size);
    const QPointF bend =
        (from + to) / 2 + aside * (cells > 1 ? std::min(1.1, 0.6 + 0.08 * static_cast<double>(cells)) : 0);
    const QPointF start = rim(from, bend);
    const QPointF tip = rim(to, bend);
    const double head = std::min({6.0, 0.55 * QLineF(start, tip).length(), 0.3 * placed_.rows.size});
    const QPointF base = tip + (bend - to) / QLineF(bend, to).length() * head;
    // In pieces, because a shape is not cut at the clip.
    const bool is_inside = placed_.used.contains(start) && placed_.used.contains(tip);
    const int pieces = cells == 1 && is_inside ? 1 : 16;
    bool is_drawing = false;
    for (int piece = 0; piece <= pieces; ++piece) {
      const double t = static_cast<double>(piece) / pieces;
      const QPointF point =
          (1 - t) * (1 - t) * start + 2 * t * (1 - t) * (cells > 1 ? bend : (start + base) / 2) + t * t * base;
      const bool is_visible = placed_.used.adjusted(-4, -4, 4, 4).contains(point);
      if (is_visible) is_drawing ? lines.lineTo(point) : lines.moveTo(point);
      is_drawing = is_visible;
    }
    if (placed_.used.contains(tip)) add_arrow_head(heads, base, tip);
  }

  void draw_arrows_of_all() {
    for (const bool lit : {false, true}) {
      for (const int index : model_.drawn_arrows) {
        const IterationSlice::Arrow& arrow = model_.slice.arrows[index];
        if ((arrow.from == pointed_ || arrow.to == pointed_) != lit) continue;
        QPainterPath lines;
        QPainterPath heads;
        add_arrow(arrow, lines, heads);
        draw_arrows(frame_, lines, heads, look_of(arrow.kind), lit);
      }
    }
  }

  /// Those of the same thread as the one pointed at or, before there are threads, of the same step.
  [[nodiscard]] bool goes_with_pointed(int point) const {
    if (pointed_ < 0) return false;
    const IterationSlice::Point& own = model_.slice.points[point];
    const IterationSlice::Point& other = model_.slice.points[pointed_];
    return model_.has_threads() ? own.block == other.block && own.thread == other.thread : own.step == other.step;
  }

  void draw_point(int point) {
    const QPointF centre = centre_of(point);
    const QRectF box = around(centre, mark_size_);
    if (!placed_.used.adjusted(-1, -1, 1, 1).contains(box)) return;
    const Iterations::Mark& mark = model_.marks[point];
    if (point == pointed_) {
      QPainterPath halo;
      halo.addRoundedRect(box.adjusted(-3, -3, 3, 3), box.height() / 2 + 3, box.height() / 2 + 3);
      frame_.shape(halo, {colours_.pinned, colours_.pinned_edge, 2});
    }
    if (has_labels_) {
      draw_mark(frame_, box, mark, goes_with_pointed(point));
    } else {
      const QColor colour = mark.colour < 0 ? colours_.muted : frame_.theme.series(mark.colour);
      frame_.dot(centre, box.width() / 2, goes_with_pointed(point) ? colours_.text : colour);
    }
    frame_.hotspot({around(centre, {placed_.columns.size, placed_.rows.size}),
                    [&model = model_, point](QPointF) { return point_tooltip(model, point); },
                    Selection::of(model_.statement().origin)});
  }

  Frame& frame_;
  const Colours& colours_;
  const Iterations& model_;
  const PlacedPlot& placed_;
  const Plot& plot_;
  int pointed_;
  bool has_labels_;
  QSizeF mark_size_;
};

}  // namespace

int point_under_pointer(const Frame& frame, const PlacedPlot& placed) {
  if (!frame.pointer || !placed.used.contains(*frame.pointer)) return -1;
  const std::vector<Plot::Cell>& cells = placed.plot.cells;
  const auto found =
      std::ranges::find(cells, Plot::Cell{placed.columns.at(frame.pointer->x()), placed.rows.at(frame.pointer->y())});
  return found == cells.end() ? -1 : static_cast<int>(found - cells.begin());
}

void draw_plot(Frame& frame, const Iterations& iterations, const PlacedPlot& placed, int pointed) {
  PlotPainter(frame, iterations, placed, pointed).draw();
}

bool has_room_for_labels(const Frame& frame, const Iterations& iterations, const PlacedPlot& placed) {
  return placed.rows.size >= label_height + 7 && placed.columns.size >= label_size(frame, iterations).width() + 5;
}

bool has_room_for_arrows(const PlacedPlot& placed) {
  return placed.rows.size >= 9;
}

void draw_mark(Frame& frame, const QRectF& box, const Iterations::Mark& mark, bool stands_out) {
  const Colours& colours = frame.colours;
  const QColor line = mark.colour < 0 ? colours.faint : frame.theme.series(mark.colour);
  const QColor fill = mark.colour < 0 ? colours.base : frame.theme.series_fill(mark.colour);
  QPainterPath outline;
  outline.addRoundedRect(frame.snapped(box), box.height() / 2, box.height() / 2);
  frame.shape(outline, {fill, stands_out ? colours.text : line, stands_out ? 2.0 : 1.0});
  frame.text(box, mark.label, {colours.text, Face::Small, Qt::AlignHCenter});
}

QColor patch_colour(const Frame& frame, int series) {
  return mix(frame.colours.base, series < 0 ? frame.colours.muted : frame.theme.series(series),
             frame.theme.dark() ? 0.22 : 0.17);
}

}  // namespace stepwell
