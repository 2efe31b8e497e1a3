#include "views/canvas/canvas.h"

#include <QApplication>
#include <QBuffer>
#include <QMouseEvent>
#include <QSvgGenerator>
#include <QToolTip>
#include <algorithm>
#include <cmath>

#include "views/common/controls.h"

namespace stepwell {
namespace {

constexpr int caption_height = 28;
/// A picture is not magnified so far that it has less room than this.
constexpr QSizeF least_room(720, 170);

/// A thin bar along an edge that tells which part of a zoomed picture is in view.
void draw_scroll_marks(Frame& frame, const ZoomablePane& zoomable) {
  const QRectF& area = zoomable.pane.area;
  const QRectF whole = zoomable.viewport->place(zoomable.pane);
  const auto mark = [&](const QRectF& bar) {
    frame.fill(bar.adjusted(-1, -1, 1, 1), frame.colours.base);
    frame.fill(bar, frame.colours.muted);
  };
  if (whole.width() > area.width() + 1) {
    const double length = std::max(12.0, area.width() * area.width() / whole.width());
    const double along = (area.left() - whole.left()) / (whole.width() - area.width());
    mark({area.left() + along * (area.width() - length), area.bottom(), length, 2});
  }
  if (whole.height() > area.height() + 1) {
    const double length = std::max(12.0, area.height() * area.height() / whole.height());
    const double along = (area.top() - whole.top()) / (whole.height() - area.height());
    mark({area.right() + 1, area.top() + along * (area.height() - length), 2, length});
  }
}

}  // namespace

Canvas::Canvas(Session& session, const Theme& theme, Picture picture, QWidget* parent)
    : QWidget(parent), session_(session), theme_(theme), picture_(std::move(picture)) {
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setMinimumSize(320, 130);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  connect(&session, &Session::highlight_changed, this, qOverload<>(&QWidget::update));
}

double Canvas::scale() const {
  const double most = std::min(width() / least_room.width(), height() / least_room.height());
  return std::clamp(most, 1.0, theme_.magnification());
}

void Canvas::redraw() {
  hotspots_.clear();
  update();
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme_.colours().base);
  painter.scale(scale(), scale());
  Frame frame(painter, {{}, picture_size()}, theme_, session_);
  if (!dragging_) frame.pointer = pointer_;
  picture_(frame);
  for (const ZoomablePane& pane : frame.panes) draw_scroll_marks(frame, pane);
  hotspots_ = std::move(frame.hotspots);
  panes_ = std::move(frame.panes);
}

void Canvas::draw_for_export(QPaintDevice& device, const std::string& caption) {
  QPainter painter(&device);
  const QRectF page({}, picture_size() + QSizeF(0, caption_height));
  painter.fillRect(page, theme_.colours().base);
  Frame frame(painter, page.adjusted(0, caption_height, 0, 0), theme_, session_);
  picture_(frame);
  Frame heading(painter, page, theme_, session_);
  heading.fill({0, 0, page.width(), caption_height}, theme_.colours().base);
  heading.text({12, 4, page.width() - 24, caption_height - 4}, caption, {theme_.colours().text, Face::Strong});
}

void Canvas::save(const QString& path, const std::string& caption) {
  const QSize page = picture_size().toSize() + QSize(0, caption_height);
  QBuffer bytes;
  bytes.open(QIODevice::WriteOnly);
  if (path.endsWith(".svg", Qt::CaseInsensitive)) {
    QSvgGenerator svg;
    svg.setOutputDevice(&bytes);
    svg.setSize(page);
    svg.setViewBox(QRect({}, page));
    svg.setResolution(logicalDpiX());
    draw_for_export(svg, caption);
    // XML allows no control characters, which a file's name may have.
    std::ranges::replace_if(bytes.buffer(), [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, ' ');
  } else if (path.endsWith(".png", Qt::CaseInsensitive)) {
    const double ratio = std::max(2.0, devicePixelRatioF());
    QImage image(page * ratio, QImage::Format_RGB32);
    image.setDevicePixelRatio(ratio);
    draw_for_export(image, caption);
    if (!image.save(&bytes, "PNG")) throw refusal({}, "the picture could not be encoded as PNG");
  } else {
    throw refusal({}, "cannot tell which format '{}' should have", path.toStdString())
        .help("end the name in .svg or .png");
  }
  write_file(path.toStdString(), {bytes.data().constData(), static_cast<size_t>(bytes.size())});
}

const Hotspot* Canvas::hotspot_at(QPointF position) const {
  const auto found = std::find_if(hotspots_.rbegin(), hotspots_.rend(),
                                  [&](const Hotspot& hotspot) { return hotspot.area.contains(position); });
  return found == hotspots_.rend() ? nullptr : &*found;
}

std::string Canvas::tooltip_at(QPointF position) const {
  const Hotspot* hotspot = hotspot_at(position);
  return hotspot && hotspot->describe ? hotspot->describe(position) : "";
}

void Canvas::show_tooltip(QPointF position) {
  const std::string text = tooltip_at(position);
  QToolTip::showText(mapToGlobal(position * scale()).toPoint(), text.empty() ? QString() : tooltip_markup(text), this);
}

const ZoomablePane* Canvas::active_pane() const {
  return panes_.empty() ? nullptr : &panes_[std::min(active_pane_, panes_.size() - 1)];
}

void Canvas::activate_pane_at(QPointF position) {
  for (size_t index = 0; index < panes_.size(); ++index) {
    if (panes_[index].pane.area.contains(position)) active_pane_ = index;
  }
}

void Canvas::zoom_at(QPointF position, double factor, bool upwards) {
  const ZoomablePane* active = active_pane();
  if (!active) return;
  active->viewport->zoom(active->pane, active->axes_apart && upwards ? 1 : factor,
                         active->axes_apart && !upwards ? 1 : factor, position);
  update();
}

void Canvas::zoom(double factor) {
  if (const ZoomablePane* active = active_pane()) zoom_at(active->pane.area.center(), factor, false);
}

void Canvas::pan(QPointF pixels) {
  if (const ZoomablePane* active = active_pane()) active->viewport->pan(active->pane, pixels);
  update();
}

void Canvas::fit() {
  for (const ZoomablePane& pane : panes_) pane.viewport->fit();
  update();
}

bool Canvas::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    show_tooltip(QPointF(static_cast<QHelpEvent*>(event)->pos()) / scale());
    return true;
  }
  if (event->type() == QEvent::NativeGesture) {
    const auto* gesture = static_cast<QNativeGestureEvent*>(event);
    if (gesture->gestureType() == Qt::ZoomNativeGesture) zoom_at(position_of(*gesture), 1 + gesture->value(), false);
    return true;
  }
  return QWidget::event(event);
}

void Canvas::wheelEvent(QWheelEvent* event) {
  activate_pane_at(position_of(*event));
  const QPoint turn = event->angleDelta();
  if (std::abs(turn.x()) > std::abs(turn.y())) {
    pan({turn.x() / 2.0, 0});
  } else if (active_pane() && active_pane()->pane.most == QSizeF(1, 1)) {
    pan(event->modifiers().testFlag(Qt::ShiftModifier) ? QPointF(turn.y() / 2.0, 0) : QPointF(0, turn.y() / 2.0));
  } else {
    zoom_at(position_of(*event), std::pow(1.3, turn.y() / 120.0), event->modifiers().testFlag(Qt::ShiftModifier));
  }
}

void Canvas::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::RightButton) return;
  activate_pane_at(position_of(*event));
  pressed_at_ = pointer_ = position_of(*event);
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
  const QPointF position = position_of(*event);
  const QPointF previous = std::exchange(pointer_, position).value_or(position);
  if (pressed_at_) {
    dragging_ |= (position - *pressed_at_).manhattanLength() >= QApplication::startDragDistance();
    if (dragging_) {
      setCursor(Qt::ClosedHandCursor);
      pan(position - previous);
    }
    return;
  }
  const Hotspot* hotspot = hotspot_at(position);
  setCursor(hotspot && (!hotspot->subject.empty() || hotspot->click) ? Qt::PointingHandCursor : Qt::ArrowCursor);
  Selection under = hotspot ? hotspot->subject : Selection{};
  if (QToolTip::isVisible()) show_tooltip(position);
  if (under != session_.hovered()) session_.hover(std::move(under));
  update();
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
  const bool clicked = std::exchange(pressed_at_, std::nullopt) && event->button() == Qt::LeftButton;
  const bool dragged = std::exchange(dragging_, false);
  unsetCursor();
  update();
  if (!clicked || dragged) return;
  // A copy, because acting on it may redraw.
  const Hotspot* found = hotspot_at(position_of(*event));
  const Hotspot hotspot = found ? *found : Hotspot{};
  if (hotspot.click) {
    hotspot.click(position_of(*event));
  } else {
    session_.select(hotspot.subject == session_.selection() ? Selection{} : hotspot.subject);
  }
}

void Canvas::leaveEvent(QEvent* /*event*/) {
  pointer_.reset();
  session_.hover({});
  update();
}

void Canvas::keyPressEvent(QKeyEvent* event) {
  const auto arrow = [&](int across, int down) {
    if (on_arrow) {
      on_arrow(across, down);
    } else {
      pan(QPointF(across, down) * -48);
    }
  };
  switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: zoom(1.5); break;
    case Qt::Key_Minus: zoom(1 / 1.5); break;
    case Qt::Key_0: fit(); break;
    case Qt::Key_Left: arrow(-1, 0); break;
    case Qt::Key_Right: arrow(1, 0); break;
    case Qt::Key_Up: arrow(0, -1); break;
    case Qt::Key_Down: arrow(0, 1); break;
    default: QWidget::keyPressEvent(event);
  }
}

}  // namespace stepwell
