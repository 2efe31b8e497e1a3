#pragma once

#include "core/analysis/intervals.h"
#include "core/ir/evaluate.h"

namespace stepwell {

/// Rewrites code as it is in the middle of a loop, where guards pass and clamps do nothing, and finds the iterations
/// for which that is right.
class SteadyState {
 public:
  /// The prover knows the loop and what is around it.
  SteadyState(const For& loop, const Prover& prover, const Bindings& params)
      : loop_(loop), prover_(prover), params_(params), inner_(prover) {}

  Block rewrite(const Block& block);
  /// Drops the parts of a guard's condition that only pick out a range of iterations.
  Expr rewrite_guard(const Expr& condition);

  /// Where all that was rewritten so far is right, whatever the loop's own range. A null end is unbounded.
  [[nodiscard]] const Range& iterations() const { return iterations_; }
  [[nodiscard]] int guards() const { return guards_; }
  [[nodiscard]] int clamps() const { return clamps_; }

 private:
  enum class Place { Value, Index, LoopBound };

  Expr rewrite(const Expr& expr, Place place);
  Range rewrite(const Range& range);
  Expr settle(const Expr& condition, bool likely);
  Expr unclamp(const Expr& extremum, Place place);
  /// Narrows the iterations to those in which `form` is never above 0, if it can.
  bool demand(const Linear& form);

  const For& loop_;
  const Prover& prover_;
  const Bindings& params_;
  /// The variables of the loop's body vary.
  Intervals inner_;
  Range iterations_;
  int guards_ = 0;
  int clamps_ = 0;
};

}  // namespace stepwell
