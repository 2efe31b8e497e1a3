#pragma once

#include <utility>
#include <vector>

#include "core/trace/pass.h"
#include "passes/gpu/regions.h"

namespace stepwell {

/// Collects parallel loops with the lets and guards between them, and builds them again as a perfect, rectangular
/// nest: all the loops first, then the lets and guards.
class NestBuilder {
 public:
  NestBuilder(Region& region, PassContext& context) : region_(region), context_(context), varying_(region.prover()) {}

  /// A loop, a let or a guard. Its own body is ignored.
  void push(const Stmt& stmt);
  [[nodiscard]] size_t size() const { return levels_.size(); }
  void shrink(size_t size) { levels_.erase(levels_.begin() + size, levels_.end()); }
  [[nodiscard]] bool has_loops() const;

  /// Whether all iterations of the loops agree on the value, and it can be worked out in front of them.
  [[nodiscard]] bool is_uniform(const Expr& expr) const;
  /// An upper bound on which they all agree; `what` names the value in the error if there is none.
  [[nodiscard]] Expr uniform_bound(const Expr& expr, SourceRange where, std::string_view what) const;

  /// The current iteration's number among all of them, and how many there are.
  [[nodiscard]] std::pair<Expr, Expr> iteration() const;

  [[nodiscard]] Block build(Block body) const;

 private:
  struct Level {
    Stmt stmt;
    /// Loops only.
    Expr uniform_extent;
  };

  Region& region_;
  PassContext& context_;
  Intervals varying_;
  std::vector<Level> levels_;
};

}  // namespace stepwell
