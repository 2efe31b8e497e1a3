#pragma once

// A quick test that a launch has no race in the host's buffers, which blocks on several cores can take at once.
//
// It keeps eight bytes for each element, and errs only on the side of suspicion. Nearly every right program passes it.
// The others are run again, one block after another, for the RaceDetector to decide and to name both accesses.

#include <atomic>
#include <deque>

#include "core/exec/meter.h"

namespace stepwell::exec {

/// Thrown to end a run that the screen cannot vouch for.
struct SuspectedRace {};

enum class AccessKind : uint8_t { Read = 1, Write = 2, Update = 4 };

/// The lanes of one load or store, as the screen sees them.
class Visit {
 public:
  /// `launch` and `block` are numbers from the RaceScreen. `epoch` changes whenever all that the block has done so far
  /// is ordered before what it does next.
  Visit(uint32_t launch, uint32_t block, uint32_t epoch, AccessKind kind)
      : launch_(launch), block_(block), epoch_(epoch & epoch_mask), kind_(static_cast<uint32_t>(kind)) {}

  /// Notes the access. False if it may race with an earlier one.
  [[nodiscard]] bool admits(uint64_t& cell, uint32_t strand) const {
    const std::atomic_ref<uint64_t> shared(cell);
    uint64_t seen = shared.load(std::memory_order_relaxed);
    while (true) {
      const std::optional<Cell> next = after(std::bit_cast<Cell>(seen), std::min(strand, several_strands));
      if (!next) return false;
      const auto bits = std::bit_cast<uint64_t>(*next);
      if (bits == seen || shared.compare_exchange_weak(seen, bits, std::memory_order_relaxed)) return true;
    }
  }

  static constexpr uint32_t last_number = (1U << 30) - 1;

 private:
  static constexpr uint32_t epoch_mask = (1U << 15) - 1;
  static constexpr uint32_t several_strands = (1U << 13) - 1;

  struct Cell {
    /// The one block that has touched the element, or the launch's number if several have. Lower numbers are stale.
    uint64_t block : 30;
    /// The kinds of access in the whole launch.
    uint64_t kinds : 3;
    /// The block's last epoch with an access, who made those in it, and their kinds.
    uint64_t epoch : 15;
    uint64_t strand : 13;
    uint64_t epoch_kinds : 3;
  };

  /// Reads do not race each other, and nor do atomic updates.
  [[nodiscard]] bool commutes_with(uint32_t kinds) const {
    return kinds == kind_ && kind_ != static_cast<uint32_t>(AccessKind::Write);
  }

  [[nodiscard]] std::optional<Cell> after(Cell cell, uint32_t strand) const {
    if (cell.block < launch_) return Cell{block_, kind_, epoch_, strand, kind_};
    if (cell.block != block_) return commutes_with(cell.kinds) ? std::optional(Cell{launch_, kind_}) : std::nullopt;
    const uint32_t kinds = cell.kinds | kind_;
    if (cell.epoch != epoch_) return Cell{block_, kinds, epoch_, strand, kind_};
    if (cell.strand == strand && strand != several_strands) {
      return Cell{block_, kinds, epoch_, strand, cell.epoch_kinds | kind_};
    }
    if (!commutes_with(cell.epoch_kinds)) return std::nullopt;
    return Cell{block_, kinds, epoch_, several_strands, kind_};
  }

  uint32_t launch_;
  uint32_t block_;
  uint32_t epoch_;
  uint32_t kind_;
};

class RaceScreen {
 public:
  explicit RaceScreen(Meter& meter) : meter_(meter) {}

  /// For a launch, and then for each of its blocks. They rise, so cells never need clearing.
  uint32_t next_number() {
    const uint32_t number = ++numbers_;
    if (number > Visit::last_number) throw SuspectedRace();
    return number;
  }

  /// The cells of a launch's buffer with this number. Not safe on several threads.
  uint64_t* cells(size_t buffer, size_t elements) {
    while (cells_.size() <= buffer) cells_.emplace_back(meter_);
    cells_[buffer].reserve(elements * sizeof(uint64_t), "the race checker's records");
    return cells_[buffer].data<uint64_t>();
  }

 private:
  Meter& meter_;
  std::atomic<uint32_t> numbers_ = 0;
  std::deque<Bytes> cells_;
};

}  // namespace stepwell::exec
