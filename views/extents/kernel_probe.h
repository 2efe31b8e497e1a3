#pragma once

// Asks what one block or one thread of a kernel does, by evaluating indices and guards. It has no data, so a
// condition that depends on data counts as true. Long serial loops are sampled, and each question has a budget.

#include <array>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ir/evaluate.h"

namespace stepwell {

/// A block in its grid, a thread in its block, or the extents of either.
using Index3 = std::array<int64_t, 3>;

inline int64_t volume(const Index3& extents) {
  return extents[0] * extents[1] * extents[2];
}
/// With x changing fastest, which is the order in which threads make up warps.
inline int64_t linear_index(const Index3& index, const Index3& extents) {
  return index[0] + extents[0] * (index[1] + extents[1] * index[2]);
}
inline Index3 index_at(int64_t linear, const Index3& extents) {
  return {linear % extents[0], linear / extents[0] % extents[1], linear / extents[0] / extents[1]};
}

/// The elements of one buffer that were read, or written.
struct Touched {
  Buffer buffer;
  bool written = false;
  std::set<int64_t> offsets;
  /// There are more, at indices that depend on data.
  bool data_dependent = false;
  bool atomic = false;
  /// The most elements that one access moves.
  int lanes = 1;
};

struct ProbedAccesses {
  /// In the order of their first access.
  std::vector<Touched> buffers;
  /// False if some iterations were left out.
  bool complete = true;
};

struct BlockActivity {
  /// For each stage, for each thread by its linear index: whether it stores anything.
  std::vector<std::vector<bool>> working;
  /// False if some iterations were left out, or a guard depends on data.
  bool exact = true;
};

class KernelProbe {
 public:
  /// `program` is the result of normalize-threads. Loops around the kernel are at their first iteration.
  /// Nothing if it has no such kernel, or its launch shape depends on data.
  static std::optional<KernelProbe> create(const Program& program, const std::string& kernel);

  [[nodiscard]] const Index3& grid() const { return grid_; }
  [[nodiscard]] const Index3& block_shape() const { return block_shape_; }
  [[nodiscard]] int stage_count() const { return static_cast<int>(stage_numbers_.size()); }
  /// The last buffer that the kernel writes and that outlives it; null if there is none.
  [[nodiscard]] const Buffer& output() const { return output_; }

  [[nodiscard]] BlockActivity activity(const Index3& block) const;
  /// What the whole block writes to `output()`; no buffer if that is nothing, or too much to find out.
  [[nodiscard]] ProbedAccesses output_written(const Index3& block) const;
  /// What one thread touches in one stage, over all iterations of the serial loops.
  [[nodiscard]] ProbedAccesses accesses(const Index3& block, int stage, const Index3& thread) const;
  /// The linear indices of the threads that write any of these elements in this stage.
  [[nodiscard]] std::set<int64_t> writers(const Index3& block, int stage, const Touched& elements) const;

 private:
  class Walk;

  /// Keeps `region_`, and the loops that `stage_numbers_` points to, alive.
  Block program_body_;
  const GpuRegion* region_ = nullptr;
  Bindings host_values_;
  Index3 grid_ = {1, 1, 1};
  Index3 block_shape_ = {1, 1, 1};
  std::unordered_map<const For*, int> stage_numbers_;
  Buffer output_;
  std::set<int> output_stages_;
};

}  // namespace stepwell
