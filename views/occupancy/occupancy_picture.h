#pragma once

#include "core/run/profile.h"
#include "views/canvas/frame.h"
#include "views/occupancy/occupancy_model.h"

namespace stepwell {

/// The frame's hotspots point into the curves.
void draw_occupancy(Frame& frame, const Profile& profile, const KernelProfile& kernel,
                    const std::array<OccupancyCurve, 3>& curves, std::array<Viewport, 3>& viewports);

}  // namespace stepwell
