#include "views/canvas/frame.h"

#include <QFontMetricsF>
#include <algorithm>
#include <cmath>

#include "views/canvas/quantities.h"

namespace stepwell {

Frame::Frame(QPainter& painter, const QRectF& area, const Theme& current_theme, const Session& session)
    : bounds(area),
      theme(current_theme),
      colours(theme.colours()),
      painter_(painter),
      session_(session),
      ratio_(painter.device()->devicePixelRatioF() * painter.worldTransform().m11()),
      clip_(area),
      fonts_(fonts_of(theme)) {}

std::array<QFont, 3> Frame::fonts_of(const Theme& theme) {
  std::array<QFont, 3> fonts = {theme.small_font(), theme.font(), theme.font()};
  fonts[static_cast<int>(Face::Strong)].setWeight(QFont::DemiBold);
  return fonts;
}

double Frame::snap(double coordinate) const {
  return std::round(coordinate * ratio_) / ratio_;
}

double Frame::thickness(double width) const {
  return std::max(1.0, std::floor(width * ratio_)) / ratio_;
}

QRectF Frame::visible_part(const QRectF& area) const {
  return {QPointF(std::max(area.left(), clip_.left()), std::max(area.top(), clip_.top())),
          QPointF(std::min(area.right(), clip_.right()), std::min(area.bottom(), clip_.bottom()))};
}

void Frame::fill(const QRectF& area, const QColor& colour) {
  const QRectF part = visible_part(area);
  if (part.isEmpty()) return;
  // What exists is at least one device pixel large.
  const double left = snap(part.left());
  const double top = snap(part.top());
  painter_.fillRect(QRectF(left, top, std::max(snap(part.right()) - left, 1 / ratio_),
                           std::max(snap(part.bottom()) - top, 1 / ratio_)),
                    colour);
}

void Frame::outline(const QRectF& area, const QColor& colour, double width) {
  if (area.width() <= 2 * width || area.height() <= 2 * width) {
    fill(area, colour);
    return;
  }
  QRectF rest(QPointF(snap(area.left()), snap(area.top())), QPointF(snap(area.right()), snap(area.bottom())));
  for (const auto take : {take_top, take_bottom, take_left, take_right}) fill(take(rest, thickness(width)), colour);
}

void Frame::horizontal(double left, double right, double y, const QColor& colour, double width) {
  fill({left, snap(y - width / 2), right - left, thickness(width)}, colour);
}

void Frame::vertical(double x, double top, double bottom, const QColor& colour, double width) {
  fill({snap(x - width / 2), top, thickness(width), bottom - top}, colour);
}

void Frame::dashes(double left, double right, double y, const QColor& colour) {
  const double start = std::max(left, clip_.left());
  const double end = std::min(right, clip_.right());
  for (int dash = 0; start + dash * 7 < end; ++dash) {
    horizontal(start + dash * 7, std::min(start + dash * 7 + 4, end), y, colour);
  }
}

void Frame::hatch(const QRectF& area, const QColor& colour) {
  const QRectF part = visible_part(area);
  if (part.isEmpty()) return;
  // Lines on which x + y is a multiple of the pitch, so that neighbouring areas join up.
  constexpr int pitch = 5;
  QList<QLineF> lines;
  for (int sum = static_cast<int>(std::ceil((part.left() + part.top()) / pitch)) * pitch;
       sum < part.right() + part.bottom(); sum += pitch) {
    const double from = std::max(part.left(), sum - part.bottom());
    const double to = std::min(part.right(), sum - part.top());
    lines.append({from, sum - from, to, sum - to});
  }
  painter_.setRenderHint(QPainter::Antialiasing);
  painter_.setPen(QPen(colour, 1, Qt::SolidLine, Qt::FlatCap));
  painter_.drawLines(lines);
  painter_.setRenderHint(QPainter::Antialiasing, false);
}

void Frame::triangle(QPointF centre, double size, const QColor& colour, bool filled) {
  if (!clip_.contains(QRectF(centre.x() - size / 2, centre.y() - size / 2, size, size))) return;
  const double half = size / 2 - (filled ? 0 : 0.5);
  const double tip = (filled ? 0.85 : -0.85) * half;
  const QPointF corners[] = {centre + QPointF(-half, -tip), centre + QPointF(half, -tip), centre + QPointF(0, tip)};
  painter_.setRenderHint(QPainter::Antialiasing);
  painter_.setPen(filled ? QPen(Qt::NoPen) : QPen(colour, 1));
  painter_.setBrush(filled ? colour : colours.base);
  painter_.drawPolygon(corners, 3);
  painter_.setRenderHint(QPainter::Antialiasing, false);
}

void Frame::dot(QPointF centre, double radius, const QColor& colour) {
  if (!clip_.contains(centre)) return;
  painter_.setRenderHint(QPainter::Antialiasing);
  painter_.setPen(Qt::NoPen);
  painter_.setBrush(colour);
  painter_.drawEllipse(centre, radius, radius);
  painter_.setRenderHint(QPainter::Antialiasing, false);
}

void Frame::polyline(const QPolygonF& points, const QColor& colour) {
  painter_.setRenderHint(QPainter::Antialiasing);
  // Qt strokes a wider line through thousands of points far too slowly.
  painter_.setPen(QPen(colour, 1 / ratio_));
  painter_.drawPolyline(points);
  painter_.setRenderHint(QPainter::Antialiasing, false);
}

void Frame::shape(const QPainterPath& path, const ShapeStyle& style) {
  if (path.isEmpty() || !path.controlPointRect().adjusted(-1, -1, 1, 1).intersects(clip_)) return;
  QPen pen(style.line, thickness(style.width), Qt::SolidLine, Qt::FlatCap, Qt::MiterJoin);
  if (style.dashed) pen.setDashPattern({4 / pen.widthF(), 3 / pen.widthF()});
  if (style.dotted) pen.setDashPattern({1.5, 1.5});
  painter_.setRenderHint(QPainter::Antialiasing, !style.sharp);
  painter_.setPen(style.line.isValid() ? pen : QPen(Qt::NoPen));
  painter_.setBrush(style.fill.isValid() ? QBrush(style.fill) : QBrush());
  painter_.drawPath(path);
  painter_.setRenderHint(QPainter::Antialiasing, false);
}

void Frame::arrow(QPointF from, QPointF to, const QColor& colour, double width) {
  constexpr int pieces = 32;
  const double head = (to.x() < from.x() ? -1 : 1) * (4 + width);
  const QPointF neck = to - QPointF(head, 0);
  const QPointF reach((neck.x() - from.x()) / 2, 0);
  QPainterPath whole(from);
  whole.cubicTo(from + reach, neck - reach, neck);
  QPainterPath visible;
  bool drawing = false;
  for (int piece = 0; piece <= pieces; ++piece) {
    const QPointF point = whole.pointAtPercent(static_cast<double>(piece) / pieces);
    const bool inside = clip_.contains(point);
    if (inside) drawing ? visible.lineTo(point) : visible.moveTo(point);
    drawing = inside;
  }
  shape(visible, {.line = colour, .width = width});
  if (!clip_.contains(to) || !clip_.contains(neck)) return;
  QPainterPath tip;
  tip.addPolygon(QPolygonF({neck + QPointF(0, 0.55 * head), to, neck - QPointF(0, 0.55 * head)}));
  shape(tip, {.fill = colour});
}

QRectF Frame::snapped(const QRectF& area) const {
  const double half = thickness(1) / 2;
  return {QPointF(snap(area.left()) + half, snap(area.top()) + half),
          QPointF(snap(area.right()) - half, snap(area.bottom()) - half)};
}

void Frame::image(const QRectF& area, const QImage& pixels) {
  painter_.drawImage(QRectF(snap(area.left()), snap(area.top()), snap(area.width()), snap(area.height())), pixels);
}

double Frame::width_of(const std::string& words, Face face) const {
  return std::ceil(theme.labels().width(font(face), to_qt(words)));
}

double Frame::text(const QRectF& area, const std::string& words, const TextStyle& style) {
  const QFontMetricsF metrics(font(style.face));
  const double middle = area.center().y();
  const QRectF part = visible_part(area);
  if (part.width() < 4 || middle - 5 < clip_.top() || middle + 5 > clip_.bottom()) return 0;
  QString shown = to_qt(words);
  double width = theme.labels().width(font(style.face), shown);
  if (width > part.width() + 0.5) {
    shown = metrics.elidedText(shown, Qt::ElideRight, part.width());
    if (shown.size() < 3) return 0;
    width = theme.labels().width(font(style.face), shown);
  }
  double left = part.left();
  if (style.alignment.testFlag(Qt::AlignHCenter)) left = part.center().x() - width / 2;
  if (style.alignment.testFlag(Qt::AlignRight)) left = part.right() - width;
  painter_.setFont(font(style.face));
  painter_.setPen(style.colour);
  theme.labels().draw(painter_, QPointF(snap(left), snap(middle + metrics.capHeight() / 2)), shown);
  return width;
}

void Frame::flow(QRectF& area, const std::string& words, const TextStyle& style, double gap) {
  if (!words.empty()) take_left(area, text(area, words, style) + gap);
}

void Frame::scaled_text(const QRectF& area, const std::string& words, const TextStyle& style, double scale) {
  if (words.empty() || !area.intersects(clip_)) return;
  painter_.save();
  painter_.translate(snap(area.left()),
                     snap(area.center().y() + scale * QFontMetricsF(font(style.face)).capHeight() / 2));
  painter_.scale(scale, scale);
  painter_.setFont(font(style.face));
  painter_.setPen(style.colour);
  painter_.drawText(QPointF(), to_qt(words));
  painter_.restore();
}

void Frame::upright_text(const QRectF& area, const std::string& words, const QColor& colour) {
  const QRectF part = visible_part(area);
  const QFontMetricsF metrics(font(Face::Small));
  const double cap_height = metrics.capHeight();
  if (cap_height + 1 > part.width() || (width_of(words) > part.height() && part.height() < 48)) return;
  // Names in a series differ at their ends.
  const QString shown = width_of(words) > part.height()
                            ? metrics.elidedText(to_qt(words), Qt::ElideMiddle, part.height() - 4)
                            : to_qt(words);
  const double length = metrics.horizontalAdvance(shown);
  painter_.save();
  painter_.translate(snap(part.center().x() + cap_height / 2), snap(part.center().y() + length / 2));
  painter_.rotate(-90);
  painter_.setFont(font(Face::Small));
  painter_.setPen(colour);
  painter_.drawText(QPointF(), shown);
  painter_.restore();
}

void Frame::paragraph(const QRectF& area, const std::string& words, const TextStyle& style) {
  painter_.setFont(font(style.face));
  painter_.setPen(style.colour);
  painter_.drawText(area, static_cast<int>(style.alignment) | Qt::TextWordWrap, to_qt(words));
}

double Frame::paragraph_height(double width, const std::string& words) const {
  return QFontMetricsF(font(Face::Small)).boundingRect({0, 0, width, 0}, Qt::TextWordWrap, to_qt(words)).height();
}

double Frame::legend(QRectF area, const std::vector<LegendEntry>& entries) {
  const double start = area.left();
  for (const LegendEntry& entry : entries) {
    if (width_of(entry.text) + 17 > area.width()) break;
    entry.sample({snap(take_left(area, 17).left()), snap(area.center().y() - 6), 12, 12});
    flow(area, entry.text, {colours.muted}, 14);
  }
  return area.left() - start;
}

Highlight Frame::highlight_of(const std::vector<Origin>& origins) const {
  Highlight state = Highlight::None;
  for (const Origin& origin : origins) state = std::max(state, session_.highlight(origin));
  return state;
}

bool Frame::is_chosen(const Origin& origin) const {
  const Selection& chosen = session_.hovered().empty() ? session_.selection() : session_.hovered();
  return !chosen.origins.empty() && chosen.origins.front() == origin;
}

void Frame::highlight(const QPainterPath& outline, const std::vector<Origin>& origins) {
  const Highlight state = highlight_of(origins);
  if (state == Highlight::Pinned) {
    shape(outline, {colours.pinned, colours.pinned_halo, 5});
    shape(outline, {.line = colours.text, .width = 1.5});
  }
  if (state == Highlight::Hovered) shape(outline, {colours.hovered, colours.pinned_edge, 1});
}

void Frame::highlight(const QRectF& area, const Origin& origin) {
  highlight(area, std::vector{origin});
}

void Frame::highlight(const QRectF& area, const std::vector<Origin>& origins) {
  const Highlight state = highlight_of(origins);
  if (state == Highlight::None) return;
  fill(area, state == Highlight::Pinned ? colours.pinned : colours.hovered);
  if (state == Highlight::Hovered) return outline(area, colours.pinned_edge);
  // A double frame, because yellow alone can be taken for one of the series.
  outline(area.adjusted(-2, -2, 2, 2), colours.pinned_halo, 4);
  outline(area, colours.text);
}

void Frame::hotspot(Hotspot hotspot) {
  hotspot.area = visible_part(hotspot.area);
  if (!hotspot.area.isEmpty()) hotspots.push_back(std::move(hotspot));
}

void Frame::explain(const QRectF& area, std::string tooltip) {
  hotspot({area, [tooltip = std::move(tooltip)](QPointF) { return tooltip; }});
}

QRectF Frame::zoomable(const ZoomablePane& pane) {
  panes.push_back(pane);
  return pane.viewport->place(pane.pane);
}

QRectF take_top(QRectF& area, double height) {
  const QRectF strip(area.left(), area.top(), area.width(), height);
  area.setTop(strip.bottom());
  return strip;
}

QRectF take_bottom(QRectF& area, double height) {
  area.setBottom(area.bottom() - height);
  return {area.left(), area.bottom(), area.width(), height};
}

QRectF take_left(QRectF& area, double width) {
  const QRectF strip(area.left(), area.top(), width, area.height());
  area.setLeft(strip.right());
  return strip;
}

QRectF take_right(QRectF& area, double width) {
  area.setRight(area.right() - width);
  return {area.right(), area.top(), width, area.height()};
}

int64_t Cells::at(double position) const {
  if (size <= 0 || count <= 0) return 0;
  return static_cast<int64_t>(std::clamp(std::floor((position - start) / size), 0.0, static_cast<double>(count - 1)));
}

int64_t Cells::step_for(double pixels) const {
  return size >= pixels || size <= 0 ? 1 : std::llround(round_step(pixels / size));
}

}  // namespace stepwell
