#include "views/tune/heat_map_picture.h"

#include <algorithm>
#include <cmath>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;

std::string figure_of(const Sweep& sweep, const SweepPoint& point) {
  return !point.is_legal() ? "illegal" : sweep.is_measured ? format_time(point.cost) : sweep.against_best(point);
}

std::string describe(const Sweep& sweep, const SweepPoint& point) {
  if (!point.is_legal()) return fmt::format("{}\nIllegal: {}", sweep.describe(point), point.why_not);
  return fmt::format("{}\n{}: {}", sweep.describe(point), sweep.is_measured ? format_time(point.cost) : "Estimate",
                     sweep.against_best(point));
}

}  // namespace

void draw_heat_map(Frame& frame, const Sweep& sweep, const HeatMap& map, int chosen, Viewport& viewport,
                   const std::function<void(int)>& choose) {
  const Colours& colours = frame.colours;
  QRectF area = frame.bounds.adjusted(12, 4, -12, -6);
  QRectF title = take_top(area, line + 2);
  frame.flow(title, sweep.is_measured ? "Measured on " + sweep.device : "Estimate", {colours.text, Face::Strong});
  frame.text(title,
             std::string(sweep.is_measured ? "darker is slower" : "from counters and occupancy, not times") +
                 (sweep.knobs.size() > 2 ? "; each cell is its best" : ""),
             {colours.muted, Face::Plain});
  double label_width = frame.width_of(map.down.name);
  for (const std::string& choice : map.down.choices)
    label_width = std::max(label_width, frame.width_of(choice, Face::Plain));
  QRectF labels = take_left(area, label_width + 10);
  const QRectF name = take_bottom(area, line - 2);
  const QRectF headings = take_bottom(area, line);
  const auto columns = std::ssize(map.across.choices);
  const auto rows = std::ssize(map.down.choices);
  const QSizeF fitted(std::min(area.width(), 110.0 * columns), std::min(area.height(), 48.0 * rows));
  area = {area.left(), area.bottom() - fitted.height(), fitted.width(), fitted.height()};
  const QRectF whole = frame.zoomable({&viewport, {area, fitted, {8, 8}}});
  const Cells across{whole.left(), whole.width() / columns, columns};
  const Cells down{whole.top(), whole.height() / rows, rows};
  frame.text({area.left(), name.top(), area.width(), name.height()}, map.across.name,
             {colours.muted, Face::Small, Qt::AlignCenter});
  frame.text({labels.left(), headings.top(), labels.width() - 8, line}, map.down.name,
             {colours.muted, Face::Small, Qt::AlignRight});
  for (int64_t column = across.at(area.left()); column <= across.at(area.right()); ++column) {
    const Frame::Clip clip(frame, {area.left(), headings.top(), area.width(), line});
    frame.text({across.edge(column), headings.top(), across.size, line}, map.across.choices[column],
               {colours.text, Face::Plain, Qt::AlignCenter});
  }
  for (int64_t row = down.at(area.top()); row <= down.at(area.bottom()); ++row) {
    const Frame::Clip clip(frame, {labels.left(), area.top(), area.right() - labels.left(), area.height()});
    frame.text({labels.left(), down.edge(row), labels.width() - 8, down.size}, map.down.choices[row],
               {colours.text, Face::Plain, Qt::AlignRight});
    const Frame::Clip inside(frame, area);
    for (int64_t column = across.at(area.left()); column <= across.at(area.right()); ++column) {
      const QRectF box(across.edge(column), down.edge(row), across.size - 2, down.size - 2);
      const int index = map.cells[row][column];
      if (index == HeatMap::untried) {
        frame.outline(box, colours.grid);
        continue;
      }
      const SweepPoint& point = sweep.points[index];
      // Against at least half as much again, so that small differences stay pale.
      const double level = point.is_legal() && map.least > 0
                               ? std::log(point.cost / map.least) / std::log(std::max(map.most / map.least, 1.5))
                               : 0;
      frame.fill(box, level > 0 ? heat_colour(colours, level) : colours.panel);
      if (!point.is_legal()) frame.hatch(box, colours.border);
      if (index == chosen) frame.outline(box, colours.accent, 2);
      frame.text(box, figure_of(sweep, point),
                 {point.is_legal() ? colours.text : colours.muted, &point == sweep.best() ? Face::Strong : Face::Plain,
                  Qt::AlignCenter});
      frame.hotspot({box,
                     [&sweep, &point](QPointF) { return describe(sweep, point); },
                     {},
                     [choose, index](QPointF) { choose(index); }});
    }
  }
}

}  // namespace stepwell
