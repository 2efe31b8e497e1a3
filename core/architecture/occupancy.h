#pragma once

// How many blocks of a kernel fit on one multiprocessor at once. A test holds this to NVIDIA's cuda_occupancy.h.

#include <string>

#include "core/architecture/architecture.h"

namespace stepwell {

struct BlockNeeds {
  int threads = 1;
  /// For each thread; 0 if unknown, which then sets no limit.
  int registers = 0;
  int64_t shared_bytes = 0;

  bool operator==(const BlockNeeds&) const = default;
};

struct Occupancy {
  static constexpr int unlimited = INT32_MAX;

  Occupancy() = default;
  Occupancy(const Architecture& architecture, const BlockNeeds& needs);

  /// "registers", "shared memory", "warps" or "blocks", joined by " and " where several allow as few.
  [[nodiscard]] std::string limiter() const;

  int blocks = 0;
  int warps = 0;
  /// Of the warps that a multiprocessor can hold.
  double share = 0;
  /// The blocks that each would allow by itself.
  int by_warps = 0;
  int by_registers = unlimited;
  int by_shared_memory = unlimited;
  int by_blocks = 0;
};

}  // namespace stepwell
