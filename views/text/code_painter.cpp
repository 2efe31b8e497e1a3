#include "views/text/code_painter.h"

#include <QGlyphRun>
#include <QPainter>
#include <algorithm>

#include "views/session/qt_text.h"

namespace stepwell {
namespace {

bool continues_code_point(char byte) {
  return (byte & 0xC0) == 0x80;
}

}  // namespace

QColor colour_of(Style style, const Colours& colours) {
  switch (style) {
    case Style::Keyword: return colours.keyword;
    case Style::Type: return colours.type;
    case Style::Number: return colours.number;
    case Style::String: return colours.string;
    case Style::Comment: return colours.comment;
    case Style::Function: return colours.function;
    case Style::Gpu: return colours.gpu;
    case Style::Plain: break;
  }
  return colours.text;
}

CodePainter::CodePainter(const Theme& theme)
    : colours_(theme.colours()), font_(theme.code_font()), raw_font_(QRawFont::fromFont(font_)) {
  const QFontMetricsF metrics(font_);
  letter_width_ = metrics.horizontalAdvance('0');
  line_height_ = qRound(font_.pixelSize() * 1.42);
  baseline_ = qRound((line_height_ + metrics.ascent() - metrics.descent()) / 2);
  QString ascii;
  for (char16_t letter = 0; letter < 128; ++letter) ascii += QChar(letter);
  ascii_glyphs_ = raw_font_.glyphIndexesForString(ascii);
}

double CodePainter::width(std::string_view text) const {
  return letter_width_ * static_cast<double>(std::ssize(text) - std::ranges::count_if(text, continues_code_point));
}

CodePainter::Batch& CodePainter::batch_of(const QColor& colour) {
  const auto found = std::ranges::find(batches_, colour, &Batch::colour);
  return found != batches_.end() ? *found : batches_.emplace_back(Batch{.colour = colour});
}

void CodePainter::add(QPointF corner, std::string_view text, std::span<const Style> styles) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    while (end < text.size() && styles[end] == styles[begin]) ++end;
    const std::string_view run = text.substr(begin, end - begin);
    add(corner, run, colour_of(styles[begin], colours_));
    corner.rx() += width(run);
  }
}

void CodePainter::add(QPointF corner, std::string_view text, const QColor& colour) {
  Batch& batch = batch_of(colour);
  QPointF pen(corner.x(), corner.y() + baseline_);
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end, pen.rx() += letter_width_) {
    for (++end; end < text.size() && continues_code_point(text[end]);) ++end;
    const unsigned char letter = text[begin];
    if (letter >= ascii_glyphs_.size()) {
      batch.others.emplace_back(pen, to_qt(text.substr(begin, end - begin)));
    } else if (letter > ' ') {
      batch.glyphs.append(ascii_glyphs_[letter]);
      batch.positions.append(pen);
    }
  }
}

void CodePainter::flush(QPainter& painter) {
  painter.setFont(font_);
  for (const Batch& batch : batches_) {
    QGlyphRun run;
    run.setRawFont(raw_font_);
    run.setGlyphIndexes(batch.glyphs);
    run.setPositions(batch.positions);
    painter.setPen(batch.colour);
    if (!batch.glyphs.empty()) painter.drawGlyphRun({}, run);
    for (const auto& [position, letter] : batch.others) painter.drawText(position, letter);
  }
  batches_.clear();
}

}  // namespace stepwell
