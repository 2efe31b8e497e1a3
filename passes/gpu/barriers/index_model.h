#pragma once

// The index arithmetic of two accesses, as linear constraints. What is not linear becomes an unknown, with whatever
// linear facts hold of it. Equal terms get one unknown, so that they cancel between the two accesses.

#include <vector>

#include "passes/gpu/barriers/accesses.h"
#include "passes/gpu/barriers/constraints.h"

namespace stepwell::barriers {

enum class Side { Earlier, Later };

/// Where a model has too many unknowns to solve, one that knows less may still be enough for a proof.
enum class Detail {
  Full,
  /// Does not look inside a minimum, maximum, quotient or remainder that is the same on both sides. It cancels anyway.
  Coarse,
  /// Sees only sums and constant multiples. That shows that `t + 8*i` is thread t's of 8, whatever i may be.
  Sums,
};

class IndexModel {
 public:
  /// Each side has its own copy of the variables from this depth inwards, and shares the others.
  IndexModel(const Accesses& accesses, int own_depth, Detail detail)
      : accesses_(accesses), own_depth_(own_depth), detail_(detail) {}

  /// An i32; of a vector, one lane that may be any.
  Affine value(const Expr& expr, Side side);
  void assume(const Expr& condition, bool holds, Side side);
  /// Says that two offsets are equal, and where strides are symbolic, what follows for their coordinates.
  void equate(const Affine& a, const Affine& b);
  /// Whether the two sides may disagree on it, as far as its form shows.
  [[nodiscard]] bool differs(const Expr& expr) const;
  /// Whether a proof may have failed only because there was too much to look at.
  [[nodiscard]] bool is_crowded() const;

  Constraints constraints;

 private:
  /// The value of something that is not linear in its operands.
  struct Term {
    Op op;
    std::vector<Affine> operands;
    Affine value;
  };
  struct Named {
    Expr expr;
    Side side;
    Affine value;
  };

  /// For a loop's range or a guard, where it is seldom worth knowing which operand a minimum takes.
  Affine bound(const Expr& expr, Side side);
  Affine named(const Expr& expr, Side side);
  Affine lane(int lanes, Side side);
  /// The unknown for a term, and whether it is new.
  std::pair<Affine, bool> term(Op op, std::vector<Affine> operands);
  Affine minimum(const Affine& a, const Affine& b);
  Affine division(Op op, const Affine& a, const Affine& b);
  Affine product(const std::vector<Affine>& factors);
  [[nodiscard]] int64_t coefficient(const Affine& sum, const Term& term) const;

  bool split_by_stride(const Affine& zero, const Affine& stride);
  void add_zero(const Affine& zero);
  void bound_remainders();
  void undo_divisions();

  const Accesses& accesses_;
  int own_depth_;
  Detail detail_;
  /// Nodes left to look at. A chain of lets may be as long as the program.
  int fuel_ = 600;
  bool is_in_bound_ = false;
  std::vector<Term> terms_;
  std::vector<Named> names_;
  std::array<std::optional<Affine>, 2> lanes_;
};

}  // namespace stepwell::barriers
