#pragma once

// One plot of the iterations view: tiles, arrows and points, with ticks above and to the left.

#include "views/canvas/frame.h"
#include "views/iterations/iterations_model.h"

namespace stepwell {

struct PlacedPlot {
  const Plot& plot;
  /// The room that it has, and the part of that which its cells cover.
  QRectF pane;
  QRectF used;
  Cells columns;
  Cells rows;
};

/// -1 if there is none.
int point_under_pointer(const Frame& frame, const PlacedPlot& placed);
/// `pointed` is a point whose arrows stand out, or -1.
void draw_plot(Frame& frame, const Iterations& iterations, const PlacedPlot& placed, int pointed);

// For the legend.
bool has_room_for_labels(const Frame& frame, const Iterations& iterations, const PlacedPlot& placed);
bool has_room_for_arrows(const PlacedPlot& placed);
void draw_mark(Frame& frame, const QRectF& box, const Iterations::Mark& mark, bool stands_out);
QColor patch_colour(const Frame& frame, int series);

}  // namespace stepwell
