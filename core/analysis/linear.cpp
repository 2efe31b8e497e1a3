#include "core/analysis/linear.h"

#include <algorithm>
#include <cstdlib>

namespace stepwell {
namespace {

Expr scaled(const Expr& atom, int64_t factor) {
  return factor == 1 ? atom : atom * static_cast<int>(factor);
}

bool fits_i32(int64_t value) {
  return value >= -INT32_MAX && value <= INT32_MAX;
}

}  // namespace

Linear Linear::difference(const Expr& a, const Expr& b) {
  Linear result(a);
  result.add(b, -1);
  return result;
}

int64_t Linear::multiply_add(int64_t a, int64_t b, int64_t addend) {
  int64_t result = 0;
  overflowed_ |= __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, addend, &result);
  return overflowed_ ? 1 : result;
}

void Linear::add(const Expr& expr, int64_t factor) {
  const Exprs args = expr->args;
  switch (expr->op) {
    case Op::Const: constant = multiply_add(expr->value.integer(), factor, constant); return;
    case Op::Add:
    case Op::Sub: add(args[0], factor); return add(args[1], expr->op == Op::Add ? factor : multiply_add(factor, -1, 0));
    case Op::Neg: return add(args[0], multiply_add(factor, -1, 0));
    case Op::Mul:
      for (int side = 0; side < 2; ++side) {
        const Expr& other = args[1 - side];
        if (args[side]->op != Op::Const) continue;
        const int64_t product = multiply_add(args[side]->value.integer(), factor, 0);
        // Arithmetic on data stays as written: multiplied out, it could overflow where the original does not.
        return other->has_load ? add_term(other, product) : add(other, product);
      }
      break;
    default: break;
  }
  add_term(expr, factor);
}

void Linear::add(const Linear& other, int64_t factor) {
  overflowed_ |= other.overflowed_;
  constant = multiply_add(other.constant, factor, constant);
  for (const Term& term : other.terms) add_term(term.atom, multiply_add(term.coefficient, factor, 0));
}

void Linear::add_term(const Expr& atom, int64_t coefficient) {
  const auto found = std::ranges::find_if(terms, [&](const Term& term) { return equal(term.atom, atom); });
  if (found == terms.end()) {
    constexpr size_t usual_terms = 4;
    terms.reserve(usual_terms);
    if (coefficient != 0) terms.push_back({atom, coefficient});
    return;
  }
  found->coefficient = multiply_add(coefficient, 1, found->coefficient);
  if (found->coefficient == 0) terms.erase(found);
}

int64_t Linear::coefficient_of(const Expr& atom) const {
  const auto found = std::ranges::find_if(terms, [&](const Term& term) { return equal(term.atom, atom); });
  return found == terms.end() ? 0 : found->coefficient;
}

bool Linear::fits() const {
  return !overflowed_ && fits_i32(constant) && std::ranges::all_of(terms, fits_i32, &Term::coefficient);
}

Expr Linear::to_expr() const {
  // Lead with something positive: `w - x` and `3 - x`, not `-x + w`.
  const auto lead = std::ranges::find_if(terms, [](const Term& term) { return term.coefficient > 0; });
  const bool constant_leads = lead == terms.end() && (constant != 0 || terms.empty());
  Expr sum = constant_leads ? Expr(static_cast<int>(constant)) : Expr();
  if (lead != terms.end()) sum = scaled(lead->atom, lead->coefficient);
  for (auto term = terms.begin(); term != terms.end(); ++term) {
    if (term == lead) continue;
    if (!sum) {
      sum = term->coefficient == -1 ? unary(Op::Neg, term->atom) : scaled(term->atom, term->coefficient);
    } else {
      sum = binary(term->coefficient > 0 ? Op::Add : Op::Sub, sum, scaled(term->atom, std::abs(term->coefficient)));
    }
  }
  if (constant_leads || constant == 0) return sum;
  return binary(constant > 0 ? Op::Add : Op::Sub, sum, static_cast<int>(std::abs(constant)));
}

}  // namespace stepwell
