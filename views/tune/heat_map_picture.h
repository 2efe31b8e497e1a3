#pragma once

#include "views/canvas/frame.h"
#include "views/tune/heat_map_model.h"

namespace stepwell {

/// `chosen` and what `choose` gets are indices into Sweep::points. The frame's hotspots point into the sweep.
void draw_heat_map(Frame& frame, const Sweep& sweep, const HeatMap& map, int chosen, Viewport& viewport,
                   const std::function<void(int)>& choose);

}  // namespace stepwell
