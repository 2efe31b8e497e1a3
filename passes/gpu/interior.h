#pragma once

#include <unordered_set>
#include <vector>

#include "core/analysis/intervals.h"
#include "core/ir/evaluate.h"

namespace stepwell {

/// The block in the middle of a grid, in the middle iteration of each loop around its stages.
struct Middle {
  /// Takes in a let or a loop that all threads of a block agree on.
  void learn(const Stmt& stmt);

  /// With the parameters at their current values.
  Bindings values;
  /// The variables that have other values elsewhere.
  std::unordered_set<Var> moving;
};

/// Rewrites a stage as it is in the blocks that lie clear of all borders, and finds the test that tells those blocks.
/// Each clamp, wrap or comparison that goes one way for all threads of the middle block is taken to go that way. The
/// middle block only chooses the way: the result is right wherever the test holds, for any values of the parameters.
class Interior {
 public:
  Interior(const Middle& middle, const Prover& prover) : middle_(middle), prover_(prover), threads_(prover) {}

  /// The loop's index differs within a block.
  void vary(const Stmt& loop) { threads_.learn(loop); }
  Block rewrite(const Block& block);

  /// The same for all threads of a block.
  [[nodiscard]] Expr test() const;
  /// The different clamps, wraps and border conditions that went. Guards do not count.
  [[nodiscard]] int borders() const { return static_cast<int>(borders_.size()); }

 private:
  void rewrite_branch(const Stmt& stmt, const If& branch, Block& out);
  Expr rewrite(const Expr& expr);
  Expr rewrite_own(const Expr& expr, bool is_control);
  /// Null if it does not go one way.
  Expr settle(const Expr& node);
  /// Each `a <= b`, in every thread and lane. It adds to the test only if the middle block meets them all.
  bool demand(std::initializer_list<std::pair<Expr, Expr>> orders);
  bool demand(const Expr& excess, std::vector<Linear>& tests) const;

  const Middle& middle_;
  const Prover& prover_;
  /// Over the threads, and the loops that each runs.
  Intervals threads_;
  /// Each must be at most 0.
  std::vector<Linear> tests_;
  std::unordered_set<Expr, ExprHash, ExprEqual> borders_;
  bool is_in_control_ = false;
};

}  // namespace stepwell
