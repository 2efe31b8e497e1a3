#include "views/tune/heat_map_model.h"

#include <algorithm>

namespace stepwell {

HeatMap::HeatMap(const Sweep& sweep)
    : across(sweep.knobs.at(0)), down(sweep.knobs.size() > 1 ? sweep.knobs[1] : Knob{"", {""}}) {
  cells.assign(down.choices.size(), std::vector(across.choices.size(), untried));
  const auto place = [](const Knob& knob, const std::string& value) {
    return std::ranges::find(knob.choices, value) - knob.choices.begin();
  };
  for (const size_t index : sweep.ranking()) {
    const SweepPoint& point = sweep.points[index];
    int& cell = cells[sweep.knobs.size() > 1 ? place(down, point.values[1]) : 0][place(across, point.values[0])];
    if (cell != untried) continue;
    cell = static_cast<int>(index);
    if (point.is_legal()) most = point.cost;
  }
  if (const SweepPoint* best = sweep.best()) least = best->cost;
}

}  // namespace stepwell
