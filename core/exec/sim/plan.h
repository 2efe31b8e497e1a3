#pragma once

// GPU code as the simulator runs it. Each thread loop or thread body opens a level of lanes, one for each iteration
// of each lane of the level around it; the block's own statements run on level 0, which has one lane.

#include <deque>
#include <optional>

#include "core/exec/code.h"
#include "core/exec/device.h"

namespace stepwell::exec {

struct Dimension {
  Value begin;
  Value extent;
};

struct BufferPlan {
  /// Which counter its accesses feed, and which fence orders them.
  enum class Space { Global, Shared, Private };
  enum class Copies {
    One,
    PerLane,    ///< declared inside a thread loop or thread body
    PerThread,  ///< `per thread`
  };

  Buffer buffer;
  /// Null for a buffer of the host's.
  Origin origin;
  Space space = Space::Global;
  Copies copies = Copies::One;
  /// The level it is declared on.
  int level = 0;
  bool loaded = false;
  bool stored = false;
  /// Whether two lanes can reach the same copy.
  bool contended = true;

  std::vector<Dimension> shape;
  /// The elements of one copy; for Copies::PerLane, of the largest.
  Value size;
  /// Copies::PerLane: the offset of the lane's copy.
  Value base;
  /// Where it is in the shared arena, if it is.
  std::optional<Value> arena_offset;
};

/// One load or store in the text. Its values are those of its own level.
struct Site {
  uint32_t number = 0;
  size_t buffer = 0;
  Origin origin;
  bool is_store = false;
  std::vector<Value> indices;
  /// One for each index.
  std::vector<Dimension> shape;
  Value base;
  /// What is stored, or where the loaded value goes.
  Value data;
};

struct Plan {
  std::string name;
  Code code;
  FrameLayout layout;
  /// In the order of RegionLaunch::values.
  std::vector<Value> scalars;
  /// Those of RegionLaunch::views first.
  std::deque<BufferPlan> buffers;
  std::deque<Site> sites;
  int levels = 1;
  /// Whether some block loop deals its iterations out to the workers.
  bool shares_blocks = false;
  /// The narrowest element in the shared arena, in bytes.
  int arena_granule = 8;
};

/// For launches of this region with buffers of these ranks.
std::unique_ptr<Plan> make_plan(const RegionLaunch& launch);

}  // namespace stepwell::exec
