#pragma once

#include "views/canvas/frame.h"
#include "views/memory/memory_model.h"

namespace stepwell {

/// Stages run across and byte offsets up. The frame's hotspots point into `timeline`.
void draw_memory(Frame& frame, const MemoryTimeline& timeline, Viewport& viewport);

}  // namespace stepwell
