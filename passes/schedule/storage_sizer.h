#pragma once

#include <unordered_set>

#include "core/analysis/sweep.h"

namespace stepwell {

/// Chooses how far to round up an extent that differs between the iterations around its allocation.
/// One constant for them all gives constant strides, and is what registers need. But shared memory is scarce, so there
/// the constant must be one that some iteration fills at the parameters' current values.
class StorageSizer {
 public:
  explicit StorageSizer(const Program& program) : params_(param_bindings(program)), prover_(program) {}

  /// Each statement is entered before it is asked about, and a block or thread loop is left after its body.
  void enter(const Stmt& stmt);
  void leave(const Stmt& stmt);

  [[nodiscard]] LoopSweep sweep(const Expr& value) const { return declarations_.sweep(value); }
  /// Whether place-allocations is going to put it in shared memory.
  [[nodiscard]] bool is_shared(const Buffer& buffer) const { return shared_.contains(buffer); }
  /// An extent that is enough for every iteration and for any values of the parameters, given that `most` is.
  [[nodiscard]] Expr rounded(const Buffer& buffer, const Expr& extent, int most) const;
  /// The elements of a box, in each iteration.
  [[nodiscard]] LoopSweep volume(const std::vector<Range>& shape) const;
  /// Whether the most that one box ever holds is less than the other's, at the parameters' current values.
  [[nodiscard]] bool is_smaller(const std::vector<Range>& shape, const std::vector<Range>& other) const;

 private:
  void count(const Stmt& stmt, int step);

  Bindings params_;
  Prover prover_;
  Declarations declarations_;
  std::unordered_set<Buffer> shared_;
  int block_loops_ = 0;
  int thread_loops_ = 0;
};

}  // namespace stepwell
