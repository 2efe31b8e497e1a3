#include "passes/schedule/bound_form.h"

#include <algorithm>

namespace stepwell {
namespace {

/// The least of some sums, and the greatest of several such.
using Least = std::vector<Linear>;
using Greatest = std::vector<Least>;

bool is_extremum(const Expr& expr) {
  return expr->op == Op::Min || expr->op == Op::Max;
}

/// Whether a min or max lies inside another.
bool is_nested(const Expr& expr, bool is_inside) {
  if (is_inside && is_extremum(expr)) return true;
  return std::ranges::any_of(expr->args,
                             [&](const Expr& arg) { return is_nested(arg, is_inside || is_extremum(expr)); });
}

/// Adds an item unless another beats it, and drops those that it beats.
template <class Item, class Beats>
void add_unless_beaten(std::vector<Item>& items, const Item& item, const Beats& beats) {
  if (std::ranges::any_of(items, [&](const Item& other) { return beats(other, item); })) return;
  std::erase_if(items, [&](const Item& other) { return beats(item, other); });
  items.push_back(item);
}

class Flattener {
 public:
  explicit Flattener(const Prover& prover) : prover_(prover) {}

  /// Nothing if it grows too long.
  std::optional<Greatest> flatten(const Linear& sum) {
    if (!sum.fits() || --budget_ < 0 || comparisons_ < 0) return std::nullopt;
    const auto term = std::ranges::find_if(sum.terms, is_extremum, &Linear::Term::atom);
    if (term == sum.terms.end()) return Greatest{{sum}};
    const auto with = [&](const Expr& operand) {
      Linear side = sum;
      side.add_term(term->atom, -term->coefficient);
      side.add(operand, term->coefficient);
      return flatten(side);
    };
    const std::optional<Greatest> a = with(term->atom->args[0]);
    const std::optional<Greatest> b = a ? with(term->atom->args[1]) : std::nullopt;
    if (!b) return std::nullopt;
    const Greatest result = (term->atom->op == Op::Max) == (term->coefficient > 0) ? greater(*a, *b) : lesser(*a, *b);
    constexpr size_t most_parts = 6;
    return result.size() <= most_parts ? std::optional(result) : std::nullopt;
  }

 private:
  bool at_most(const Linear& a, const Linear& b) {
    if (--comparisons_ < 0) return false;
    Linear excess = a;
    excess.add(b, -1);
    return prover_.at_most(excess, 0);
  }

  void add(Greatest& all, const Least& part) {
    add_unless_beaten(all, part, [&](const Least& high, const Least& low) {
      return std::ranges::all_of(high, [&](const Linear& b) {
        return std::ranges::any_of(low, [&](const Linear& a) { return at_most(a, b); });
      });
    });
  }

  Greatest greater(Greatest a, const Greatest& b) {
    for (const Least& part : b) add(a, part);
    return a;
  }

  /// `min(max(a, b), c)` is `max(min(a, c), min(b, c))`.
  Greatest lesser(const Greatest& a, const Greatest& b) {
    Greatest result;
    for (const Least& left : a) {
      for (const Least& right : b) {
        Least both = left;
        for (const Linear& sum : right)
          add_unless_beaten(both, sum, [&](const Linear& low, const Linear& high) { return at_most(low, high); });
        add(result, both);
      }
    }
    return result;
  }

  const Prover& prover_;
  int budget_ = 200;
  /// Each is a search by the prover.
  int comparisons_ = 400;
};

}  // namespace

Expr flatten_bound(const Expr& bound, const Prover& prover) {
  if (bound->has_load || !is_nested(bound, false)) return bound;
  std::optional<Greatest> parts = Flattener(prover).flatten(Linear(bound));
  if (!parts) return bound;
  // With a constant last, it prints as a clamp.
  std::ranges::stable_partition(*parts, [](const Least& part) { return part.size() > 1 || !part[0].is_constant(); });
  Expr greatest;
  for (const Least& part : *parts) {
    Expr least;
    for (const Linear& sum : part) least = least ? min(least, sum.to_expr()) : sum.to_expr();
    greatest = greatest ? max(greatest, least) : least;
  }
  return greatest->size < bound->size ? greatest : bound;
}

}  // namespace stepwell
