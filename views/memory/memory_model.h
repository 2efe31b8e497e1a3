#pragma once

// One kernel's on-chip memory over its stages, arranged for drawing. Every figure comes from the kernel's facts.

#include <string>
#include <vector>

#include "core/trace/trace.h"
#include "views/memory/lane_model.h"
#include "views/session/selection.h"

namespace stepwell {

/// The snapshot whose facts the memory view shows.
struct MemorySource {
  /// -1 if no snapshot from the cursor on has placed any kernel's buffers.
  int snapshot = -1;
  /// Set when that snapshot lies ahead of the cursor: the passes that make the picture, in order.
  std::vector<int> awaited;
};

/// The snapshot at the cursor once buffers are placed, or packed if that is needed; before that, the finished layout.
MemorySource find_memory_source(const Trace& trace, int cursor, bool needs_packing = false);

/// The barrier, and then the two statements that it separates.
Selection selection_of(const BarrierFacts& barrier);

struct TimelineLoop {
  LoopFacts facts;
  /// How many loops enclose it.
  int depth = 0;
};

/// One line of the summary beside the picture.
struct MemoryFigure {
  std::string label;
  std::string value;
  std::string explanation;
};

struct MemoryTimeline {
  MemoryTimeline() = default;
  /// Until `hoisted`, a buffer in registers is one array for the whole block.
  MemoryTimeline(const KernelFacts& kernel, const Architecture& architecture, bool hoisted = true);

  [[nodiscard]] int stage_count() const { return static_cast<int>(stages.size()); }
  /// Who has a copy: "block", "warp" or "thread".
  [[nodiscard]] std::string owner_of(const AllocationFacts& allocation) const;
  /// If the later access is in the next iteration of a loop, that loop's stages.
  [[nodiscard]] std::optional<Lifetime> loop_around(const Hazard& hazard) const;
  /// "bx writes bx[y*32 + x]".
  [[nodiscard]] std::string describe(const AccessFacts& access) const;
  /// Tooltips: plain text, whose first line is a heading.
  [[nodiscard]] std::string describe(const TimelineBuffer& buffer) const;
  [[nodiscard]] std::string describe(const BarrierFacts& barrier) const;
  [[nodiscard]] std::string describe(const TimelineLoop& loop) const;
  [[nodiscard]] std::string describe_stage(int stage) const;

  /// Numbered stand-ins where the facts have lifetimes but no stages.
  std::vector<StageFacts> stages;
  MemoryLane shared{Memory::Shared};
  MemoryLane pool{Memory::Pool};
  MemoryLane registers{Memory::Register};
  /// Only those buffers that a barrier is there for, from their first use to their last.
  MemoryLane global{Memory::Device};
  std::vector<TimelineLoop> loops;
  std::vector<BarrierFacts> barriers;
  int loop_rows = 0;
  bool registers_hoisted = true;
  /// Of shared memory.
  int64_t limit = 0;
  std::vector<MemoryFigure> figures;
};

}  // namespace stepwell
