#include "views/timings/time_axis.h"

#include <cmath>

#include "views/canvas/quantities.h"

namespace stepwell {

void draw_ticks(Frame& frame, const TimeAxis& axis, const QRectF& area) {
  constexpr double line = Frame::line_height;
  const double step = round_step(80 / axis.pixels_per_us);
  const bool in_milliseconds = step >= 1000;
  const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(step))));
  for (auto tick = static_cast<int64_t>(std::ceil((area.left() - axis.zero) / axis.pixels_per_us / step));
       axis.x_of(tick * step) < area.right(); ++tick) {
    const double time = tick * step;
    const double x = axis.x_of(time);
    const std::string label =
        in_milliseconds ? fmt::format("{:.0f} ms", time / 1000) : fmt::format("{:.{}f} µs", time, decimals);
    frame.vertical(x, area.top() - line + 4, area.bottom(), frame.colours.grid);
    if (x + 4 + frame.width_of(label) < area.right())
      frame.text({x + 4, area.top() - line, 80, line}, label, {frame.colours.muted});
  }
}

}  // namespace stepwell
