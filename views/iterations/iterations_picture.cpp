#include "views/iterations/iterations_picture.h"

#include <algorithm>
#include <set>

#include "views/canvas/arrows.h"
#include "views/iterations/iterations_text_model.h"
#include "views/iterations/plot_picture.h"

namespace stepwell {
namespace {

constexpr double title_height = 20;
constexpr double ticks_height = 15;
constexpr double bracket_room = 17;
constexpr double plot_gap = 14;
constexpr double widest_notes = 290;
constexpr double line_height = 16;
/// A cell with room for a label and an arrow, and the largest that still looks like a grid.
constexpr QSizeF legible_cell = {36, 25};
constexpr QSizeF largest_cell = {64, 44};
constexpr double most_stretch = 1.8;

class IterationsPainter {
 public:
  IterationsPainter(Frame& frame, const Iterations& iterations)
      : frame_(frame), colours_(frame.colours), model_(iterations) {}

  void draw(Viewport& viewport) {
    QRectF area = frame_.bounds.adjusted(12, 3, -12, -1);
    const QRectF notes = take_right(area, std::min(widest_notes, 0.3 * area.width()));
    const double divider = take_right(area, 24).center().x();
    const QRectF titles = take_top(area, title_height);
    const std::vector<PlacedPlot> plots = place_plots(area, viewport);
    int pointed = -1;
    for (const PlacedPlot& plot : plots) pointed = std::max(pointed, point_under_pointer(frame_, plot));
    for (const PlacedPlot& plot : plots) draw_plot(frame_, model_, plot, pointed);

    QRectF rest = titles;
    const double second = plots[0].pane.right() + plot_gap;
    draw_title(take_left(rest, plots.size() > 1 ? second - titles.left() - 6 : rest.width()), plots[0].plot,
               "As written");
    if (plots.size() > 1) draw_title(rest.adjusted(6, 0, 0, 0), plots[1].plot, "As scheduled");
    if (plots.size() == 1) draw_promise(QRectF(QPointF(second, area.top()), area.bottomRight()));
    frame_.vertical(divider, notes.top() + 2, notes.bottom() - 4, colours_.grid);
    draw_notes(notes, plots[0]);
  }

 private:
  [[nodiscard]] double ticks_width(const Plot& plot) const {
    const Plot::Axis& rows = plot.axes[1];
    return 8 + std::max(frame_.width_of(std::to_string(rows.first)),
                        frame_.width_of(std::to_string(rows.first + rows.count - 1)));
  }

  /// Side by side. Room for brackets and for the second plot is always kept, so that a step moves nothing.
  std::vector<PlacedPlot> place_plots(QRectF area, Viewport& viewport) {
    const Plot& written = model_.plots.front();
    const Plot& scheduled = model_.plots.back();
    take_top(area, ticks_height);
    take_bottom(area, bracket_room);
    const double room = area.width() - ticks_width(written) - ticks_width(scheduled) - plot_gap - bracket_room;
    const double height =
        std::min(largest_cell.height(),
                 area.height() / static_cast<double>(std::max(written.axes[1].count, scheduled.axes[1].count)));
    const double widest = std::min(largest_cell.width(), most_stretch * height);
    const auto columns = static_cast<double>(written.axes[0].count);
    const double first_width = std::min(
        widest * columns, room * std::max(1.0 / 3, columns / (columns + static_cast<double>(scheduled.axes[0].count))));
    std::vector<PlacedPlot> placed;
    for (const Plot& plot : model_.plots) {
      const auto across = static_cast<double>(plot.axes[0].count);
      const auto down = static_cast<double>(plot.axes[1].count);
      // The written plot keeps room for its title, and the panes have room to zoom into.
      const double share = std::max(first_width, room / 3);
      take_left(area, ticks_width(plot));
      const QRectF pane = take_left(area, placed.empty() ? share : room - share);
      take_left(area, plot_gap);
      const double width = std::min(widest, pane.width() / across);
      const QSizeF fitted(width * across, std::min(height, std::max(width, legible_cell.height())) * down);
      const QSizeF zoomed = fitted * viewport.zoom().width();
      const QRectF used(pane.topLeft(), zoomed.boundedTo(pane.size()));
      const double most = std::max(3.0, 2 * largest_cell.height() / std::max(1e-3, height));
      const QRectF whole = frame_.zoomable({&viewport, {used, fitted, {most, most}}});
      placed.push_back({plot,
                        pane,
                        used,
                        {whole.left(), whole.width() / across, plot.axes[0].count},
                        {whole.top(), whole.height() / down, plot.axes[1].count}});
    }
    return placed;
  }

  void draw_title(QRectF area, const Plot& plot, const std::string& title) {
    const bool is_written = &plot == model_.plots.data();
    std::string tooltip = title;
    const QRectF whole = area;
    frame_.flow(area, title, {colours_.text, Face::Strong}, 12);
    for (const int side : {1, 0}) {
      const Plot::Axis& axis = plot.axes[side];
      if (axis.name.empty()) continue;
      const std::string loop = axis.name + (axis.value.empty() ? "" : " = " + axis.value);
      const bool is_mapped = axis.role.starts_with("on thread");
      frame_.flow(area, (side == 0 ? "→ " : "↓ ") + loop, {colours_.text}, axis.role.empty() ? 12 : 5);
      frame_.flow(area, axis.role, {is_mapped ? colours_.gpu : colours_.muted}, 12);
      tooltip +=
          fmt::format("\n{}: {}{}", side == 0 ? "Across" : "Down", loop, axis.role.empty() ? "" : ", " + axis.role);
    }
    if (is_written) frame_.flow(area, held_loops_text(model_), {colours_.muted});
    frame_.explain(whole, tooltip);
  }

  void draw_promise(const QRectF& area) {
    frame_.paragraph(area.adjusted(12, 0, -12, -12),
                     "From the schedule pass on, the same points\nstand here in their new order.",
                     {colours_.muted, Face::Small, Qt::AlignCenter});
  }

  void draw_notes(QRectF area, const PlacedPlot& plot) {
    const Frame::Clip clip(frame_, area.adjusted(-8, 0, 0, 0));
    const Explanation explanation = explain(model_);
    frame_.text(take_top(area, title_height), explanation.heading, {colours_.text, Face::Strong});
    frame_.paragraph(take_top(area, frame_.paragraph_height(area.width(), explanation.detail) + 6), explanation.detail,
                     {colours_.text});
    for (const Frame::LegendEntry& entry : legend(plot)) {
      if (area.height() >= line_height) frame_.legend(take_top(area, line_height).adjusted(5, 0, 0, 0), {entry});
    }
    take_top(area, 5);
    const auto add_line = [&](const std::string& words, const std::string& tooltip) {
      if (words.empty()) return;
      const QRectF line = take_top(area, line_height);
      frame_.text(line, words, {colours_.muted});
      frame_.explain(line, tooltip);
    };
    const Explanation unseen = unseen_text(model_);
    add_line(unseen.heading, unseen.detail);
    add_line(model_.slice.is_cut ? "The loops go on beyond these points" : "",
             "A part of the plane\nThe bar above chooses where it starts, and how many points are shown.");
  }

  std::vector<Frame::LegendEntry> legend(const PlacedPlot& plot) {
    const Iterations::Mark mark = {"n", model_.marks[0].colour};
    std::vector<Frame::LegendEntry> entries = {
        {[this, mark](const QRectF& box) { draw_mark(frame_, box.adjusted(-4, 0, 0, 1), mark, false); },
         model_.label_meaning + (has_room_for_labels(frame_, model_, plot) ? "" : " (zoom in to read)")}};
    if (model_.has_tiles()) {
      entries.push_back({[this](const QRectF& box) {
                           frame_.fill(box.adjusted(-4, 0, 0, 0), patch_colour(frame_, model_.tile_colours[0]));
                         },
                         model_.has_threads() ? "tile, in its block's colour" : "tile"});
    }
    std::set<DependenceKind> kinds;
    for (const int arrow : model_.drawn_arrows) kinds.insert(model_.slice.arrows[arrow].kind);
    for (const DependenceKind kind : kinds) {
      entries.push_back(legend_entry(frame_, look_of(kind)));
      if (!has_room_for_arrows(plot)) entries.back().text += " (zoom in to see)";
    }
    return entries;
  }

  Frame& frame_;
  const Colours& colours_;
  const Iterations& model_;
};

}  // namespace

int side_that_fits(QSize canvas) {
  const double rows = (canvas.height() - title_height - ticks_height - bracket_room - 4) / legible_cell.height();
  // A skewed plot is twice as wide as the written one.
  const double columns = (canvas.width() - widest_notes - 130) / (3 * legible_cell.width());
  return std::clamp(static_cast<int>(std::min(rows, columns)), 4, 16);
}

void draw_iterations(Frame& frame, const Iterations& iterations, Viewport& viewport) {
  if (!iterations.plots.empty()) return IterationsPainter(frame, iterations).draw(viewport);
  const Explanation why = explain(iterations);
  QRectF area = frame.bounds.adjusted(24, frame.bounds.height() / 2 - 24, -24, 0);
  frame.text(take_top(area, 22), why.heading, {frame.colours.text, Face::Strong, Qt::AlignHCenter});
  frame.text(take_top(area, 22), why.detail, {frame.colours.muted, Face::Plain, Qt::AlignHCenter});
}

}  // namespace stepwell
