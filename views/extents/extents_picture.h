#pragma once

// The two halves of the extents view. The frame's hotspots point into the model.

#include "views/canvas/frame.h"
#include "views/extents/extents_model.h"

namespace stepwell {

/// The layer of the grid that holds the chosen block.
void draw_grid(Frame& frame, QRectF area, const ExtentsModel& model, Viewport& viewport,
               const std::function<void(const Index3&)>& choose);

/// The chosen block's threads, once for each stage. `tile` is what the block writes.
void draw_threads(Frame& frame, QRectF area, const ExtentsModel& model, const std::string& tile, Viewport& viewport);

}  // namespace stepwell
