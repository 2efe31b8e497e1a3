#pragma once

// Between the IR's expressions and isl's.

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/ir/evaluate.h"
#include "passes/polyhedral/model/isl.h"

namespace stepwell::poly {

/// A name that isl can read back, and that does not start with `_`.
std::string isl_name(const std::string& wanted);

/// What each of isl's params stands for: a variable from outside, or any expression of such, as `n*m` is.
class Parameters {
 public:
  /// The same name each time for equal expressions.
  const std::string& name_for(const Expr& expr);
  /// An isl_name that nothing else has.
  std::string fresh_name(const std::string& wanted);
  /// For the loops that are generated. Their names start with `_`, as no other does.
  void bind(const std::string& name, const Expr& value) { values_[name] = value; }

  [[nodiscard]] Expr to_expr(const isl::ast_expr& expr) const;
  /// Of a function or a set of params only, where `context` holds.
  [[nodiscard]] Expr to_expr(const isl::pw_aff& function, const isl::set& context) const;
  [[nodiscard]] Expr to_condition(const isl::set& set, const isl::set& context) const;
  [[nodiscard]] Expr to_condition(const isl::ast_expr& expr) const;
  /// Around the values of a set with one dimension. `context` gains what then holds, with `name` for the value.
  [[nodiscard]] Range range_around(const isl::set& values, const std::string& name, isl::set& context) const;

  /// Fixes each param whose value is known.
  [[nodiscard]] isl::set at_values(isl::ctx context, const Bindings& bindings) const;

 private:
  std::map<std::string, Expr> values_;
  std::unordered_map<Expr, std::string, ExprHash, ExprEqual> names_;
  std::set<std::string> taken_;
};

/// Reads integers and conditions as piecewise affine functions of some loops' variables. Nothing for any other.
class AffineReader {
 public:
  /// `inner` are the variables that are not fixed while the region runs; `iterators` are the space's dimensions.
  AffineReader(Parameters& parameters, const std::unordered_set<Var>& inner, const isl::space& space,
               std::vector<Var> iterators)
      : parameters_(parameters), inner_(inner), space_(space), iterators_(std::move(iterators)) {}

  [[nodiscard]] std::optional<isl::pw_aff> value(const Expr& expr) const;
  [[nodiscard]] std::optional<isl::set> condition(const Expr& expr) const;
  [[nodiscard]] bool is_invariant(const Expr& expr) const;

 private:
  [[nodiscard]] std::optional<isl::pw_aff> operation(const Expr& expr) const;
  [[nodiscard]] std::optional<isl::set> test(const Expr& expr) const;

  Parameters& parameters_;
  const std::unordered_set<Var>& inner_;
  isl::space space_;
  std::vector<Var> iterators_;
};

}  // namespace stepwell::poly
