#pragma once

#include "core/exec/recording.h"

namespace stepwell {

/// One load or store of shared or global memory, as one warp makes it in one step.
struct ServedRequest {
  /// A run of bytes that the hardware serves as one: a word of a bank, or a sector.
  struct Unit {
    int64_t address = 0;
    /// For a word: the cycle that serves it, from 0, and whether a conflict has put it off.
    int cycle = 0;
    bool is_late = false;
    /// A bit for each of its bytes that some lane wants, and one for each such lane.
    uint32_t bytes = 0;
    uint32_t lanes = 0;
  };

  /// "read bx[32…63]".
  [[nodiscard]] std::string title() const;
  /// "32 sectors" or "1 cycle".
  [[nodiscard]] std::string cost_text() const;
  /// The cost against the ideal, in a sentence.
  [[nodiscard]] std::string verdict() const;
  [[nodiscard]] bool is_wasteful() const { return cost > ideal; }

  std::string buffer;
  bool in_shared_memory = false;
  bool is_store = false;
  bool is_atomic = false;
  WarpRequest lanes;
  /// By address.
  std::vector<Unit> units;
  /// Cycles, or sectors.
  int cost = 0;
  int ideal = 0;
};

/// In the order in which they are made. Accesses that no lane of the warp takes part in are left out.
std::vector<ServedRequest> requests_of(const Recording& recording, const Recording::Step& step, int warp);

}  // namespace stepwell
