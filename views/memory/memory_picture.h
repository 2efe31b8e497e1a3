#pragma once

#include "views/canvas/frame.h"
#include "views/memory/packing_model.h"

namespace stepwell {

/// A moment in the packing: just after one decision.
struct ReplayPosition {
  const PackingReplay& replay;
  int decision = 0;
};

/// Stages run across and byte offsets up. At a position in a replay it shows only the buffers placed so far, and the
/// decision in place of the figures and the barriers. The frame's hotspots point into the timeline and the replay.
void draw_memory(Frame& frame, const MemoryTimeline& timeline, Viewport& viewport,
                 const std::optional<ReplayPosition>& position = {});

}  // namespace stepwell
