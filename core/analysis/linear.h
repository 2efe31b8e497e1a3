#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/expr.h"

namespace stepwell {

/// An i32 expression as `constant + Σ coefficient × atom`, where an atom is whatever is not itself a sum.
/// Terms keep the order in which they first appeared, so that simplified code still reads like its source.
struct Linear {
  struct Term {
    Expr atom;
    int64_t coefficient;
  };

  Linear() = default;
  explicit Linear(const Expr& expr) { add(expr, 1); }
  static Linear difference(const Expr& a, const Expr& b);

  void add(const Expr& expr, int64_t factor);
  void add(const Linear& other, int64_t factor);
  void add_term(const Expr& atom, int64_t coefficient);
  [[nodiscard]] int64_t coefficient_of(const Expr& atom) const;
  [[nodiscard]] bool is_constant() const { return terms.empty(); }
  /// Whether every number fits an i32. Only then may the form be turned back into an expression.
  [[nodiscard]] bool fits() const;
  [[nodiscard]] Expr to_expr() const;

  std::vector<Term> terms;
  int64_t constant = 0;

 private:
  int64_t multiply_add(int64_t a, int64_t b, int64_t addend);
  bool overflowed_ = false;
};

}  // namespace stepwell
