#pragma once

#include <QList>
#include <QPointF>
#include <QRawFont>
#include <array>

#include "views/text/syntax_model.h"
#include "views/theme/theme.h"

class QPainter;

namespace stepwell {

QColor colour_of(Style style, const Colours& colours);

/// Draws monospaced code. It gathers glyphs and draws each colour at once, far faster than laying out every token.
class CodePainter {
 public:
  explicit CodePainter(const Theme& theme);

  [[nodiscard]] double letter_width() const { return letter_width_; }
  [[nodiscard]] int line_height() const { return line_height_; }
  /// The width of UTF-8 text.
  [[nodiscard]] double width(std::string_view text) const;

  /// `corner` is the line's top left. `styles` has one entry for each byte.
  void add(QPointF corner, std::string_view text, std::span<const Style> styles);
  void add(QPointF corner, std::string_view text, const QColor& colour);
  /// Draws what was added, and forgets it.
  void flush(QPainter& painter);

 private:
  struct Batch {
    QColor colour;
    QList<quint32> glyphs;
    QList<QPointF> positions;
    /// Beyond ASCII, where Qt may have to find another font.
    std::vector<std::pair<QPointF, QString>> others;
  };
  Batch& batch_of(const QColor& colour);

  Colours colours_;
  QFont font_;
  QRawFont raw_font_;
  QList<quint32> ascii_glyphs_;
  double letter_width_;
  int line_height_;
  int baseline_;
  std::vector<Batch> batches_;
};

}  // namespace stepwell
