#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/analysis/constant_range.h"
#include "core/analysis/linear.h"
#include "core/ir/program.h"

namespace stepwell {

/// What is known about integers at one place in a program, and constant bounds that follow from it.
/// Every answer is safe, and some are not tight: each question has a small budget.
class Prover {
 public:
  Prover() = default;
  /// Starts from the knowledge that no argument has a negative extent.
  explicit Prover(const Program& program);
  /// Knows every variable, and the requirements that the program starts with, so it must not simplify those.
  static Prover of_whole(const Program& program);

  /// Variables are declared once, so what is learnt of them never needs forgetting.
  void declare(const Var& var, const Range& range);
  void define(const Var& var, const Expr& value);
  /// The variable of a let or a loop; nothing for other statements.
  void learn(const Stmt& stmt);

  /// Conditions hold until the Scope that was open when they were assumed ends.
  void assume(const Expr& condition);
  class Scope {
   public:
    explicit Scope(Prover& prover) : prover_(prover), mark_(prover.conditions_.size()) {}
    ~Scope() { prover_.conditions_.resize(mark_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Prover& prover_;
    size_t mark_;
  };

  /// By interval arithmetic alone, for any integer type.
  [[nodiscard]] ConstantRange range(const Expr& expr) const;
  /// The greatest value of an i32, seeing that `min(x + 8, w) - x` is at most 8.
  [[nodiscard]] std::optional<int64_t> maximum(const Expr& expr) const;
  [[nodiscard]] bool at_most(const Linear& form, int64_t limit) const;
  [[nodiscard]] bool less_equal(const Expr& a, const Expr& b) const { return at_most(Linear::difference(a, b), 0); }

  /// Whether it is made of sums, constant multiples, minima and maxima of loop indices. If not, as for `x*x - y*y`,
  /// its bounds may be far from any value that it takes.
  [[nodiscard]] bool is_piecewise_linear(const Expr& expr) const { return shape(expr) != Shape::Curved; }

 private:
  /// How a value depends on the loops around it.
  enum class Shape { Fixed, Linear, Curved };
  struct Known {
    ConstantRange range;
    /// Inclusive bounds in terms of earlier variables; the same node for a let.
    Expr low;
    Expr high;
    size_t order = 0;
    Shape shape = Shape::Fixed;
  };
  class Search;

  [[nodiscard]] Shape shape(const Expr& expr) const;
  [[nodiscard]] int64_t search(const Linear& form, std::optional<int64_t> goal) const;

  std::unordered_map<Var, Known> known_;
  /// Each is at most 0.
  std::vector<Linear> conditions_;
};

/// `!condition`, with integer comparisons turned round.
Expr negate(const Expr& condition);

/// For each i32 comparison that `condition` implies, a form that is at most 0.
std::vector<Linear> implied_inequalities(const Expr& condition);

}  // namespace stepwell
