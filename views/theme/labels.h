#pragma once

#include <QCache>
#include <QFont>
#include <QPainter>
#include <QStaticText>

namespace stepwell {

/// Lines of text whose shapes are remembered. Shaping is most of a repaint's cost, and labels seldom change.
/// For the window's thread only.
class Labels {
 public:
  [[nodiscard]] double width(const QFont& font, const QString& text);
  /// In the painter's font and pen, from the left end of the baseline.
  void draw(QPainter& painter, QPointF start, const QString& text);
  /// Centred vertically in the area, at its left or right, and cut short with an ellipsis. Returns the width it took.
  double draw(QPainter& painter, const QRectF& area, Qt::Alignment side, const QString& text);
  [[nodiscard]] int wrapped_height(const QFont& font, int width, const QString& text);

 private:
  const QStaticText& shaped(const QFont& font, const QString& text);

  using Key = std::pair<QFont, QString>;
  QCache<Key, QStaticText> lines_{4000};
  QCache<std::pair<Key, int>, int> heights_{4000};
};

}  // namespace stepwell
