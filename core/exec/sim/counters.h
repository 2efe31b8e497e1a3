#pragma once

#include <cstdint>
#include <span>

namespace stepwell::exec {

/// One load or store, made by several threads at once.
struct LaneAccess {
  /// The lanes that take part. Those of one warp stand together.
  std::span<const uint16_t> lanes;
  /// By lane: the thread's number in its block, and the element it touches.
  const int32_t* threads = nullptr;
  const int32_t* offsets = nullptr;
  int element_bytes = 4;
  /// What each thread moves at once, from that element on: up to 16 bytes.
  int bytes_moved = 4;
  /// The byte address of element 0, from a 256-byte boundary.
  int64_t base = 0;
};

/// Over all warps, the distinct 32-byte sectors that each touches.
int64_t count_sectors(const LaneAccess& access);

/// Over all warps, the cycles beyond the fewest that an access of this width needs. There are 32 banks of 4 bytes, a
/// bank serves one word in a cycle, and threads share a word freely. Each half-warp makes an 8-byte access by itself,
/// and each quarter-warp a 16-byte one.
int64_t count_bank_conflicts(const LaneAccess& access);

}  // namespace stepwell::exec
