#include "views/canvas/arrows.h"

#include <cmath>

namespace stepwell {

void draw_arrows(Frame& frame, const QPainterPath& lines, const QPainterPath& heads, const ArrowLook& look, bool lit) {
  const Colours& colours = frame.colours;
  const QColor grey = lit ? colours.accent : mix(colours.base, colours.muted, 0.8);
  const QColor colour = look.colour < 0 ? grey : frame.theme.series(look.colour);
  frame.shape(lines, {.line = colour,
                      .width = lit ? 2.0 : 1.0,
                      .dashed = look.line == ArrowLook::Line::Dashed,
                      .dotted = look.line == ArrowLook::Line::Dotted});
  frame.shape(heads, look.hollow ? ShapeStyle{colours.base, colour} : ShapeStyle{colour});
}

Frame::LegendEntry legend_entry(Frame& frame, const ArrowLook& look) {
  const auto sample = [&frame, look](const QRectF& box) {
    const double middle = std::floor(box.center().y()) + 0.5;
    QPainterPath line({box.left() - 6, middle});
    line.lineTo(box.right() - 5, middle);
    QPainterPath head;
    add_arrow_head(head, line.currentPosition(), {box.right() + 1, middle});
    draw_arrows(frame, line, head, look, false);
  };
  return {sample, std::string(look.meaning)};
}

}  // namespace stepwell
