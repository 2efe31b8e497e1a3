#pragma once

// What the simulator counts. A request is one load or store made by one warp.

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "core/architecture/architecture.h"
#include "core/ir/stmt.h"

namespace stepwell {

struct Counters {
  /// How often a warp ran a statement, and the threads that were active in those warps.
  int64_t warps = 0;
  int64_t lanes = 0;
  /// As written in the IR, for each active thread and each element of a vector.
  int64_t float_operations = 0;
  int64_t integer_operations = 0;
  /// One each time a block passes one.
  int64_t barriers = 0;

  int64_t shared_requests = 0;
  int64_t shared_bytes = 0;
  /// The cycles beyond the fewest that the requests' widths need.
  int64_t bank_conflicts = 0;
  /// Whether that includes 8- or 16-byte accesses, whose rule NVIDIA does not document.
  bool conflicts_estimated = false;

  int64_t global_requests = 0;
  int64_t global_bytes = 0;
  /// The distinct 32-byte sectors of each request, and those it would need if its threads' bytes lay side by side.
  int64_t global_sectors = 0;
  int64_t ideal_sectors = 0;

  Counters& operator+=(const Counters& other);
  bool operator==(const Counters&) const = default;

  /// From 0 to 1.
  [[nodiscard]] double active_share() const;
};

/// Where one request goes.
struct WarpRequest {
  static constexpr int32_t idle = -1;

  /// By lane of the warp: the first element that it moves.
  std::array<int32_t, Architecture::warp_size> elements = {};
  int element_bytes = 4;
  /// What each thread moves at once: up to 16 bytes.
  int bytes_moved = 4;
  /// The byte address of element 0, from a 256-byte boundary.
  int64_t base = 0;

  [[nodiscard]] int64_t address(int lane) const { return base + int64_t{elements[lane]} * element_bytes; }
};

/// One load or store of shared or global memory in a statement's text.
struct AccessRun {
  Buffer buffer;
  /// Of the allocation; null for a buffer of the host's.
  Origin declaration;
  bool is_store = false;
  Counters counters;
  /// The first request that was wasteful or, if none was, the first.
  WarpRequest example;
};

struct StatementRun {
  Stmt statement;
  /// Of its own expressions, not of the statements inside it.
  Counters counters;
  std::vector<AccessRun> accesses;
};

/// The sums, where a warp that runs two statements counts twice.
Counters total_of(const std::vector<StatementRun>& statements);
/// The same for each line of the source that has a statement.
std::map<int, Counters> by_source_line(const std::vector<StatementRun>& statements);

}  // namespace stepwell
