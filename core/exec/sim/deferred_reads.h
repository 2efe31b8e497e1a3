#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace stepwell::exec {

/// Between two barriers, most kernels only read an arena or only write it. Reads that no write has gone before cannot
/// race yet, so they are copied here, which is cheap, and reach the RaceDetector only if a write follows.
class DeferredReads {
 public:
  struct Read {
    uint32_t site = 0;
    /// The buffer's first cell in the shadow, and how many cells an element covers.
    size_t first_cell = 0;
    size_t cells_per_element = 1;
    std::vector<uint16_t> lanes;
    /// By lane.
    std::vector<int32_t> offsets;
  };

  /// `epoch` is as in RaceDetector::epoch. Null if the read must be looked at now; otherwise fill it in.
  [[nodiscard]] Read* defer(uint32_t epoch) {
    enter(epoch);
    if (written_ || count_ == most_reads) return nullptr;
    if (count_ == reads_.size()) reads_.emplace_back();
    return &reads_[count_++];
  }

  /// For a write: the reads that it must be compared with first.
  [[nodiscard]] std::span<const Read> take(uint32_t epoch) {
    enter(epoch);
    written_ = true;
    return std::span(reads_).first(std::exchange(count_, 0));
  }

 private:
  static constexpr size_t most_reads = 256;

  void enter(uint32_t epoch) {
    if (std::exchange(epoch_, epoch) == epoch) return;
    written_ = false;
    count_ = 0;
  }

  uint32_t epoch_ = 0;
  bool written_ = false;
  /// Those past `count_` are kept for their memory.
  std::vector<Read> reads_;
  size_t count_ = 0;
};

}  // namespace stepwell::exec
