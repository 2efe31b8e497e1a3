#include "views/data/data_picture.h"

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;

bool has_values(const Plane& plane) {
  return plane.item->array && plane.item->array->size() > 0;
}

/// Arrays of nearly one size, such as an image and its blur with a border less, are lined up element by element.
std::optional<QRectF> common_space(const std::vector<DataPane>& panes) {
  if (panes.size() != 2) return std::nullopt;
  const QRectF both = space_of(panes[0].plane).united(space_of(panes[1].plane));
  for (const DataPane& pane : panes) {
    if (!has_values(pane.plane) || pane.plane.item->extents.empty()) return std::nullopt;
    if (pane.plane.width < 0.6 * both.width() || pane.plane.height < 0.6 * both.height()) return std::nullopt;
  }
  return both;
}

/// Hands out room for the caption's parts: a line each beside the picture, or run together above it.
class Caption {
 public:
  Caption(Frame& frame, const QRectF& area, bool beside) : frame_(frame), rest_(area), beside_(beside) {}

  /// Starts a group of parts, which above the picture is one line.
  void next_group() {
    if (beside_) {
      take_top(rest_, 6);
    } else {
      row_ = take_top(rest_, line);
    }
  }
  QRectF room(double width) {
    if (beside_) return rest_.height() < line ? QRectF() : take_top(rest_, line);
    return take_left(row_, std::min(width + 10, row_.width()));
  }
  QRectF add(const std::string& words, const TextStyle& style) {
    const QRectF area = room(frame_.width_of(words, style.face));
    if (frame_.text(area, words, style) + 1 < frame_.width_of(words, style.face)) frame_.explain(area, words);
    return area;
  }

 private:
  Frame& frame_;
  QRectF rest_;
  QRectF row_;
  bool beside_;
};

void draw_scale(Frame& frame, Caption& caption, const Plane& plane) {
  const DataItem& item = *plane.item;
  const TextStyle style = {frame.colours.muted, Face::Plain};
  if (plane.look != Look::Grey && plane.look != Look::Heat) {
    caption.add(
        fmt::format("values {} to {}", brief_value(item.range.low, item.type), brief_value(item.range.high, item.type)),
        style);
    return;
  }
  QRectF area = caption.room(170).adjusted(0, 0, -10, 0);
  frame.flow(area, brief_value(plane.low, item.type), style, 5);
  take_right(area,
             frame.text(area, brief_value(plane.high, item.type), {style.colour, style.face, Qt::AlignRight}) + 5);
  if (area.width() < 8) return;
  QImage ramp(128, 1, QImage::Format_RGB32);
  for (int x = 0; x < ramp.width(); ++x) ramp.setPixel(x, 0, scale_colour(plane.look, x / (ramp.width() - 1.0)));
  area.adjust(0, 5, 0, -5);
  frame.image(area, ramp);
  frame.outline(area, frame.colours.border);
}

void draw_verdict(Frame& frame, Caption& caption, const DataItem& item) {
  const ArrayDifference& difference = *item.difference;
  if (difference.count == 0) {
    caption.add("✓ matches the reference", {frame.colours.success, Face::Strong});
    if (difference.tolerant) caption.add("within rounding", {frame.colours.muted, Face::Plain});
    return;
  }
  caption.add(fmt::format("✕ {} of {} differ", with_commas(difference.count), with_commas(item.array->size())),
              {frame.colours.error, Face::Strong});
  caption.add("first at " + subscripted(item.name, item.array->coordinates(difference.first)),
              {frame.colours.muted, Face::Plain});
}

void draw_caption(Frame& frame, Caption caption, const DataPane& pane, std::optional<QPoint> pointed) {
  const Colours& colours = frame.colours;
  const Plane& plane = pane.plane;
  const DataItem& item = *plane.item;
  caption.next_group();
  const std::string title = item.name + ": " + describe(item.type, item.extents);
  const QRectF heading = caption.add(title, {colours.text, Face::Strong}).adjusted(-4, 0, -4, 0);
  frame.highlight(heading, pane.origin);
  frame.hotspot({heading, [&item](QPointF) { return item.label(); }, Selection::of(pane.origin)});
  if (!has_values(plane)) return;
  caption.add(item.source, {colours.muted, Face::Plain});
  if (pane.stale) caption.add("stale: run it again", {colours.warning, Face::Strong});
  if (item.difference) draw_verdict(frame, caption, item);

  caption.next_group();
  draw_scale(frame, caption, plane);
  if (item.range.not_finite > 0) {
    frame.legend(caption.room(170), {{[&](const QRectF& box) { frame.fill(box, QColor(not_finite_colour)); },
                                      with_commas(item.range.not_finite) + " NaN or infinite"}});
  }
  if (!pointed) return;
  const int64_t x = pointed->x() - item.begin(0);
  const int64_t y = pointed->y() - item.begin(1);
  caption.add(plane.element_name(x, y) + " =", {colours.text, Face::Plain});
  caption.add(plane.values_at(*item.array, x, y), {colours.text, Face::Strong});
  if (plane.wrong_at(x, y)) {
    caption.add("should be " + plane.values_at(*item.difference->right, x, y), {colours.error, Face::Plain});
  }
}

}  // namespace

void draw_data(Frame& frame, const QRectF& whole, const std::vector<DataPane>& panes, Viewport& viewport,
               std::array<RasterCache, 2>& caches, const ElementClick& click) {
  const std::optional<QRectF> common = common_space(panes);
  std::array<std::optional<ArrayPicture>, 2> pictures;
  std::vector<Caption> captions;
  std::array<std::optional<QPoint>, 2> pointed;
  QRectF rest = whole;
  for (size_t index = 0; index < panes.size(); ++index) {
    const Plane& plane = panes[index].plane;
    QRectF area = take_left(rest, whole.width() / panes.size());
    if (index > 0) frame.vertical(area.left(), area.top() + 6, area.bottom() - 6, frame.colours.grid);
    area.adjust(12, 0, -10, -6);
    // In a short dock every line of height goes to the picture.
    const bool beside = area.width() > 460 && area.width() > 2 * area.height();
    if (!beside) take_top(area, 4);
    captions.emplace_back(frame, beside ? take_left(area, 186) : take_top(area, 2 * line), beside);
    area.adjust(beside ? 6 : 0, 6, 0, 0);
    if (!has_values(plane)) {
      if (plane.width > 0 && plane.height > 1) {
        const QSizeF size = QSizeF(plane.width, plane.height)
                                .scaled(area.size(), Qt::KeepAspectRatio)
                                .expandedTo(QSizeF(160, 40).boundedTo(area.size()));
        area = Viewport().place({area, size});
      }
      frame.fill(area, frame.colours.panel);
      frame.paragraph(area, plane.item->array ? "It has no elements." : "Press F5 to compute it.",
                      {frame.colours.muted, Face::Plain, Qt::AlignCenter});
      continue;
    }
    pictures[index].emplace(frame, area, plane, common.value_or(space_of(plane)), viewport);
    if (frame.pointer) pointed[index] = pictures[index]->element_at(*frame.pointer);
  }
  for (size_t index = 0; index < panes.size(); ++index) {
    std::optional<QPoint> element = pointed[index];
    if (const std::optional<QPoint>& other = pointed[1 - index]; common && other && pictures[index]->holds(*other)) {
      element = other;
    }
    if (pictures[index]) pictures[index]->draw(caches[index], element, click);
    draw_caption(frame, captions[index], panes[index], element);
  }
}

}  // namespace stepwell
