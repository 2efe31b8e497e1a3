#include "core/frontend/c/trip_count.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/frontend/c/translator.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"

namespace stepwell::c {
namespace {

/// The count of a comparison that does not fail in time. Another must end the loop, or the loop is refused as too long.
constexpr int never = limits::largest_index + 1;

constexpr const char* wraps = "an unsigned value in its header would wrap around below 0";

Expr or_never(const Expr& fails, const Expr& trips) {
  return select(fails, trips, converted(types::i64, never));
}

void limit(Expr& least, const Expr& count) {
  least = least ? min(least, count) : count;
}

/// Widening keeps an unsigned value, and hides that it is one.
Expr without_widening(const Expr& side) {
  const bool widens = side->op == Op::Cast && side->type.bits == 64 && side->args[0]->type == types::u32;
  return widens ? side->args[0] : side;
}

}  // namespace

std::optional<std::string> TripCount::add(Op op, Expr left, Expr right) {
  if (op == Op::Gt || op == Op::Ge) {
    std::swap(left, right);
    op = op == Op::Gt ? Op::Lt : Op::Le;
  }
  const bool is_unsigned = left->type.is_unsigned();
  if (is_unsigned && op == Op::Le && is_constant(left, 0))
    return "an unsigned counter is never below 0, so the loop would not end";
  Comparison test{op, left, right};
  const Expr compared = op == Op::Ne ? left : without_widening(left);
  test.ends_by_wrapping = op != Op::Ne && compared->type.is_unsigned() && (is_unsigned || uses(left, iteration_));
  Bound lesser = as_bound(test.ends_by_wrapping ? compared : left, variables_);
  Bound greater = as_bound(right, variables_);
  if (is_unsigned && op != Op::Ne) greater.rule_out_wrapping(variables_);

  // The loop goes on while `slack` is above 0.
  Linear slack = Linear::difference(greater.value, lesser.value);
  if (op == Op::Ne && slack.coefficient_of(iteration_) > 0) {
    slack = Linear::difference(lesser.value, greater.value);
    std::swap(test.lesser, test.greater);
  }
  if (op == Op::Le) ++slack.constant;
  const int64_t pace = -slack.coefficient_of(iteration_);
  slack.add_term(iteration_, pace);
  const auto is_curved = [&](const Linear::Term& term) { return uses(term.atom, iteration_); };
  if (pace == 0 || op == Op::Eq || std::abs(pace) > INT32_MAX || std::ranges::any_of(slack.terms, is_curved))
    return "its condition is not a linear bound on its counter";
  if (pace < 0 && (!test.ends_by_wrapping || uses(right, iteration_))) return "its counter moves away from its bound";
  test.pace = static_cast<int>(pace);

  const Overflow overflow = op == Op::Ne ? Overflow() : overflow_of(slack, test.pace);
  if (lesser.is_cut || greater.is_cut || !slack.fits() || std::abs(slack.constant) > 1 << 30 ||
      (overflow.above && has_rivals_)) {
    count_wide(test);
    return std::nullopt;
  }
  need_naturals(lesser);
  need_naturals(greater);
  if (overflow.below) is_ordered = both(is_ordered, binary(op, at_first(lesser.value), at_first(greater.value)));
  count_narrow(test, lesser.value, slack.to_expr());
  return std::nullopt;
}

/// Data may be any int: INT_MAX often stands for no limit, and INT_MIN for the end of an empty range.
TripCount::Overflow TripCount::overflow_of(const Linear& slack, int pace) const {
  const Prover& prover = variables_.prover;
  const auto is_loose = [&](const Linear::Term& term) {
    return variables_.is_data(term.atom) && !prover.range(term.atom).within(-(1 << 30), 1 << 30);
  };
  const auto loose = std::ranges::find_if(slack.terms, is_loose);
  if (loose == slack.terms.end()) return {};
  if (loose->coefficient != 1 || std::ranges::count_if(slack.terms, is_loose) > 1) return {true, true};
  Linear rest = slack;
  rest.add_term(loose->atom, -1);
  Linear negated;
  negated.add(rest, -1);
  return {.below = !prover.at_most(negated, 0), .above = !prover.at_most(rest, 1 - pace)};
}

Expr TripCount::count() const {
  if (!far_) return near_;
  // Analysis must see only the least, or it would scale a vast count past 32 bits.
  return cast(types::i32, near_ ? min(far_, cast(types::i64, max(near_, 0))) : far_);
}

void TripCount::need_naturals(const Bound& bound) {
  for (const Expr& part : bound.naturals) needs.push_back({less_equal(0, part), wraps});
}

Expr TripCount::at_first(const Expr& side) const {
  return simplify(substitute(side, {{iteration_, 0}}));
}

void TripCount::count_narrow(const Comparison& test, const Expr& lesser, const Expr& slack) {
  const Expr first = at_first(lesser);
  if (test.ends_by_wrapping && !variables_.prover.less_equal(0, first)) guard = both(guard, less_equal(0, first));
  if (test.pace < 0) {
    guard = both(guard, less(0, slack));
    return limit(near_, first / -test.pace + 1);
  }
  const Expr trips = (slack + (test.pace - 1)) / test.pace;
  if (test.op != Op::Ne) return limit(near_, trips);
  const Expr meets = simplify(both(less_equal(0, slack), binary(Op::Eq, slack % test.pace, 0)), variables_.prover);
  // A signed counter that misses its bound goes on until it overflows, which needs no check.
  const bool goes_on = has_rivals_ || (variables_.is_data(slack) && test.lesser->type.is_signed());
  if (goes_on && !is_constant(meets, 1)) return limit(far_, or_never(meets, cast(types::i64, trips)));
  needs.push_back({meets, "its counter would miss its bound, or wrap around to reach it"});
  limit(near_, trips);
}

/// In C's own types, which gives the right count but hides it from analysis.
void TripCount::count_wide(const Comparison& test) {
  is_wide = true;
  const Expr lesser = at_first(test.lesser);
  const Expr greater = at_first(test.greater);
  const Type type{TypeKind::UInt, lesser->type.bits};
  const auto number = [&](int value) { return converted(type, value); };
  const auto limited = [&](const Expr& trips) { return cast(types::i64, min(trips, number(never))); };
  const Expr distance = cast(type, greater) - cast(type, lesser);
  const Expr pace = number(std::abs(test.pace));
  if (test.op == Op::Ne)
    return limit(far_, or_never(binary(Op::Eq, distance % pace, number(0)), limited(distance / pace)));
  const bool may_pass_zero = uses(test.greater, iteration_) && (test.pace > 1 || test.op == Op::Le);
  if (has_rivals_ && lesser->type.is_unsigned() && may_pass_zero)
    needs.push_back({less_equal(test.greater, greater), wraps});
  const Expr room = test.pace < 0 ? cast(type, lesser) : test.op == Op::Lt ? distance - number(1) : distance;
  const Expr trips =
      test.pace == 1 && test.op == Op::Lt ? limited(distance) : limited(room / pace) + converted(types::i64, 1);
  limit(far_, select(binary(test.op, lesser, greater), trips, converted(types::i64, 0)));
}

}  // namespace stepwell::c
