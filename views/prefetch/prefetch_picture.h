#pragma once

#include "views/canvas/frame.h"
#include "views/prefetch/prefetch_model.h"

namespace stepwell {

/// The buffer twice, with the lines fetched and the lines touched, over the shares along the `from` loop.
/// `go_to` gets an index of that loop. The frame's hotspots point into the report.
void draw_prefetch(Frame& frame, const PrefetchReport& report, Viewport& viewport,
                   const std::function<void(int64_t)>& go_to);

}  // namespace stepwell
