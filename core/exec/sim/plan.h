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

/// Memory of one block in which buffers lie at byte offsets, and may overlap.
enum class ArenaKind { Shared, Pool };
constexpr std::array arena_kinds = {ArenaKind::Shared, ArenaKind::Pool};

/// "shared memory" or "the pool".
constexpr std::string_view to_string(ArenaKind kind) {
  return kind == ArenaKind::Shared ? "shared memory" : "the pool";
}

struct ArenaPlan {
  /// Whether the region gives its size.
  bool sized = false;
  /// Its narrowest element, in bytes.
  int granule = 8;
  bool updated_atomically = false;
};

struct BufferPlan {
  /// Which counter its accesses feed, and which fence orders them.
  enum class Space { Global, Shared, Private };
  enum class Copies {
    One,
    PerLane,    ///< declared inside a thread loop or thread body
    PerThread,  ///< `per thread`
    PerWarp,    ///< `per warp`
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
  bool updated_atomically = false;
  /// Whether two lanes can reach the same copy.
  bool contended = true;

  std::vector<Dimension> shape;
  /// The elements of one copy; for Copies::PerLane, of the largest.
  Value size;
  /// Copies::PerLane: the offset of the lane's copy.
  Value base;
  /// Where it is in its arena, if it is in one.
  std::optional<Value> arena_offset;

  [[nodiscard]] ArenaKind arena() const { return space == Space::Shared ? ArenaKind::Shared : ArenaKind::Pool; }
};

/// One load or store in the text, or one element of a vector's. Its values are those of its own level.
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
  /// Null unless it is an atomic store.
  AtomicUpdate update = nullptr;
  /// What the hardware moves at once from this element on; 0 if an earlier element's access has moved this one.
  int bytes_moved = 0;

  [[nodiscard]] bool reads() const { return !is_store || update != nullptr; }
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
  /// By ArenaKind.
  std::array<ArenaPlan, arena_kinds.size()> arenas;
};

/// For launches of this region with buffers of these ranks.
std::unique_ptr<Plan> make_plan(const RegionLaunch& launch);

}  // namespace stepwell::exec
