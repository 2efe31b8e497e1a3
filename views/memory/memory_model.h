#pragma once

// One kernel's on-chip memory over its stages, arranged for drawing. Every figure comes from the kernel's facts.

#include <string>
#include <vector>

#include "core/trace/trace.h"

namespace stepwell {

/// The snapshot whose facts the memory view shows.
struct MemorySource {
  /// -1 if no snapshot from the cursor on has placed any kernel's buffers.
  int snapshot = -1;
  /// Set when that snapshot lies ahead of the cursor: the passes that make the picture, in order.
  std::vector<int> awaited;
};

/// The snapshot at the cursor once buffers are placed; before that, the finished layout.
MemorySource find_memory_source(const Trace& trace, int cursor);

struct BufferUse {
  int stage = 0;
  bool reads = false;
  bool writes = false;
};

struct TimelineBuffer {
  AllocationFacts facts;
  /// Where it is drawn. For a shared buffer these are bytes, and stand-ins where the facts have none.
  /// For a register buffer, `bottom` is its row in the lane.
  int64_t bottom = 0;
  int64_t height = 0;
  /// In the order of the stages.
  std::vector<BufferUse> uses;
  /// The buffers that last held some of its bytes.
  std::vector<std::string> reuses;
};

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
  MemoryTimeline(const KernelFacts& kernel, const Architecture& architecture);

  [[nodiscard]] int stage_count() const { return static_cast<int>(stages.size()); }
  /// Tooltips: plain text, whose first line is a heading.
  [[nodiscard]] std::string describe(const TimelineBuffer& buffer) const;
  [[nodiscard]] std::string describe(const BarrierFacts& barrier) const;
  [[nodiscard]] std::string describe(const TimelineLoop& loop) const;
  [[nodiscard]] std::string describe_stage(int stage) const;

  /// Numbered stand-ins where the facts have lifetimes but no stages.
  std::vector<StageFacts> stages;
  std::vector<TimelineBuffer> shared;
  std::vector<TimelineBuffer> registers;
  std::vector<TimelineLoop> loops;
  std::vector<BarrierFacts> barriers;
  int register_rows = 0;
  int loop_rows = 0;

  /// Whether the shared buffers have been given offsets. Until then they are stacked.
  bool packed = false;
  /// False where some size varies from launch to launch, so that the byte axis means nothing.
  bool to_scale = true;
  /// The top of the highest buffer, or of the arena.
  int64_t top = 0;
  Size peak_live_bytes;
  /// Bytes of the arena that no buffer ever holds.
  int64_t padding = 0;
  int64_t limit = 0;
  std::vector<MemoryFigure> figures;
};

}  // namespace stepwell
