#include "core/analysis/intervals.h"

#include <algorithm>

#include "core/analysis/overflow.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

/// A variable's bound past this size costs more to carry than it is worth, and could double with every let.
constexpr int largest_kept = 2000;

/// A producer's guard has a limit that its consumer's guard limits. Each further level multiplies the cost.
constexpr int most_narrowings = 2;

/// Null unless both are known.
Expr if_both(Op op, const Expr& a, const Expr& b) {
  return a && b ? binary(op, a, b) : Expr();
}

/// Null only if neither is known.
Expr if_either(Op op, const Expr& a, const Expr& b) {
  return a && b ? binary(op, a, b) : a ? a : b;
}

Interval from_constants(ConstantRange range, Type type) {
  const auto end = [&](int64_t value) {
    return ConstantRange{value, value}.fits(type) ? constant(type, value) : Expr();
  };
  return {end(range.low), end(range.high)};
}

/// The low end says whether a condition holds throughout its operands' intervals, and the high end whether anywhere.
Interval truth(const Expr& condition, const Interval& a, const Interval& b) {
  const Op op = condition->op;
  if (!a.bounded() || !b.bounded()) return Intervals::anything(condition->type);
  if (op == Op::And || op == Op::Or) return {binary(op, a.low, b.low), binary(op, a.high, b.high)};
  if (!is_comparison(op) || op == Op::Eq || op == Op::Ne || condition->args[0]->type != types::i32)
    return Intervals::anything(condition->type);
  const Interval result = {binary(op, a.high, b.low), binary(op, a.low, b.high)};
  return op == Op::Lt || op == Op::Le ? result : Interval{result.high, result.low};
}

/// The interval of one operation's result, from those of its operands.
class Rules {
 public:
  Rules(const Prover& prover, Type type) : prover_(prover), type_(type) {}

  [[nodiscard]] Interval operation(Op op, const Interval& a, const Interval& b) const {
    if (op == Op::Min || op == Op::Max) return extremum(op, a, b);
    if (type_.is_float()) {
      Interval result = arithmetic(op, a, b);
      result.may_be_nan |= a.may_be_nan || !a.bounded() || (is_binary(op) && (b.may_be_nan || !b.bounded()));
      return result;
    }
    Interval result = type_.is_exact() ? arithmetic(op, a, b) : Interval();
    if (result.bounded()) return result;
    const Interval fallback = from_constants(result_range(op, type_, constants(a, type_), constants(b, type_)), type_);
    return {result.low ? result.low : fallback.low, result.high ? result.high : fallback.high};
  }

  /// Tighter and shorter than a product, whose factors vary apart.
  [[nodiscard]] Interval square(const Interval& a) const {
    if (!a.bounded()) return {number(0), {}};
    const Expr nearest = max(max(a.low, unary(Op::Neg, a.high)), number(0));
    const Expr furthest = magnitude(a).high;
    return {nearest * nearest, furthest * furthest};
  }

  /// Where the condition is decided, only one side counts.
  [[nodiscard]] Interval choice(const Interval& condition, const Interval& a, const Interval& b) const {
    if (type_ != types::i32 || !a.bounded() || !b.bounded() || !condition.bounded()) {
      return {if_both(Op::Min, a.low, b.low), if_both(Op::Max, a.high, b.high), a.may_be_nan || b.may_be_nan};
    }
    const auto end = [&](Op op, const Expr& x, const Expr& y) {
      const Expr if_always = select(condition.low, x, y);
      return condition.is_point() ? if_always : binary(op, if_always, select(condition.high, x, y));
    };
    return {end(Op::Min, a.low, b.low), end(Op::Max, a.high, b.high)};
  }

  [[nodiscard]] Interval conversion(const Interval& value, Type from) const {
    const bool keeps_order = type_.is_float() || from.is_float() || (from == types::i32 && type_ == types::i64);
    const ConstantRange range = keeps_order ? ConstantRange() : constants(value, from);
    if (!keeps_order && !range.fits(type_)) return Intervals::anything(type_);
    const Interval all = Intervals::anything(type_);
    Interval result = {value.low ? cast(type_, value.low) : all.low, value.high ? cast(type_, value.high) : all.high,
                       value.may_be_nan && type_.is_float()};
    if (value.may_be_nan && !type_.is_float()) {
      result = {if_both(Op::Min, result.low, number(0)), if_both(Op::Max, result.high, number(0))};
    }
    return result;
  }

 private:
  [[nodiscard]] Expr number(int value) const { return constant(type_, value); }

  [[nodiscard]] ConstantRange constants(const Interval& interval, Type type) const {
    ConstantRange range = ConstantRange::of(type);
    if (interval.low) range.low = prover_.range(simplify(interval.low, prover_)).low;
    if (interval.high) range.high = prover_.range(simplify(interval.high, prover_)).high;
    return range;
  }

  /// Whether an end is known to be at least `least`.
  [[nodiscard]] bool at_least(const Expr& end, int least) const {
    if (!end) return false;
    const Expr value = simplify(end, prover_);
    if (type_.is_float()) return value->op == Op::Const && value->value.real() >= least;
    return type_ == types::i32 ? prover_.less_equal(least, value) : prover_.range(value).low >= least;
  }

  static Interval extremum(Op op, const Interval& a, const Interval& b) {
    // A NaN operand gives way to the other one, so its own bound limits nothing.
    const auto inner = [&](const Expr& x, const Expr& y) {
      if (a.may_be_nan && b.may_be_nan) return if_both(op == Op::Min ? Op::Max : Op::Min, x, y);
      return a.may_be_nan ? y : b.may_be_nan ? x : if_either(op, x, y);
    };
    const bool may_be_nan = a.may_be_nan && b.may_be_nan;
    if (op == Op::Min) return {if_both(op, a.low, b.low), inner(a.high, b.high), may_be_nan};
    return {inner(a.low, b.low), if_both(op, a.high, b.high), may_be_nan};
  }

  [[nodiscard]] Interval arithmetic(Op op, const Interval& a, const Interval& b) const {
    const auto each = [&](const Expr& low, const Expr& high) {
      return Interval{low ? unary(op, low) : low, high ? unary(op, high) : high};
    };
    switch (op) {
      case Op::Add: return {if_both(op, a.low, b.low), if_both(op, a.high, b.high)};
      case Op::Sub: return {if_both(op, a.low, b.high), if_both(op, a.high, b.low)};
      case Op::Neg: return each(a.high, a.low);
      case Op::Mul: return a.is_point() && !b.is_point() ? product(b, a) : product(a, b);
      case Op::Div: return quotient(a, b);
      case Op::Mod: return remainder(a, b);
      case Op::Shr: return b.is_point() ? Interval{if_both(op, a.low, b.low), if_both(op, a.high, b.low)} : Interval();
      case Op::Abs: return magnitude(a);
      case Op::Floor:
      case Op::Ceil:
      case Op::Round: return each(a.low, a.high);
      case Op::Sqrt: return at_least(a.low, 0) ? each(a.low, a.high) : Interval{number(0), {}, true};
      case Op::Sin:
      case Op::Cos:
      case Op::Tanh: return {number(-1), number(1)};
      default: return {.may_be_nan = type_.is_float()};
    }
  }

  static Interval over_corners(Op op, const Interval& a, const Interval& b) {
    if (!a.bounded() || !b.bounded()) return {};
    Interval result;
    for (const Expr& y : {b.low, b.high}) {
      for (const Expr& x : {a.low, a.high}) {
        const Expr corner = binary(op, x, y);
        result = {if_either(Op::Min, result.low, corner), if_either(Op::Max, result.high, corner)};
      }
      if (b.is_point()) break;
    }
    return result;
  }

  [[nodiscard]] Interval product(const Interval& a, const Interval& b) const {
    if (at_least(b.low, 0) && (b.is_point() || at_least(a.low, 0))) {
      return {if_both(Op::Mul, a.low, b.low), if_both(Op::Mul, a.high, b.high)};
    }
    return over_corners(Op::Mul, a, b);
  }

  [[nodiscard]] Interval quotient(const Interval& a, const Interval& b) const {
    const bool positive = at_least(b.low, 1);
    Interval result;
    if (b.is_point() && (positive || (!type_.is_float() && at_least(b.low, 0)))) {
      result = {if_both(Op::Div, a.low, b.low), if_both(Op::Div, a.high, b.low)};
    } else if (b.is_point() || positive) {
      result = over_corners(Op::Div, a, b);
    } else if (!type_.is_float() && a.bounded()) {  // Dividing by an integer never moves away from zero.
      const Expr reach = max(unary(Op::Neg, a.low), a.high);
      result = {at_least(a.low, 0) && at_least(b.low, 0) ? number(0) : unary(Op::Neg, reach), reach};
    }
    const bool nonzero = positive || (b.is_point() && b.low->op == Op::Const && b.low->value.real() != 0);
    result.may_be_nan = type_.is_float() && !nonzero;
    return result;
  }

  [[nodiscard]] Interval remainder(const Interval& a, const Interval& divisor) const {
    if (!divisor.bounded()) return {number(0), {}};
    if (type_ == types::i32 && a.bounded() && at_least(a.low, 0) && at_least(divisor.low - a.high, 1)) return a;
    const Expr largest = at_least(divisor.low, 0) ? divisor.high : max(divisor.high, unary(Op::Neg, divisor.low));
    return {number(0), max(largest - number(1), number(0))};
  }

  [[nodiscard]] Interval magnitude(const Interval& a) const {
    if (at_least(a.low, 0)) return a;
    if (a.bounded()) return {number(0), max(unary(Op::Neg, a.low), a.high)};
    return type_.is_float() ? Interval{number(0), {}} : Interval();
  }

  const Prover& prover_;
  Type type_;
};

}  // namespace

Interval hull(const Interval& a, const Interval& b, const Prover& prover) {
  const auto outer = [&](Op op, const Expr& x, const Expr& y) {
    return equal(x, y) ? x : x && y ? simplify(binary(op, x, y), prover) : Expr();
  };
  return {outer(Op::Min, a.low, b.low), outer(Op::Max, a.high, b.high), a.may_be_nan || b.may_be_nan};
}

Interval Intervals::anything(Type type) {
  if (type.is_vector()) return {};
  return type.is_float() ? Interval{.may_be_nan = true} : from_constants(ConstantRange::of(type), type);
}

void Intervals::vary(const Var& var, const Interval& interval) {
  const auto is_long = [](const Expr& end) { return end && end->size > largest_kept; };
  varying_[var] = is_long(interval.low) || is_long(interval.high) ? anything(var.type()) : interval;
}

void Intervals::vary(const Var& var, const Range& range) {
  vary(var, Interval{of(range.begin).low, of(range.end - 1).high});
}

bool Intervals::confine(const Var& var, const Range& range) {
  const auto found = varying_.find(var);
  if (found == varying_.end() || found->second.is_point() || !equal(found->second.low, of(range.begin).low))
    return false;
  vary(var, range);
  return true;
}

void Intervals::learn(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) define(let->var, let->value);
  if (const auto* loop = stmt.as<For>()) vary(loop->var, loop->range);
  if (const auto* task = stmt.as<Task>(); task != nullptr && task->var) vary(task->var, task->range);
  const auto* threads = stmt.as<ThreadBody>();
  for (int axis = 0; threads != nullptr && axis < 3; ++axis) {
    if (threads->vars[axis]) vary(threads->vars[axis], Range{0, threads->extents[axis]});
  }
}

bool Intervals::depends_on_varying(const Expr& expr) const {
  return any_var(expr, [&](const Var& var) { return varying_.contains(var); });
}

void Intervals::assume(const Expr& condition) {
  for (Linear& form : implied_inequalities(condition)) conditions_.push_back(std::move(form));
}

Interval Intervals::of(const Expr& expr) const {
  // By algebra alone: the prover might drop a clamp for a reason that interval arithmetic cannot see.
  Interval interval = visit(expr->type == types::i32 ? simplify(expr) : expr, most_narrowings);
  const Interval all = anything(expr->type);
  const auto tidy = [&](const Expr& end, const Expr& fallback) {
    return end && end->size <= 16 * largest_kept && !overflows(end, {}) ? simplify(end, prover_) : fallback;
  };
  const bool is_point = interval.is_point();
  interval.low = tidy(interval.low, all.low);
  interval.high = tidy(interval.high, all.high);
  if ((is_point || !expr->type.is_float()) && equal(interval.low, interval.high)) interval.high = interval.low;
  return interval;
}

Interval Intervals::visit(const Expr& expr, int narrowings) const {
  Interval interval = combine(expr, narrowings);
  if (narrowings > 0 && expr->type == types::i32 && !interval.is_point()) narrow(expr, interval, narrowings);
  if (expr->type != types::i32 || !abbreviate) return interval;
  const auto shorter = [&](const Expr& end) { return end && !end->has_load ? abbreviate(end) : end; };
  const Expr low = shorter(interval.low);
  return {low, interval.is_point() ? low : shorter(interval.high)};
}

Interval Intervals::combine(const Expr& expr, int narrowings) const {
  const Type type = expr->type;
  if (expr->op == Op::Var) {
    const auto found = varying_.find(expr->var);
    if (found != varying_.end()) return found->second;
  }
  if (type.is_vector()) return {};
  if (expr->op == Op::Shuffle || (expr->op == Op::Load && !load_bounds)) return anything(type);
  std::vector<Interval> args;
  args.reserve(expr->args.size());
  for (const Expr& arg : expr->args) args.push_back(visit(arg, narrowings));
  const bool fixed = std::ranges::all_of(args, &Interval::is_point);
  const auto fixed_expr = [&] {
    std::vector<Expr> points;
    points.reserve(args.size());
    for (const Interval& arg : args) points.push_back(arg.low);
    return with_args(expr, std::move(points));
  };
  if (expr->op == Op::Load) return load_bounds(fixed ? fixed_expr() : expr, fixed);
  if (fixed) return Interval::point(fixed_expr());
  if (expr->op == Op::Bitcast) return anything(type);
  if (type.is_bool()) return truth(expr, args[0], args.back());
  if (expr->op == Op::Cast) return Rules(prover_, type).conversion(args[0], expr->args[0]->type);
  if (expr->op == Op::Select) return Rules(prover_, type).choice(args[0], args[1], args[2]);
  if (expr->op == Op::Mul && type == types::i32 && equal(expr->args[0], expr->args[1]))
    return Rules(prover_, type).square(args[0]);
  return Rules(prover_, type).operation(expr->op, args[0], args.back());
}

/// If `expr` and a condition differ only in what does not vary, that difference bounds `expr`.
void Intervals::narrow(const Expr& expr, Interval& interval, int narrowings) const {
  if (conditions_.empty()) return;
  const Linear form(expr);
  const auto varies = [&](const Linear::Term& term) { return term.atom->has_load || depends_on_varying(term.atom); };
  const auto first_varying = std::ranges::find_if(form.terms, varies);
  if (first_varying == form.terms.end()) return;
  for (const Linear& condition : conditions_) {
    const int64_t coefficient = condition.coefficient_of(first_varying->atom);
    if (coefficient != first_varying->coefficient && coefficient != -first_varying->coefficient) continue;
    const bool from_above = coefficient == first_varying->coefficient;
    Linear rest = form;
    rest.add(condition, from_above ? -1 : 1);
    // What is left may vary itself, as when `x < end` and `end` is a let.
    const bool partial = std::ranges::any_of(
        rest.terms, [&](const Linear::Term& term) { return varies(term) && form.coefficient_of(term.atom) != 0; });
    if (partial || !rest.fits()) continue;
    const Interval limit = visit(rest.to_expr(), narrowings - 1);
    if (from_above) interval.high = if_either(Op::Min, interval.high, limit.high);
    if (!from_above) interval.low = if_either(Op::Max, interval.low, limit.low);
  }
}

}  // namespace stepwell
