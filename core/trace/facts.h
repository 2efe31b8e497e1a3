#pragma once

// What the GPU passes found out, as data. Views and reports draw these, and never work them out a second time.
// Numbers are for the parameters' current values; a Size is empty where it varies from launch to launch.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/stmt.h"

namespace stepwell {

using Size = std::optional<int64_t>;
using Size3 = std::array<Size, 3>;

/// One thread-loop nest, or one run of plain statements, inside a block.
struct StageFacts {
  /// The buffer it computes, with ".1", ".2", … on later stages that write the same one.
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
  /// Shared or Register.
  Memory memory = Memory::Shared;
  /// For a block if shared; for a thread if in registers.
  Size bytes;
  Lifetime live;
  /// In the shared arena, once packed.
  Size offset;
};

struct PackingFacts {
  std::string strategy;
  /// Without any reuse.
  Size unpacked_bytes;
  /// The most bytes live in any one stage, which no packing can beat.
  Size peak_live_bytes;
};

struct BarrierFacts {
  Origin origin;
  /// It follows this stage in the text.
  int after_stage = 0;
  /// It ends the body of a serial loop, and parts one iteration from the next.
  bool on_back_edge = false;
  std::string reason;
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

  // From insert-barriers: one for each barrier statement.
  std::vector<BarrierFacts> barriers;
};

struct Facts {
  /// In the order of the text; empty before measure-block.
  std::vector<KernelFacts> kernels;
};

}  // namespace stepwell
