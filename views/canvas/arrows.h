#pragma once

// Arrows of several kinds, which differ in their lines and heads and not only in colour.

#include "views/canvas/arrow_look.h"
#include "views/canvas/frame.h"

namespace stepwell {

/// Like Frame::shape, not cut at the clip. An arrow that is lit is thicker.
void draw_arrows(Frame& frame, const QPainterPath& lines, const QPainterPath& heads, const ArrowLook& look, bool lit);
Frame::LegendEntry legend_entry(Frame& frame, const ArrowLook& look);

}  // namespace stepwell
