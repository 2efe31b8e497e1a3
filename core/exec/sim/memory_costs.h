#pragma once

#include <cstdint>
#include <span>

#include "core/exec/counters.h"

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

struct Cost {
  int64_t actual = 0;
  int64_t ideal = 0;

  [[nodiscard]] bool is_wasteful() const { return actual > ideal; }
};

constexpr int sector_bytes = 32;
constexpr int bank_count = 32;
constexpr int bank_bytes = 4;

/// Over all warps, the distinct sectors that each touches. Ideally its threads' bytes lie side by side.
Cost count_sectors(const LaneAccess& access);

/// Over all warps, the cycles beyond the fewest that an access of this width needs. There are 32 banks of 4 bytes, a
/// bank serves one word in a cycle, and threads share a word freely. Each half-warp makes an 8-byte access by itself,
/// and each quarter-warp a 16-byte one.
Cost count_bank_conflicts(const LaneAccess& access);

Cost count_sectors(const WarpRequest& request);
Cost count_bank_conflicts(const WarpRequest& request);

/// The request of the warp that the access's first lane is in. Drops that warp's lanes from the access.
WarpRequest take_first_request(LaneAccess& access);

}  // namespace stepwell::exec
