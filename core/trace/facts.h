#pragma once

// What the GPU passes found out, as data. Views and reports draw these, and never work them out a second time.
// Numbers are for the parameters' current values; a Size is empty where it varies from launch to launch.

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/stmt.h"

namespace stepwell {

using Size = std::optional<int64_t>;
using Size3 = std::array<Size, 3>;

/// One thread-loop nest, or one run of plain statements, inside a block.
struct StageFacts {
  /// What it computes: "f", "f.update(0)" or "f (copy 2)".
  std::string name;
  /// Of its first store.
  Origin origin;
  /// The most threads it uses in any block.
  Size3 threads;
  /// Every buffer it touches, by name, in any memory.
  std::vector<std::string> reads;
  std::vector<std::string> writes;
};

/// A serial loop that all threads of the block take around some stages.
struct LoopFacts {
  std::string name;
  Origin origin;
  Lifetime stages;
  Size iterations;
};

struct AllocationFacts {
  std::string name;
  Origin origin;
  Type type;
  /// Shared, Pool or Register.
  Memory memory = Memory::Shared;
  /// For a thread if in registers, once hoist-registers has run; else for a block.
  Size bytes;
  Lifetime live;
  /// In the shared arena or the pool, once packed.
  Size offset;
  /// Scope::Warp for registers that lanes exchange by shuffles.
  Scope scope = Scope::Enclosing;
};

/// A place that a strategy weighed for a buffer, and did not choose.
struct LostCandidate {
  enum class Loss {
    StillLive,  ///< `rival` holds those bytes in a stage where the buffer is live
    WorseFit,   ///< free, but further from the buffer's size than the slot chosen
    Higher,     ///< free, but a lower offset was free too
  };
  Size offset;
  Loss loss = Loss::StillLive;
  /// An index into KernelFacts::allocations, or -1.
  int rival = -1;
};

/// One decision of a packing strategy.
struct PackingStep {
  /// An index into KernelFacts::allocations.
  int allocation = 0;
  /// Where it ends up.
  Size offset;
  /// Why there, in words.
  std::string reason;
  /// At most a handful, the nearest misses first.
  std::vector<LostCandidate> losers;
};

/// What one strategy makes of an arena.
struct StrategyFacts {
  std::string name;
  Size bytes;
  /// One for each buffer in the arena, in the order of the decisions.
  std::vector<PackingStep> steps;
};

struct PackingFacts {
  std::string strategy;
  /// Without any reuse.
  Size unpacked_bytes;
  /// The most bytes live in any one stage, with the padding that alignment forces. No packing can beat it.
  Size peak_live_bytes;
  /// none, slots and offsets, whichever was chosen. Shared, because every later snapshot has the same.
  std::shared_ptr<const std::vector<StrategyFacts>> strategies;
};

/// One side of a hazard.
struct AccessFacts {
  int stage = 0;
  /// The statement that makes it.
  Origin origin;
  std::string buffer;
  /// As printed: "bx[y*32 + x]".
  std::string text;
  bool is_write = false;
};

/// Two accesses by different threads that may touch the same bytes, one of them a write.
struct Hazard {
  AccessFacts earlier;
  AccessFacts later;
};

struct BarrierFacts {
  Origin origin;
  /// It follows this stage in the text.
  int after_stage = 0;
  /// It ends the body of a serial loop, and parts one iteration from the next.
  bool on_back_edge = false;
  std::string reason;
  /// What it separates; empty if the strategy or the program's author put it there for no hazard.
  std::optional<Hazard> hazard;
  Barrier fences;
};

/// Filled in as lowering goes. In a program resumed from `.loop` text, facts of earlier passes are present only as
/// far as the text carries them: there may be a block, allocations and barriers, but no stages.
struct KernelFacts {
  std::string name;
  Origin origin;

  // From measure-block.
  Size3 grid;
  Size3 block;
  /// For each axis, a stage that needs all of it (the last stage if it does, else the first that does), or -1.
  std::array<int, 3> set_by = {-1, -1, -1};
  std::vector<StageFacts> stages;
  /// Outer loops first.
  std::vector<LoopFacts> loops;

  // From place-allocations.
  std::vector<AllocationFacts> allocations;

  // From pack-shared.
  Size shared_bytes;
  std::optional<PackingFacts> packing;
  /// For each block; both are empty if nothing is in the pool.
  Size pool_bytes;
  std::optional<PackingFacts> pool_packing;

  // From insert-barriers: one for each barrier statement.
  std::vector<BarrierFacts> barriers;
};

/// A loop of an MLIR function, and where it went.
struct MappedLoop {
  /// As the option assign-processors.loops calls it.
  std::string name;
  Origin origin;
  /// How many loops stand around it.
  int depth = 0;
  /// Why its iterations must run in order; empty if they need not.
  std::string dependence;
  /// From assign-processors: "block.x", "block.y and thread.y", "sequential", "host", …
  std::string place;
};

struct Facts {
  /// From find-parallel-loops, in the order of the text.
  std::vector<MappedLoop> loops;
  /// In the order of the text; empty before measure-block.
  std::vector<KernelFacts> kernels;
};

}  // namespace stepwell
