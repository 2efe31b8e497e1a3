#pragma once

// How often a loop runs, from the comparisons in its condition. Their sides are linear in the iteration's number.

#include "core/analysis/linear.h"
#include "core/frontend/c/indices.h"

namespace stepwell::c {

class TripCount {
 public:
  /// Something that must hold in the first iteration, and still when the loop ends.
  struct Need {
    Expr condition;
    /// What happens otherwise.
    std::string failure;
  };

  /// With `has_rivals`, more than one comparison may end the loop.
  TripCount(Variables& variables, Var iteration, bool has_rivals)
      : variables_(variables), iteration_(std::move(iteration)), has_rivals_(has_rivals) {}

  /// The loop goes on while `left op right`, in C's types. Returns why it cannot be counted, if so.
  std::optional<std::string> add(Op op, Expr left, Expr right);
  void need_naturals(const Bound& bound);

  /// 0 or less if the loop does not run; null if nothing was added.
  [[nodiscard]] Expr count() const;

  /// If this fails the loop does not run, whatever the count. May be null.
  Expr guard;
  /// Null, unless the count may overflow when this fails. A loop from its start to its end does not mind.
  Expr is_ordered;
  std::vector<Need> needs;
  /// Whether some comparison is of values that may not fit an i32.
  bool is_wide = false;

 private:
  /// `<`, `<=` or `!=`.
  struct Comparison {
    Op op;
    Expr lesser;
    Expr greater;
    /// By how much each iteration brings the sides closer.
    int pace = 0;
    /// Whether the lesser side is unsigned, and so past every bound once it is below 0.
    bool ends_by_wrapping = false;
  };

  /// Which way a count may leave 32 bits.
  struct Overflow {
    bool below = false;
    bool above = false;
  };

  [[nodiscard]] Overflow overflow_of(const Linear& slack, int pace) const;
  void count_narrow(const Comparison& test, const Expr& lesser, const Expr& slack);
  void count_wide(const Comparison& test);
  [[nodiscard]] Expr at_first(const Expr& side) const;

  Variables& variables_;
  Var iteration_;
  bool has_rivals_;
  /// The least of the counts that are i32s, and of those that may be vast, which are i64s.
  Expr near_;
  Expr far_;
};

}  // namespace stepwell::c
