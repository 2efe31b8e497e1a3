#include "views/occupancy/occupancy_model.h"

#include <algorithm>

#include "views/canvas/quantities.h"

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
  std::array curves = {
      curve("Block size", "threads", &BlockNeeds::threads, Architecture::warp_size, Architecture::threads_per_block),
      curve("Registers", "registers a thread", &BlockNeeds::registers, 8, 256),
      curve("Shared memory", "bytes a block", &BlockNeeds::shared_bytes, 128, architecture.shared_bytes_per_block)};
  curves.back().counts_bytes = true;
  return curves;
}

std::string describe_warps(const Occupancy& occupancy, const Architecture& architecture) {
  return fmt::format("{} of {} warps on {}, in {}{}", occupancy.warps,
                     architecture.threads_per_sm / Architecture::warp_size, architecture.name,
                     grouped_count(occupancy.blocks, "block"),
                     occupancy.share < 1 ? ", limited by " + occupancy.limiter() : "");
}

std::string describe_resources(const KernelResources& resources) {
  const std::string registers = grouped_count(resources.registers, "register");
  if (resources.stack_bytes == 0) return registers + ", no spills";
  return fmt::format("{}, {} of local memory, {} spilled", registers, format_bytes(resources.stack_bytes),
                     format_bytes(resources.spill_bytes));
}

}  // namespace stepwell
