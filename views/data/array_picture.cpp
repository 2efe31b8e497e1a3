#include "views/data/array_picture.h"

#include <algorithm>
#include <cmath>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
constexpr double gutter_width = 52;
constexpr int wrap_width = 4;
constexpr double largest_element = 72;

double table_column_width(Type type) {
  return type.is_float() ? 92 : type.bits > 16 ? 78 : 44;
}

std::optional<QPoint> position_at(QPointF point, const Plane& plane, const Cells& columns, const Cells& rows) {
  const QRectF all(columns.start, rows.start, columns.size * columns.count, rows.size * rows.count);
  if (!all.contains(point)) return std::nullopt;
  const int64_t x = columns.at(point.x());
  const int64_t y = rows.at(point.y());
  if (plane.item->extents.size() > 1) return QPoint(x, y);
  const int64_t index = y * columns.count + x;
  return index < plane.width ? std::optional(QPoint(index, 0)) : std::nullopt;
}

}  // namespace

QRectF space_of(const Plane& plane) {
  return QRectF(plane.item->begin(0), plane.item->begin(1), plane.width, plane.height);
}

ArrayPicture::ArrayPicture(Frame& frame, const QRectF& area, const Plane& plane, const QRectF& space,
                           Viewport& viewport)
    : frame_(frame),
      colours_(frame.colours),
      plane_(plane),
      area_(area),
      wrapped_(plane.look == Look::Table && plane.item->extents.size() == 1) {
  Viewport::Pane pane;
  QSizeF cells = space.size();
  QPointF inset = space_of(plane).topLeft() - space.topLeft();
  if (plane.look == Look::Table) {
    if (wrapped_) {
      cells = QSizeF(wrap_width, std::ceil(space.width() / wrap_width));
      inset = {};
    }
    area_.adjust(gutter_width, line, 0, 0);
    const QSizeF size(cells.width() * table_column_width(plane.item->type), cells.height() * line);
    pane = {{area_.topLeft(), area_.size().boundedTo(size)}, size, {1, 1}};
  } else if (plane.look == Look::Plot) {
    area_.adjust(gutter_width, 6, -4, -line);
    pane = {area_, area_.size(), {largest_element * cells.width() / area_.width(), 1}};
  } else {
    const QSizeF size = cells.scaled(area_.size(), Qt::KeepAspectRatio).boundedTo(cells * largest_element);
    const double most = largest_element * cells.width() / size.width();
    pane = {area_, size, {most, most}};
  }
  const QRectF whole = frame.zoomable({&viewport, pane});
  const QSizeF each(whole.width() / cells.width(), whole.height() / cells.height());
  columns_ = {whole.left() + inset.x() * each.width(), each.width(), wrapped_ ? wrap_width : plane.width};
  rows_ = {whole.top() + inset.y() * each.height(), each.height(),
           wrapped_ ? (plane.width + wrap_width - 1) / wrap_width : plane.height};
}

std::optional<QPoint> ArrayPicture::element_at(QPointF point) const {
  const std::optional<QPoint> position =
      area_.contains(point) ? position_at(point, plane_, columns_, rows_) : std::nullopt;
  return position ? std::optional(*position + space_of(plane_).topLeft().toPoint()) : std::nullopt;
}

bool ArrayPicture::holds(QPoint element) const {
  return space_of(plane_).contains(QPointF(element) + QPointF(0.5, 0.5));
}

QRectF ArrayPicture::cell(int64_t x, int64_t y) const {
  return {columns_.edge(wrapped_ ? x % wrap_width : x), rows_.edge(wrapped_ ? x / wrap_width : y), columns_.size,
          rows_.size};
}

double ArrayPicture::value(int64_t x, int64_t y, int channel) const {
  return plane_.item->array->at(plane_.offset(x, y, channel)).real();
}

void ArrayPicture::for_each_visible_cell(FunctionRef<void(int64_t x, int64_t y)> action) const {
  for (int64_t row = rows_.at(area_.top()); row <= rows_.at(area_.bottom()); ++row) {
    for (int64_t column = columns_.at(area_.left()); column <= columns_.at(area_.right()); ++column) {
      const int64_t x = wrapped_ ? row * wrap_width + column : column;
      if (x < plane_.width) action(x, wrapped_ ? 0 : row);
    }
  }
}

void ArrayPicture::draw(RasterCache& cache, std::optional<QPoint> pointed, const ElementClick& click) {
  if (pointed)
    pointed = holds(*pointed) ? std::optional(*pointed - space_of(plane_).topLeft().toPoint()) : std::nullopt;
  if (plane_.look == Look::Plot) {
    draw_plot(pointed);
  } else if (plane_.look == Look::Table) {
    draw_table();
  } else {
    draw_image(cache);
  }
  const Frame::Clip clip(frame_, area_);
  if (pointed && plane_.look != Look::Plot) {
    // Dark within light, so that it shows on any picture.
    QRectF box = cell(pointed->x(), pointed->y());
    const QSizeF grow = (QSizeF(7, 7) - box.size()).expandedTo({0, 0}) / 2;
    box.adjust(-grow.width(), -grow.height(), grow.width(), grow.height());
    frame_.outline(box.adjusted(-1, -1, 1, 1), colours_.base, 3);
    frame_.outline(box, colours_.text);
  }
  frame_.hotspot({area_,
                  [plane = plane_, columns = columns_, rows = rows_](QPointF point) -> std::string {
                    const std::optional<QPoint> at = position_at(point, plane, columns, rows);
                    if (!at) return {};
                    std::string text = plane.element_name(at->x(), at->y()) + "\n" +
                                       plane.values_at(*plane.item->array, at->x(), at->y());
                    if (!plane.wrong_at(at->x(), at->y())) return text;
                    return text + "\nThe reference has " +
                           plane.values_at(*plane.item->difference->right, at->x(), at->y());
                  },
                  {},
                  [plane = plane_, columns = columns_, rows = rows_, click](QPointF point) {
                    const std::optional<QPoint> at = position_at(point, plane, columns, rows);
                    if (at) click(*plane.item, plane.offset(at->x(), at->y()));
                  }});
}

void ArrayPicture::draw_image(RasterCache& cache) {
  const QRectF whole = cell(0, 0).united(cell(plane_.width - 1, plane_.height - 1));
  QRectF shown = whole.intersected(area_);
  if (shown.isEmpty()) return;
  const QRectF window((shown.left() - columns_.start) / columns_.size, (shown.top() - rows_.start) / rows_.size,
                      shown.width() / columns_.size, shown.height() / rows_.size);
  shown.setSize(shown.size().expandedTo({2, 2}));
  const QSize pixels = (shown.size() * frame_.pixel_ratio()).toSize();
  const bool has_wrong = plane_.item->difference && plane_.item->difference->count > 0;
  if (cache.plane != plane_ || cache.window != window || cache.values.size() != pixels) {
    cache = {plane_, window, rasterise(plane_, window, pixels)};
    // Marks are three pixels wide, so that one wrong element of a photograph can be found.
    const QSize marks = columns_.size >= 3 ? pixels : (shown.size() / 3).toSize().expandedTo({1, 1});
    if (has_wrong) cache.difference = rasterise_difference(plane_, window, marks, 0xffe5281a);
  }
  const Frame::Clip clip(frame_, area_);
  frame_.image(shown, cache.values);
  const bool shows_values = columns_.size >= (plane_.channels > 1 ? 13 * plane_.channels + 4 : 40);
  if (shows_values) {
    draw_values_on_image();
  } else if (has_wrong) {
    // The right values fade, so the wrong ones differ in more than colour.
    frame_.fill(shown, QColor(colours_.base.red(), colours_.base.green(), colours_.base.blue(), 170));
    frame_.image(shown, cache.difference);
  }
  frame_.outline(whole, colours_.border);
}

void ArrayPicture::draw_values_on_image() {
  for_each_visible_cell([&](int64_t x, int64_t y) {
    const QRectF box = cell(x, y);
    const QColor ink = qGray(plane_.colour_at(x, y)) > 125 ? Qt::black : Qt::white;
    frame_.outline(box.adjusted(0, 0, 1, 1), QColor(ink.red(), ink.green(), ink.blue(), 26));
    if (plane_.wrong_at(x, y)) {
      frame_.outline(box, colours_.base, 3);
      frame_.outline(box, colours_.error, 2);
    }
    if (box.left() < area_.left() - 1 || box.right() > area_.right() + 1) return;
    for (int channel = 0; channel < plane_.channels; ++channel) {
      const double middle = box.center().y() + 13 * (channel - (plane_.channels - 1) / 2.0);
      frame_.text({box.left(), middle - 6, box.width(), 12},
                  brief_value(value(x, y, channel), plane_.item->type, box.width() < 60 ? 3 : 5),
                  {ink, Face::Small, Qt::AlignHCenter});
    }
  });
}

void ArrayPicture::draw_table() {
  const TextStyle heading = {colours_.muted, Face::Small, Qt::AlignRight};
  const DataItem& item = *plane_.item;
  const auto fits = [&](const QRectF& box) { return box.left() > area_.left() - 6 && box.right() < area_.right() + 6; };
  for (int64_t column = columns_.at(area_.left()); column <= columns_.at(area_.right()) && !item.extents.empty();
       ++column) {
    const QRectF box(columns_.edge(column), area_.top() - line, columns_.size, line);
    if (!fits(box)) continue;
    frame_.text(box.adjusted(0, 0, -6, 0),
                wrapped_ ? fmt::format("+{}", column) : std::to_string(item.begin(0) + column), heading);
  }
  {
    const Frame::Clip clip(frame_, area_.adjusted(-gutter_width, 0, 0, 0));
    for (int64_t row = rows_.at(area_.top()); row <= rows_.at(area_.bottom()) && !item.extents.empty(); ++row) {
      frame_.text({area_.left() - gutter_width, rows_.edge(row), gutter_width - 6, line},
                  std::to_string(wrapped_ ? item.begin(0) + row * wrap_width : item.begin(1) + row), heading);
    }
  }
  const Frame::Clip clip(frame_, area_);
  for_each_visible_cell([&](int64_t x, int64_t y) {
    const QRectF box = cell(x, y);
    const bool wrong = plane_.wrong_at(x, y);
    frame_.outline(box.adjusted(0, 0, 1, 1), colours_.grid);
    if (wrong) frame_.outline(box.adjusted(1, 1, 0, 0), colours_.error);
    // Half a number would be read as another number.
    if (!fits(box)) return;
    std::string words = plane_.values_at(*item.array, x, y);
    if (frame_.width_of(words, Face::Strong) > box.width() - 8) words = brief_value(value(x, y), item.type);
    frame_.text(box.adjusted(0, 0, -6, 0), words,
                {wrong ? colours_.error : colours_.text, wrong ? Face::Strong : Face::Plain, Qt::AlignRight});
  });
}

double ArrayPicture::plot_y(double value) const {
  const double half_span = plane_.high / 2 - plane_.low / 2;
  return area_.bottom() - 3 - (area_.height() - 6) * (half_span > 0 ? (value / 2 - plane_.low / 2) / half_span : 0.5);
}

void ArrayPicture::draw_plot_axes() {
  const Type type = plane_.item->type;
  double middle = plane_.low / 2 + plane_.high / 2;
  if (!type.is_float()) middle = std::floor(middle);
  for (const double level : {plane_.low, middle, plane_.high}) {
    frame_.horizontal(area_.left(), area_.right(), plot_y(level), colours_.grid);
    frame_.text({area_.left() - gutter_width - 8, plot_y(level) - 7, gutter_width + 2, 14}, brief_value(level, type, 3),
                {colours_.muted, Face::Small, Qt::AlignRight});
  }
  const int64_t step = columns_.step_for(frame_.width_of(std::to_string(plane_.width)) + 28);
  for (int64_t x = columns_.at(area_.left()) / step * step; x <= columns_.at(area_.right()); x += step) {
    const double centre = columns_.edge(x + 0.5);
    if (centre < area_.left() || centre > area_.right() - 8) continue;
    frame_.vertical(centre, area_.bottom(), area_.bottom() + 3, colours_.border);
    frame_.text({centre - 40, area_.bottom() + 3, 80, line - 3}, std::to_string(plane_.item->begin(0) + x),
                {colours_.muted, Face::Small, Qt::AlignHCenter});
  }
}

void ArrayPicture::draw_plot(std::optional<QPoint> pointed) {
  if (area_.width() < 8) return;
  draw_plot_axes();
  const Frame::Clip clip(frame_, area_);
  const QColor ink = frame_.theme.series(0);
  const int64_t begin = columns_.at(area_.left() + columns_.size / 2);
  const int64_t end = columns_.at(area_.right() - columns_.size / 2) + 1;
  const int count = static_cast<int>(std::min<int64_t>(end - begin, area_.width()));
  if (count <= 0) return;
  const Envelope envelope = find_envelope(plane_, begin, end, count);
  const Cells strips = {columns_.edge(begin), columns_.size * (end - begin) / count, count};
  QPolygonF curve;
  for (int strip = 0; strip < count; ++strip) {
    const ValueRange& range = envelope.columns[strip];
    const double x = strips.edge(strip + 0.5);
    if (const ArrayDifference* difference = plane_.item->difference.get()) {
      const auto from = difference->wrong.begin() + begin + (end - begin) * strip / count;
      const auto to = difference->wrong.begin() + begin + (end - begin) * (strip + 1) / count;
      if (std::find(from, to, 1) != to) frame_.vertical(x, area_.bottom() - 8, area_.bottom(), colours_.error, 2);
    }
    if (range.not_finite > 0) frame_.vertical(x, area_.top(), area_.bottom(), QColor(not_finite_colour));
    if (range.low > range.high) {
      frame_.polyline(std::exchange(curve, {}), ink);
      continue;
    }
    if (count == end - begin) {
      curve << QPointF(x, plot_y(range.low));
    } else {
      frame_.vertical(x, plot_y(range.high) - 0.5, plot_y(range.low) + 0.5, ink);
    }
    if (strips.size >= 6) frame_.dot({x, plot_y(range.low)}, 2, ink);
  }
  frame_.polyline(curve, ink);
  if (envelope.sampled) {
    frame_.text({area_.left(), area_.top(), area_.width(), line}, "sampled; zoom in to see every value",
                {colours_.text, Face::Small, Qt::AlignRight});
  }
  if (!pointed) return;
  const double x = columns_.edge(pointed->x() + 0.5);
  frame_.vertical(x, area_.top(), area_.bottom(), colours_.faint);
  frame_.dot({x, plot_y(value(pointed->x(), 0))}, 3, colours_.text);
}

}  // namespace stepwell
