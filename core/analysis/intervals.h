#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "core/analysis/prover.h"

namespace stepwell {

/// Inclusive bounds, as expressions of the value's type. A null end is unbounded.
struct Interval {
  Expr low;
  Expr high;
  /// A float may also be NaN, which lies in no interval and converts to the integer 0.
  bool may_be_nan = false;

  static Interval point(const Expr& value) { return {value, value}; }
  [[nodiscard]] bool bounded() const { return low && high; }
  [[nodiscard]] bool is_point() const { return low && low.same_as(high); }
};

/// The smallest interval that holds both.
Interval hull(const Interval& a, const Interval& b, const Prover& prover);

/// Bounds expressions while some variables range over intervals. All other variables stay in the result as symbols.
class Intervals {
 public:
  /// The prover knows about the variables that stay.
  explicit Intervals(const Prover& prover) : prover_(prover) {}

  void vary(const Var& var, const Range& range);
  void vary(const Var& var, const Interval& interval);
  /// For a let that is not in scope where the result will be used.
  void define(const Var& var, const Expr& value) { vary(var, of(value)); }
  /// For a variable that is known to stay in `range`. If it starts where the range does, it is taken to run through
  /// all of it, which replaces a bound that is no tighter and far longer. Returns whether it did.
  bool confine(const Var& var, const Range& range);
  /// Lets the variables that a statement declares vary.
  void learn(const Stmt& stmt);
  [[nodiscard]] bool depends_on_varying(const Expr& expr) const;

  /// Narrows later results until the Scope ends: under `x < w`, `x + 1` is at most `w`.
  void assume(const Expr& condition);
  class Scope {
   public:
    explicit Scope(Intervals& intervals) : intervals_(intervals), mark_(intervals.conditions_.size()) {}
    ~Scope() { intervals_.conditions_.resize(mark_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Intervals& intervals_;
    size_t mark_;
  };

  /// Simplified bounds.
  [[nodiscard]] Interval of(const Expr& expr) const;

  /// What a load may give, told whether it reads one fixed element. By default, any value of its type.
  std::function<Interval(const Expr& load, bool fixed_element)> load_bounds;

  /// If set, it sees the bounds of every i32 part, and may give them names that the prover knows. Without names, a
  /// bound that grows too long is dropped.
  std::function<Expr(const Expr& bound)> abbreviate;

  /// Every value of a type.
  static Interval anything(Type type);

 private:
  /// A condition's limit may be limited by another condition in turn, to a depth of `narrowings`.
  [[nodiscard]] Interval visit(const Expr& expr, int narrowings) const;
  [[nodiscard]] Interval combine(const Expr& expr, int narrowings) const;
  void narrow(const Expr& expr, Interval& interval, int narrowings) const;

  const Prover& prover_;
  std::unordered_map<Var, Interval> varying_;
  /// Each is at most 0.
  std::vector<Linear> conditions_;
};

}  // namespace stepwell
