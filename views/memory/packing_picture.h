#pragma once

#include "views/memory/lane_picture.h"
#include "views/memory/packing_model.h"

namespace stepwell {

/// The strategies side by side, zooming together. The frame's hotspots point into the timeline and the outcomes.
void draw_strategies(Frame& frame, const MemoryTimeline& timeline, const std::vector<StrategyOutcome>& outcomes,
                     Viewport& viewport, const std::function<void(const std::string& strategy)>& choose);

/// Over a lane: the place that was chosen, and those that lost, by number.
void draw_candidates(Frame& frame, const LanePicture& lane, const PackingDecision& decision);

/// The decision in words, with the same numbers.
void draw_decision(Frame& frame, QRectF area, const PackingDecision& decision);

}  // namespace stepwell
