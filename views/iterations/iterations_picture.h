#pragma once

#include "views/canvas/frame.h"
#include "views/iterations/iterations_model.h"

namespace stepwell {

/// How many values of each loop a canvas of this size has room for, with a label on each point.
int side_that_fits(QSize canvas);

/// The plots zoom together. The frame's hotspots point into the model.
void draw_iterations(Frame& frame, const Iterations& iterations, Viewport& viewport);

}  // namespace stepwell
