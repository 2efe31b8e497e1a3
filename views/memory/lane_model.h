#pragma once

#include <string>
#include <vector>

#include "core/trace/facts.h"

namespace stepwell {

struct BufferUse {
  int stage = 0;
  bool reads = false;
  bool writes = false;
};

struct TimelineBuffer {
  AllocationFacts facts;
  /// Its index in KernelFacts::allocations; -1 for a buffer in global memory.
  int allocation = -1;
  /// Where it is drawn: bytes in a lane that is to scale, and otherwise stand-ins.
  int64_t bottom = 0;
  int64_t height = 0;
  /// In the order of the stages.
  std::vector<BufferUse> uses;
  /// The buffers that last held some of its bytes.
  std::vector<std::string> reuses;
};

/// The buffers of one kind of memory, with a place for each.
struct MemoryLane {
  /// Puts each buffer at its offset. Before they are packed, or if a size varies, it stacks them.
  void place_by_offset(bool has_offsets, Size arena_bytes);
  /// Gives each buffer the lowest row that is free when it is born.
  void place_in_rows();
  /// Fills in `padding` and each buffer's `reuses`.
  void find_reuse();

  [[nodiscard]] bool empty() const { return buffers.empty(); }

  Memory memory = Memory::Shared;
  std::vector<TimelineBuffer> buffers;
  bool packed = false;
  /// Whether heights are bytes.
  bool to_scale = false;
  /// The top of the highest buffer, or of the arena.
  int64_t top = 0;
  /// No packing can take fewer bytes.
  Size lower_bound;
  /// Bytes of the arena that no buffer ever holds.
  int64_t padding = 0;
};

bool overlap(const Lifetime& a, const Lifetime& b);

}  // namespace stepwell
