#pragma once

#include "core/run/profile.h"
#include "views/canvas/frame.h"

namespace stepwell {

/// Each kernel's rate against its operations for each byte, under the GPU's measured ceilings, with a table of the
/// same. Without times there is only the table. The frame's hotspots point into the profile.
void draw_roofline(Frame& frame, QRectF area, const Profile& profile, Viewport& viewport);

}  // namespace stepwell
