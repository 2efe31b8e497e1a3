#include <algorithm>

#include "views/canvas/quantities.h"
#include "views/extents/extents_picture.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;

/// Tiles keep their shape, unless that would make the whole grid a hairline.
QSizeF fitted_size(const ExtentsModel& model, const QSizeF& room) {
  const auto extent = [&](int axis) {
    const bool known = model.axis(0).tile > 0 && model.axis(1).tile > 0;
    return static_cast<double>(model.grid()[axis]) * (known ? model.axis(axis).tile : model.block_shape()[axis]);
  };
  return QSizeF(extent(0), extent(1)).scaled(room, Qt::KeepAspectRatio).expandedTo(QSizeF(36, 36).boundedTo(room));
}

void draw_indices(Frame& frame, const QRectF& shown, const Cells& columns, const Cells& rows, double gutter) {
  const TextStyle style = {frame.colours.muted};
  const int64_t across = columns.step_for(frame.width_of(std::to_string(columns.count)) + 14);
  for (int64_t x = columns.at(shown.left()) / across * across; x <= columns.at(shown.right()); x += across) {
    const double middle = columns.edge(x + 0.5);
    if (middle < shown.left() || middle > shown.right()) continue;
    frame.text({middle - 40, shown.top() - 15, 80, 14}, std::to_string(x),
               {style.colour, style.face, Qt::AlignHCenter});
  }
  if (rows.count == 1) return;
  const int64_t down = rows.step_for(line);
  for (int64_t y = rows.at(shown.top()) / down * down; y <= rows.at(shown.bottom()); y += down) {
    const double middle = rows.edge(y + 0.5);
    if (middle < shown.top() || middle > shown.bottom()) continue;
    frame.text({shown.left() - gutter, middle - 7, gutter - 5, 14}, std::to_string(y),
               {style.colour, style.face, Qt::AlignRight});
  }
}

}  // namespace

void draw_grid(Frame& frame, QRectF area, const ExtentsModel& model, Viewport& viewport,
               const std::function<void(const Index3&)>& choose) {
  const Colours& colours = frame.colours;
  const Index3 grid = model.grid();
  const Index3 chosen = model.block();
  const QColor whole_fill = mix(colours.base, colours.accent, 0.13);
  const QColor partial_fill = mix(colours.base, frame.theme.series(1), 0.5);
  const QColor border = mix(colours.base, colours.accent, 0.45);

  QRectF title = take_top(area, line + 2);
  frame.flow(title, model.grid_title(), {colours.text, Face::Strong});
  if (const std::string total = with_commas(volume(grid)) + " in all";
      volume(grid) != grid[0] && frame.width_of(total, Face::Plain) <= title.width()) {
    frame.text(title, total, {colours.muted, Face::Plain});
  }
  std::vector<Frame::LegendEntry> legend = {{[&](const QRectF& box) {
                                               frame.fill(box, mix(colours.base, colours.accent, 0.55));
                                               frame.outline(box, colours.text, 2);
                                             },
                                             "chosen"}};
  if (model.partial_count() > 0) {
    legend.push_back({[&](const QRectF& box) { frame.fill(box, partial_fill); },
                      grouped_count(model.partial_count(), "partial tile")});
    legend.push_back({[&](const QRectF& box) { frame.hatch(box, frame.theme.series(1)); }, "past the edge"});
  }
  frame.legend(take_bottom(area, line), legend);

  const double gutter = grid[1] > 1 ? frame.width_of(std::to_string(grid[1] - 1)) + 7 : 0;
  area.adjust(gutter, 15, 0, -4);
  const QSizeF fitted = fitted_size(model, area.size());
  const double most = std::max(48 * grid[0] / fitted.width(), 48 * grid[1] / fitted.height());
  const QRectF whole = frame.zoomable({&viewport, {area, fitted, {most, grid[1] > 1 ? most : 1}}});
  const QRectF shown = whole.intersected(area);
  const Cells columns = {whole.left(), whole.width() / grid[0], grid[0]};
  const Cells rows = {whole.top(), whole.height() / grid[1], grid[1]};
  draw_indices(frame, shown, columns, rows, gutter);

  const Frame::Clip clip(frame, area.adjusted(-2, -2, 2, 2));
  const bool layer_is_partial = chosen[2] == grid[2] - 1 && model.axis(2).last_fill < 1;
  frame.fill(whole, layer_is_partial ? partial_fill : whole_fill);
  // However small the blocks are, a partial edge can be seen.
  const double last_width = std::max(columns.size, 5.0);
  const double last_height = std::max(rows.size, 5.0);
  QRectF rest = whole;
  if (model.axis(0).last_fill < 1) frame.fill(take_right(rest, last_width), partial_fill);
  if (model.axis(1).last_fill < 1) frame.fill(take_bottom(rest, last_height), partial_fill);
  rest = whole;
  for (const QRectF& beyond : {take_right(rest, last_width * (1 - model.axis(0).last_fill)),
                               take_bottom(rest, last_height * (1 - model.axis(1).last_fill))}) {
    if (std::min(beyond.width(), beyond.height()) < 3) continue;
    frame.fill(beyond, colours.base);
    frame.hatch(beyond, frame.theme.series(1));
  }

  // Where blocks are too small to tell apart, only every tenth or hundredth border is drawn.
  const int64_t across = columns.step_for(2.5) == 1 ? 1 : columns.step_for(12);
  const int64_t down = rows.step_for(2.5) == 1 ? 1 : rows.step_for(12);
  const QColor inner = std::min(columns.size, rows.size) < 8 ? mix(whole_fill, border, 0.5) : border;
  for (int64_t x = columns.at(shown.left()) / across * across + across; x <= columns.at(shown.right()); x += across) {
    frame.vertical(columns.edge(x), whole.top(), whole.bottom(), inner);
  }
  for (int64_t y = rows.at(shown.top()) / down * down + down; y <= rows.at(shown.bottom()); y += down) {
    frame.horizontal(whole.left(), whole.right(), rows.edge(y), inner);
  }
  frame.outline(whole, border);

  const auto block_at = [columns, rows, layer = chosen[2]](QPointF point) {
    return Index3{columns.at(point.x()), rows.at(point.y()), layer};
  };
  const auto box_of = [&](const Index3& block) {
    const QSizeF size = QSizeF(columns.size, rows.size).expandedTo({4, 4});
    return QRectF(
        QPointF(columns.edge(block[0] + 0.5) - size.width() / 2, rows.edge(block[1] + 0.5) - size.height() / 2), size);
  };
  if (frame.pointer && shown.contains(*frame.pointer)) frame.outline(box_of(block_at(*frame.pointer)), colours.text);
  QColor tint = colours.accent;
  tint.setAlpha(110);
  if (!model.partial(chosen)) frame.fill(box_of(chosen), tint);
  frame.outline(box_of(chosen).adjusted(-1, -1, 1, 1), colours.text, 2);
  frame.hotspot({shown,
                 [&model, block_at](QPointF point) { return model.describe_block(block_at(point)); },
                 {},
                 [choose, block_at](QPointF point) { choose(block_at(point)); }});
}

}  // namespace stepwell
