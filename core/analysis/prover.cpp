#include "core/analysis/prover.h"

#include <algorithm>
#include <numeric>

#include "core/ir/arithmetic.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

constexpr int64_t infinity = ConstantRange::infinity;

Linear replaced(const Linear& form, const Linear::Term& term, const Expr& value) {
  Linear result = form;
  result.add_term(term.atom, -term.coefficient);
  result.add(value, term.coefficient);
  return result;
}

/// For a min or max: whether it holds the other. Opening it first brings out cases, in each of which the remaining
/// terms can choose a different side, as in `min(x + 4, w) - max(min(x, w - 1), 0)`.
bool is_clamp(const Expr& extremum) {
  const Op other = extremum->op == Op::Min ? Op::Max : Op::Min;
  return std::ranges::any_of(extremum->args, [&](const Expr& arg) { return arg->op == other; });
}

void collect_inequalities(const Expr& condition, std::vector<Linear>& forms) {
  const Op op = condition->op;
  if (op == Op::And) {
    for (const Expr& part : condition->args) collect_inequalities(part, forms);
  }
  // Memory may change after it is tested.
  if (!is_comparison(op) || op == Op::Ne || condition->args[0]->type != types::i32 || condition->has_load) return;
  const auto at_most = [&](const Expr& a, const Expr& b) {
    Linear form = Linear::difference(a, b);
    form.constant += op == Op::Lt || op == Op::Gt ? 1 : 0;
    if (form.fits() && !form.is_constant()) forms.push_back(std::move(form));
  };
  if (op != Op::Gt && op != Op::Ge) at_most(condition->args[0], condition->args[1]);
  if (op != Op::Lt && op != Op::Le) at_most(condition->args[1], condition->args[0]);
}

}  // namespace

/// Bounds a form from above by replacing one atom at a time with something no smaller, in the hope that terms cancel.
class Prover::Search {
 public:
  Search(const Prover& prover, int budget) : prover_(prover), budget_(budget), side_budget_(budget) {}

  /// With a goal, stops as soon as it is met, or cannot be.
  int64_t bound(const Linear& form, std::optional<int64_t> goal) {
    if (!form.fits()) return infinity;
    const int64_t plain = by_intervals(form);
    if (form.is_constant() || (goal && plain <= *goal) || --budget_ < 0) return plain;
    return std::min(plain, by_replacement(form, goal));
  }

 private:
  /// Most atoms outlast many steps, so a long one is walked only once.
  ConstantRange range_of(const Expr& atom) {
    constexpr int shortest_remembered = 8;
    if (atom->size < shortest_remembered) return prover_.range(atom);
    const auto found = std::ranges::find_if(ranges_, [&](const auto& known) { return known.first.same_as(atom); });
    return found != ranges_.end() ? found->second : ranges_.emplace_back(atom, prover_.range(atom)).second;
  }

  int64_t by_intervals(const Linear& form) {
    int64_t total = form.constant;
    for (const auto& [atom, coefficient] : form.terms) {
      const ConstantRange range = range_of(atom);
      const int64_t most = saturating_multiply(coefficient, coefficient > 0 ? range.high : range.low);
      if (most == infinity || most == -infinity) return infinity;
      total = saturating_add(total, most);
    }
    return total == -infinity ? infinity : total;
  }

  /// A search of its own, for an operand. They all draw on one budget, or each step could start two more.
  int64_t bound_part(const Linear& part) {
    const int share = std::max(std::min(budget_, side_budget_) / 2, 0);
    Search side(prover_, share);
    const int64_t result = side.bound(part, {});
    side_budget_ -= 2 * share - std::max(side.budget_, 0) - side.side_budget_;
    return result;
  }

  /// The steps that lose nothing come first.
  int64_t by_replacement(const Linear& form, std::optional<int64_t> goal) {
    const Linear::Term* either = nullptr;
    const Linear::Term* quotient = nullptr;
    const Linear::Term* product = nullptr;
    const Linear::Term* ratio = nullptr;
    const Linear::Term* innermost = nullptr;
    const Known* innermost_known = nullptr;
    for (const Linear::Term& term : form.terms) {
      const Op op = term.atom->op;
      if (op == (term.coefficient > 0 ? Op::Max : Op::Min) || op == Op::Select) return worse_case(form, term, goal);
      if ((op == Op::Min || op == Op::Max) && (either == nullptr || (is_clamp(term.atom) && !is_clamp(either->atom))))
        either = &term;
      if (op == Op::Mul && term.coefficient > 0) product = &term;
      if (op == Op::Div && as_integer(term.atom->args[1]) > 0 && quotient == nullptr) quotient = &term;
      if (op == Op::Div && term.coefficient > 0 && term.atom->args[1]->op != Op::Const) ratio = &term;
      const auto found = op == Op::Var ? prover_.known_.find(term.atom->var) : prover_.known_.end();
      if (found == prover_.known_.end()) continue;
      const Known& known = found->second;
      if (known.low && known.low.same_as(known.high)) return bound(replaced(form, term, known.low), goal);
      const Expr& end = term.coefficient > 0 ? known.high : known.low;
      if (end && end->op != Op::Const && (innermost == nullptr || known.order > innermost_known->order)) {
        innermost = &term;
        innermost_known = &known;
      }
    }
    if (either != nullptr) return better_case(form, *either, goal);
    if (quotient != nullptr) return without_rounding(form, *quotient, goal);
    if (innermost == nullptr && ratio != nullptr) return by_excess(form, *ratio, goal);
    if (innermost == nullptr) return product != nullptr ? by_factors(form, *product, goal) : infinity;
    return bound(replaced(form, *innermost, innermost->coefficient > 0 ? innermost_known->high : innermost_known->low),
                 goal);
  }

  /// `rest + max(a, b)` is one of `rest + a` and `rest + b`.
  int64_t worse_case(const Linear& form, const Linear::Term& term, std::optional<int64_t> goal) {
    const int64_t first = bound(in_case(form, term, 2), goal);
    if (first == infinity || (goal && first > *goal)) return infinity;
    return std::max(first, bound(in_case(form, term, 1), goal));
  }

  /// With an operand, counted from the last, in place of the term. Selects on one condition all go the same way.
  static Linear in_case(const Linear& form, const Linear::Term& term, size_t from_end) {
    Linear result = form;
    for (const Linear::Term& other : form.terms) {
      const Exprs args = other.atom->args;
      const bool goes_along =
          term.atom->op == Op::Select && other.atom->op == Op::Select && equal(args[0], term.atom->args[0]);
      if (&other == &term || goes_along) result = replaced(result, other, args[args.size() - from_end]);
    }
    return result;
  }

  /// `rest + min(a, b)` is at most both.
  int64_t better_case(const Linear& form, const Linear::Term& term, std::optional<int64_t> goal) {
    const int64_t first = bound(replaced(form, term, term.atom->args[0]), goal);
    if (goal && first <= *goal) return first;
    return std::min(first, bound(replaced(form, term, term.atom->args[1]), goal));
  }

  /// A product of which one factor is not negative is at most the product of their positive bounds.
  int64_t by_factors(const Linear& form, const Linear::Term& term, std::optional<int64_t> goal) {
    const Exprs factors = term.atom->args;
    if (range_of(factors[0]).low < 0 && range_of(factors[1]).low < 0) return infinity;
    const auto most = [&](const Expr& factor) { return std::max<int64_t>(bound_part(Linear(factor)), 0); };
    const int64_t value = saturating_multiply(most(factors[0]), most(factors[1]));
    return value > INT32_MAX ? infinity : bound(replaced(form, term, static_cast<int>(value)), goal);
  }

  /// `(a + d)/d`, which counts tiles, is at most `max(a, 0) + 1` unless `d` is negative.
  int64_t by_excess(const Linear& form, const Linear::Term& term, std::optional<int64_t> goal) {
    const Exprs args = term.atom->args;
    // Not by a new search, which could meet this quotient again in a condition.
    const auto rules_out_negative = [&](const Linear& condition) {
      Linear rest = Linear::difference(0, args[1]);
      rest.add(condition, -1);
      return rest.fits() && by_intervals(rest) <= 0;
    };
    if (!rules_out_negative({}) && std::ranges::none_of(prover_.conditions_, rules_out_negative)) return infinity;
    const int64_t excess = bound_part(Linear::difference(args[0], args[1]));
    return excess >= INT32_MAX ? infinity
                               : bound(replaced(form, term, static_cast<int>(std::max<int64_t>(excess, 0) + 1)), goal);
  }

  /// `k × (a/k)` lies between `a - k + 1` and `a`.
  int64_t without_rounding(const Linear& form, const Linear::Term& term, std::optional<int64_t> goal) {
    const int64_t divisor = *as_integer(term.atom->args[1]);
    const int64_t scale = divisor / std::gcd(divisor, term.coefficient);
    const int64_t multiple = term.coefficient * scale / divisor;
    Linear scaled;
    scaled.add(replaced(form, term, 0), scale);
    scaled.add(term.atom->args[0], multiple);
    if (multiple < 0) scaled.add(static_cast<int>(divisor - 1), -multiple);
    if (goal) goal = saturating_add(saturating_multiply(*goal, scale), scale - 1);
    const int64_t result = bound(scaled, goal);
    return result == infinity ? infinity : arithmetic::div_euclid(result, scale);
  }

  const Prover& prover_;
  int budget_;
  int side_budget_;
  std::vector<std::pair<Expr, ConstantRange>> ranges_;
};

Prover::Prover(const Program& program) {
  // A narrow parameter's type would bound every size made from it, far above the values that it is given.
  for (const Param& param : program.params) {
    if (param.var.type().is_integer()) known_[param.var].range.low = param.var.type().is_unsigned() ? 0 : -infinity;
  }
  for (const Argument& argument : program.arguments) {
    for (const Expr& extent : argument.extents) {
      const Linear form(extent);
      if (!form.fits() || form.terms.size() != 1) continue;
      const auto& [atom, coefficient] = form.terms[0];
      if (atom->op != Op::Var || coefficient < 0) continue;
      int64_t& low = known_[atom->var].range.low;
      low = std::max(low, -arithmetic::div_euclid(form.constant, coefficient));
    }
  }
}

void Prover::declare(const Var& var, const Range& range) {
  Linear last(range.end);
  last.constant -= 1;
  Known known{{-search(Linear::difference(0, range.begin), {}), search(last, {})}};
  known.range.high = std::max(known.range.high, known.range.low);  // An empty loop: anything is true of its body.
  if (!range.begin->has_load) known.low = range.begin;
  if (!range.end->has_load && last.fits()) known.high = last.to_expr();
  known.order = known_.size();
  known.shape = Shape::Linear;
  known_[var] = std::move(known);
}

void Prover::define(const Var& var, const Expr& value) {
  if (!value->type.is_integer()) return;
  Known known{.range = range(value), .order = known_.size(), .shape = shape(value)};
  if (value->type == types::i32 && !value->has_load) known.low = known.high = value;
  known_[var] = std::move(known);
}

void Prover::learn(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) define(let->var, let->value);
  if (const auto* loop = stmt.as<For>()) declare(loop->var, loop->range);
}

Prover Prover::of_whole(const Program& program) {
  Prover prover(program);
  for_each_stmt(program.body, [&](const Stmt& stmt) { prover.learn(stmt); });
  for (const Stmt& stmt : program.body) {
    if (stmt.as<Require>() == nullptr) break;
    prover.assume(stmt.as<Require>()->condition);
  }
  return prover;
}

void Prover::assume(const Expr& condition) {
  collect_inequalities(condition, conditions_);
}

ConstantRange Prover::range(const Expr& expr) const {
  const Type type = expr->type;
  if (type.is_vector() || expr->op == Op::Shuffle || expr->op == Op::Bitcast) return ConstantRange::of(type.element());
  if (!type.is_integer() || expr->op == Op::Const || expr->op == Op::Load) return ConstantRange::of(expr);
  switch (expr->op) {
    case Op::Var: {
      const auto found = known_.find(expr->var);
      return found == known_.end() ? ConstantRange::of(type) : found->second.range;
    }
    case Op::BlockIndex:
    case Op::ThreadIndex: return {0, infinity};
    case Op::Cast: {
      const Expr& value = expr->args[0];
      const ConstantRange before = range(value);
      return !value->type.is_float() && before.fits(type) ? before : ConstantRange::of(type);
    }
    case Op::Select: {
      const ConstantRange a = range(expr->args[1]);
      const ConstantRange b = range(expr->args[2]);
      return {std::min(a.low, b.low), std::max(a.high, b.high)};
    }
    default:
      if (expr->op == Op::Div && equal(expr->args[0], expr->args[1])) return {0, 1};
      return result_range(expr->op, type, range(expr->args[0]),
                          is_binary(expr->op) ? range(expr->args[1]) : ConstantRange());
  }
}

Prover::Shape Prover::shape(const Expr& expr) const {
  if (expr->op == Op::Var) {
    const auto found = known_.find(expr->var);
    return found == known_.end() ? Shape::Fixed : found->second.shape;
  }
  if (expr->op == Op::Load) return Shape::Linear;
  Shape worst = Shape::Fixed;
  for (const Expr& arg : expr->args) worst = std::max(worst, shape(arg));
  if (worst != Shape::Linear) return worst;
  const Op op = expr->op;
  const bool scales = op == Op::Mul || op == Op::Div || op == Op::Mod;
  if (scales && expr->type == types::i32 &&
      std::ranges::any_of(expr->args, [](const Expr& arg) { return arg->op == Op::Const; })) {
    return Shape::Linear;
  }
  const bool adds =
      op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Min || op == Op::Max || op == Op::Select;
  return adds || expr->type.is_bool() ? Shape::Linear : Shape::Curved;
}

int64_t Prover::search(const Linear& form, std::optional<int64_t> goal) const {
  constexpr size_t most_conditions = 8;
  // A comparison that stays undecided costs only tidiness; a size without a bound may cost the whole schedule.
  const int budget = goal ? 200 : 2000;
  int64_t best = Search(*this, budget).bound(form, goal);
  const size_t first = conditions_.size() - std::min(conditions_.size(), most_conditions);
  for (size_t i = first; i < conditions_.size() && !(goal && best <= *goal); ++i) {
    // Subtracting something that is at most 0 gives an upper bound, and a useful one if a term cancels.
    const Linear& condition = conditions_[i];
    const bool related = std::ranges::any_of(
        form.terms, [&](const Linear::Term& term) { return condition.coefficient_of(term.atom) == term.coefficient; });
    if (!related) continue;
    Linear rest = form;
    rest.add(condition, -1);
    best = std::min(best, Search(*this, budget).bound(rest, goal));
  }
  return best;
}

std::optional<int64_t> Prover::maximum(const Expr& expr) const {
  const int64_t most = search(Linear(expr), {});
  return most == infinity ? std::nullopt : std::optional(most);
}

bool Prover::at_most(const Linear& form, int64_t limit) const {
  return search(form, limit) <= limit;
}

Expr negate(const Expr& condition) {
  const Exprs args = condition->args;
  const bool ordered = is_comparison(condition->op) && !args[0]->type.is_float();  // NaN fails every order test.
  switch (condition->op) {
    case Op::Const: return boolean(!condition->value.as<bool>());
    case Op::Not: return args[0];
    case Op::Eq: return binary(Op::Ne, args[0], args[1]);
    case Op::Ne: return binary(Op::Eq, args[0], args[1]);
    default: break;
  }
  if (!ordered) return unary(Op::Not, condition);
  const Op op = condition->op;
  return binary(op == Op::Lt ? Op::Ge : op == Op::Le ? Op::Gt : op == Op::Gt ? Op::Le : Op::Lt, args[0], args[1]);
}

std::vector<Linear> implied_inequalities(const Expr& condition) {
  std::vector<Linear> forms;
  collect_inequalities(condition, forms);
  return forms;
}

}  // namespace stepwell
