#pragma once

// The two parts of the timings view. The frame's hotspots point into the sheet.

#include "views/canvas/frame.h"
#include "views/timings/timings_model.h"

namespace stepwell {

/// A row for each kernel and copy: on a time axis if the run was timed, else with the simulator's counts.
void draw_sheet(Frame& frame, QRectF area, const TimingSheet& sheet, Viewport& viewport);

struct RunHistory {
  /// Newest first.
  std::vector<HistoryEntry> entries;
  /// Run numbers; 0 for none.
  int shown = 0;
  int baseline = 0;
};

void draw_history(Frame& frame, QRectF area, const RunHistory& history, Viewport& viewport,
                  const std::function<void(int number)>& show);

}  // namespace stepwell
