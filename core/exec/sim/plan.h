#pragma once

// GPU code as the simulator runs it. Each thread loop or thread body opens a level of lanes, one for each iteration
// of each lane of the level around it; the block's own statements run on level 0, which has one lane.

#include <deque>
#include <optional>

#include "core/exec/code.h"
#include "core/exec/device.h"
#include "core/exec/recording.h"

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
  using Space = Recording::Space;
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
  /// An index into Plan::statements.
  size_t statement = 0;

  [[nodiscard]] bool reads() const { return !is_store || update != nullptr; }
};

struct StatementPlan {
  Stmt stmt;
  /// The number of the Block that it stands in.
  size_t passage = 0;
  /// The innermost of Plan::variables that is in scope once it has run, or -1.
  int scope = -1;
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
  /// In the order of the text.
  std::vector<StatementPlan> statements;
  size_t passages = 0;
  /// Only in a plan for recording.
  std::vector<Recording::Variable> variables;
  int levels = 1;
  /// How many axes its thread loops use.
  int thread_axes = 1;
  /// Whether some block loop deals its iterations out to the workers.
  bool shares_blocks = false;
  /// By ArenaKind.
  std::array<ArenaPlan, arena_kinds.size()> arenas;
};

/// For launches of this region with buffers of these ranks. A plan `for_recording` needs a SharedLaunch::recorder.
std::unique_ptr<Plan> make_plan(const RegionLaunch& launch, bool for_recording);

}  // namespace stepwell::exec
