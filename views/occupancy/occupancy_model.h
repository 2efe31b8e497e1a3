#pragma once

#include <array>
#include <vector>

#include "core/run/profile.h"

namespace stepwell {

/// Occupancy as one of a block's needs varies, and the others stay.
struct OccupancyCurve {
  struct Point {
    int64_t value = 0;
    Occupancy occupancy;
  };

  /// The point that holds for this value: the first at or above it.
  [[nodiscard]] const Point& at(int64_t value) const;

  std::string title;
  /// What the values count.
  std::string unit;
  int64_t current = 0;
  bool counts_bytes = false;
  /// Rising, in the steps in which the hardware hands the resource out.
  std::vector<Point> points;
};

/// Over the block's size, its registers and its shared memory.
std::array<OccupancyCurve, 3> occupancy_curves(const Architecture& architecture, const BlockNeeds& needs);

/// "48 of 64 warps on sm_90, in 6 blocks, limited by registers"
std::string describe_warps(const Occupancy& occupancy, const Architecture& architecture);
/// "32 registers, no spills"
std::string describe_resources(const KernelResources& resources);

}  // namespace stepwell
