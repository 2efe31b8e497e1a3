#pragma once

#include "passes/polyhedral/model/model.h"

namespace stepwell::poly {

/// What one block of a kernel runs and touches. The tile's place is in params.
class Footprints {
 public:
  Footprints(const State& state, const KernelSite& site);

  /// The number of sequential tile loops.
  [[nodiscard]] int deepest() const { return static_cast<int>(tiles_.size()) - 1; }
  /// The instances inside `depth` of those.
  [[nodiscard]] const isl::union_set& tile(int depth) const { return tiles_[depth]; }
  /// The same for one point of the loops on threads.
  [[nodiscard]] isl::union_set point(int depth) const;
  /// From these instances to the elements that the references touch.
  [[nodiscard]] isl::union_map accesses(const std::vector<int>& references, const isl::union_set& instances) const;
  [[nodiscard]] isl::set elements(const std::vector<int>& references, const isl::union_set& instances) const;
  /// The fewest sequential tile loops outside which the box does not move.
  [[nodiscard]] int depth_of(const Box& box) const;

 private:
  const Scop& scop_;
  const Tree& root_;
  const KernelPlan& kernel_;
  std::vector<isl::union_set> tiles_;
};

/// Nothing if no constant size holds the elements at every value of the params.
std::optional<Box> box_around(const isl::set& elements);
/// "32×33".
std::string shape_of(const Box& box);
/// "A[i][k] and A[j][k]".
std::string text_of_references(const Scop& scop, const std::vector<int>& references);
bool has_write(const Scop& scop, const std::vector<int>& references);

}  // namespace stepwell::poly
