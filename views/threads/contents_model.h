#pragma once

#include "core/exec/recording.h"

namespace stepwell {

/// What a block's shared memory and registers hold after some step, found by replaying the recorded stores.
class Contents {
 public:
  struct Element {
    /// The step that last wrote it, or -1 if none has.
    int step = -1;
    int thread = 0;
    /// The buffer that has since written to its bytes, or -1.
    int lost_to = -1;
    Scalar value;
  };

  /// The recording must outlive it.
  explicit Contents(const Recording& recording);

  /// Forwards it takes only the new steps.
  void advance_to(int step);
  /// `thread` chooses among the copies of a register buffer. Not for global memory.
  [[nodiscard]] const Element& at(int buffer, int64_t element, int thread = 0) const;

 private:
  void store(int step, const Recording::Access& access);
  /// Marks what other buffers had in the bytes of this element.
  void overwrite_neighbours(int buffer, int64_t element);
  [[nodiscard]] size_t index_of(int buffer, int64_t element, int thread) const;

  const Recording& recording_;
  /// By buffer; empty for those in global memory.
  std::vector<std::vector<Element>> elements_;
  /// By buffer: the others that share some of its bytes.
  std::vector<std::vector<int>> neighbours_;
  int step_ = -1;
};

}  // namespace stepwell
