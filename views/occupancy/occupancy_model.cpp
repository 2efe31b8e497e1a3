#include "views/occupancy/occupancy_model.h"

#include <algorithm>

namespace stepwell {

const OccupancyCurve::Point& OccupancyCurve::at(int64_t value) const {
  const auto found = std::ranges::lower_bound(points, value, {}, &Point::value);
  return found == points.end() ? points.back() : *found;
}

std::array<OccupancyCurve, 3> occupancy_curves(const Architecture& architecture, const BlockNeeds& needs) {
  const auto curve = [&](const char* title, const char* unit, auto BlockNeeds::* field, int step, int most) {
    OccupancyCurve made{title, unit, needs.*field};
    BlockNeeds other = needs;
    for (int value = step; value <= most; value += step) {
      other.*field = value;
      made.points.push_back({value, Occupancy(architecture, other)});
    }
    return made;
  };
  return {
      curve("Block size", "threads", &BlockNeeds::threads, Architecture::warp_size, Architecture::threads_per_block),
      curve("Registers", "registers a thread", &BlockNeeds::registers, 8, 256),
      curve("Shared memory", "bytes a block", &BlockNeeds::shared_bytes, 128, architecture.shared_bytes_per_block)};
}

}  // namespace stepwell
