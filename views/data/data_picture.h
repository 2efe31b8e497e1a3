#pragma once

#include "views/data/array_picture.h"

namespace stepwell {

struct DataPane {
  Plane plane;
  /// Of the array's declaration; may be null.
  Origin origin;
  /// The program has changed since the run that made it.
  bool stale = false;
};

/// One or two arrays side by side, each with a caption. They zoom together, and the pointer marks an element in both.
void draw_data(Frame& frame, const QRectF& whole, const std::vector<DataPane>& panes, Viewport& viewport,
               std::array<RasterCache, 2>& caches, const ElementClick& click);

}  // namespace stepwell
