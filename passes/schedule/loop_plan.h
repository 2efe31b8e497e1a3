#pragma once

#include <unordered_map>
#include <vector>

#include "core/ir/pipeline.h"
#include "core/trace/pass.h"

namespace stepwell {

/// The range of each of a definition's loops, and how its original variables follow from them.
class LoopPlan {
 public:
  /// `region` is the range to compute in each dimension.
  LoopPlan(const Definition& definition, const std::vector<Range>& region, PassContext& context);

  [[nodiscard]] const Range& range(const Var& var) const { return ranges_.at(var); }

  /// Puts in front of a loop's body the lets and tail guards that become computable in that loop.
  [[nodiscard]] Block enter(size_t loop, Block body) const;

 private:
  void split(const LoopTransform& split);
  void fuse(const LoopTransform& fusion);
  void find_strays(const LoopTransform& transform);
  [[nodiscard]] Expr overshoot(const Var& var) const;
  void enter_split(const LoopTransform& split, Block& body) const;
  void enter_fusion(const LoopTransform& fusion, Block& body) const;
  [[nodiscard]] bool needs_inner(const LoopTransform& transform) const;
  [[nodiscard]] bool has_tail(const LoopTransform& split) const;
  [[nodiscard]] Origin origin_for(const LoopTransform& transform) const;

  const Definition& definition_;
  PassContext& context_;
  std::unordered_map<Var, Range> ranges_;
  /// For each transform, the innermost loop that its variables depend on.
  std::vector<size_t> homes_;
  /// The variables that a tail with no guard may take outside their ranges, with how far past the end at most.
  std::unordered_map<Var, Expr> strays_;
};

}  // namespace stepwell
