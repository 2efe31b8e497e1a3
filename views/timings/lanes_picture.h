#pragma once

#include "views/canvas/frame.h"
#include "views/timings/lanes_model.h"
#include "views/timings/timings_model.h"

namespace stepwell {

/// A lane for each thread of a CPU run, under the sheet's title. The frame's hotspots point into the timeline.
void draw_lanes(Frame& frame, QRectF area, const TimingSheet& sheet, const WorkerLanes& lanes, Viewport& viewport);

}  // namespace stepwell
