#include "views/theme/labels.h"

#include <QFontMetricsF>
#include <QPaintEngine>
#include <cmath>

namespace stepwell {

const QStaticText& Labels::shaped(const QFont& font, const QString& text) {
  const Key key(font, text);
  if (const QStaticText* known = lines_.object(key)) return *known;
  auto* line = new QStaticText(text);
  line->setTextFormat(Qt::PlainText);
  line->prepare({}, font);
  lines_.insert(key, line);
  return *lines_.object(key);
}

double Labels::width(const QFont& font, const QString& text) {
  return shaped(font, text).size().width();
}

void Labels::draw(QPainter& painter, QPointF start, const QString& text) {
  if (painter.paintEngine()->type() != QPaintEngine::Raster) return painter.drawText(start, text);
  painter.drawStaticText(start - QPointF(0, QFontMetricsF(painter.font()).ascent()), shaped(painter.font(), text));
}

double Labels::draw(QPainter& painter, const QRectF& area, Qt::Alignment side, const QString& text) {
  const QFontMetricsF metrics(painter.font());
  const bool fits = width(painter.font(), text) <= area.width();
  const QString shown = fits ? text : metrics.elidedText(text, Qt::ElideRight, area.width());
  const double taken = width(painter.font(), shown);
  const double left = side.testFlag(Qt::AlignRight) ? area.right() - taken : area.left();
  draw(painter, {std::round(left), std::round(area.center().y() + metrics.capHeight() / 2)}, shown);
  return taken;
}

int Labels::wrapped_height(const QFont& font, int width, const QString& text) {
  const std::pair key(Key(font, text), width);
  if (const int* known = heights_.object(key)) return *known;
  const int height = QFontMetrics(font).boundingRect(0, 0, width, 0, Qt::TextWordWrap, text).height();
  heights_.insert(key, new int(height));
  return height;
}

}  // namespace stepwell
