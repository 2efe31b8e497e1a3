#pragma once

#include "views/canvas/frame.h"

namespace stepwell {

struct TimeAxis {
  double zero = 0;
  double pixels_per_us = 1;

  [[nodiscard]] double x_of(double time_us) const { return zero + time_us * pixels_per_us; }
};

/// Lines down the area at round times, which are written in the line of text above it.
void draw_ticks(Frame& frame, const TimeAxis& axis, const QRectF& area);

}  // namespace stepwell
