#include "passes/gpu/barriers/index_model.h"

#include <algorithm>
#include <utility>

#include "core/ir/traverse.h"

namespace stepwell::barriers {

Affine IndexModel::value(const Expr& expr, Side side) {
  if (--fuel_ < 0) return Affine::lost();
  const auto operand = [&](int i) { return value(expr->args[i], side); };
  switch (expr->op) {
    case Op::Const: return expr->value.integer();
    case Op::Broadcast: return operand(0);
    case Op::Neg: return operand(0) * -1;
    case Op::AlignedRamp:
    case Op::Ramp: {
      const Affine base = operand(0);
      const Affine stride = expr->op == Op::Ramp ? operand(1) : 1;
      return base + product({stride, lane(expr->type.lanes, side)});
    }
    case Op::Add:
    case Op::Sub: break;
    case Op::Mul:
      if (detail_ == Detail::Sums && !as_integer(expr->args[0]) && !as_integer(expr->args[1])) return named(expr, side);
      break;
    case Op::Div:
    case Op::Mod:
    case Op::Min:
    case Op::Max:
      if (detail_ == Detail::Sums || (detail_ == Detail::Coarse && !differs(expr))) return named(expr, side);
      break;
    default: return named(expr, side);
  }
  const Affine a = operand(0);
  const Affine b = operand(1);
  switch (expr->op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return product({a, b});
    case Op::Min: return minimum(a, b);
    case Op::Max: return a + b - minimum(a, b);
    default: return division(expr->op, a, b);
  }
}

Affine IndexModel::bound(const Expr& expr, Side side) {
  const bool was_in_bound = std::exchange(is_in_bound_, true);
  const Affine result = value(expr, side);
  is_in_bound_ = was_in_bound;
  return result;
}

bool IndexModel::differs(const Expr& expr) const {
  return expr->type.is_vector() || expr->has_load || any_var(expr, [&](const Var& var) {
           const Definition* definition = accesses_.definition_of(var);
           return definition != nullptr && definition->depth >= own_depth_;
         });
}

bool IndexModel::is_crowded() const {
  constexpr int few_unknowns = 16;
  return fuel_ < 0 || constraints.unknowns() > few_unknowns;
}

/// A variable, or an expression of which only the range is known.
Affine IndexModel::named(const Expr& expr, Side side) {
  const bool is_common = !differs(expr);
  for (const Named& known : names_) {
    if ((known.side == side || is_common) && equal(known.expr, expr)) return known.value;
  }
  const Definition* definition = expr->op == Op::Var ? accesses_.definition_of(expr->var) : nullptr;
  const Let* let = definition != nullptr ? definition->stmt->as<Let>() : nullptr;
  Affine result = let != nullptr ? value(let->value, side) : constraints.new_unknown();
  if (definition == nullptr) {
    const ConstantRange range = accesses_.host.params.range(expr);
    if (range.has_low()) constraints.add_at_most(range.low, result);
    if (range.has_high()) constraints.add_at_most(result, range.high);
  } else if (let == nullptr) {
    const Range& range = definition->stmt->as<For>()->range;
    const Affine begin = bound(range.begin, side);
    constraints.add_at_most(begin, result);
    constraints.add_at_most(result + 1, bound(range.end, side));
    if (definition->most_iterations) constraints.add_at_most(result + 1, begin + *definition->most_iterations);
  }
  // Memory may change between two reads.
  if (!expr->has_load) names_.push_back({expr, side, result});
  const auto& requirements = accesses_.host.requirements;
  if (const auto found = requirements.find(expr->var); found != requirements.end()) {
    for (const Expr& condition : found->second) assume(condition, true, side);
  }
  return result;
}

Affine IndexModel::lane(int lanes, Side side) {
  std::optional<Affine>& lane = lanes_[static_cast<int>(side)];
  if (lane) return *lane;
  lane = constraints.new_unknown();
  constraints.add_at_most(0, *lane);
  constraints.add_at_most(*lane, lanes - 1);
  return *lane;
}

std::pair<Affine, bool> IndexModel::term(Op op, std::vector<Affine> operands) {
  if (std::ranges::any_of(operands, &Affine::is_lost)) return {Affine::lost(), false};
  for (const Term& known : terms_) {
    if (known.op == op && known.operands == operands) return {known.value, false};
  }
  const Affine unknown = constraints.new_unknown();
  if (!unknown.is_lost) terms_.push_back({op, std::move(operands), unknown});
  return {unknown, true};
}

/// In one normal form, `b + k*min(0, d)`, so that `min(x + 32, w) - x` and `min(32, w - x)` are seen to be equal.
Affine IndexModel::minimum(const Affine& a, const Affine& b) {
  const Affine difference = a - b;
  if (difference.is_constant()) return difference.constant() < 0 ? a : b;
  const int content = difference.content();
  const Affine primitive = difference.divided(content);
  const auto [least, is_new] = term(Op::Min, {primitive});
  if (is_new) {
    constraints.add_at_most(least, 0);
    constraints.add_at_most(least, primitive);
  }
  if (!is_in_bound_) constraints.add_either_zero(least, least - primitive);
  return (content > 0 ? b : a) + least * std::abs(content);
}

Affine IndexModel::division(Op op, const Affine& a, const Affine& b) {
  if (!b.is_constant() || b.constant() <= 0) return term(op, {a, b}).first;
  const auto [quotient, is_new] = term(Op::Div, {a, b});
  const Affine remainder = a - quotient * b.constant();
  if (is_new) {
    constraints.add_at_most(0, remainder);
    constraints.add_at_most(remainder + 1, b);
  }
  return op == Op::Div ? quotient : remainder;
}

/// In one normal form: a constant times sorted factors, none of them a product or a multiple.
Affine IndexModel::product(const std::vector<Affine>& factors) {
  Affine scale = 1;
  std::vector<Affine> primitives;
  for (const Affine& factor : factors) {
    if (factor.is_constant()) {
      scale = scale * factor.constant();
      continue;
    }
    scale = scale * factor.content();
    const Affine primitive = factor.divided(factor.content());
    const auto inner = std::ranges::find(terms_, primitive, &Term::value);
    if (inner != terms_.end() && inner->op == Op::Mul) {
      primitives.insert(primitives.end(), inner->operands.begin(), inner->operands.end());
    } else {
      primitives.push_back(primitive);
    }
  }
  constexpr size_t most_factors = 8;
  if (primitives.size() > most_factors) return Affine::lost();
  if (primitives.empty() || scale.is_lost) return scale;
  std::ranges::sort(primitives, {}, &Affine::numbers);
  if (primitives.size() == 1) return primitives[0] * scale.constant();
  return term(Op::Mul, primitives).first * scale.constant();
}

void IndexModel::assume(const Expr& condition, bool holds, Side side) {
  const Exprs args = condition->args;
  Op op = condition->op;
  if (--fuel_ < 0) return;
  if (op == Op::Not) return assume(args[0], !holds, side);
  if (op == (holds ? Op::And : Op::Or)) {
    for (const Expr& part : args) assume(part, holds, side);
  }
  if (const Definition* definition = op == Op::Var ? accesses_.definition_of(condition->var) : nullptr) {
    assume(definition->stmt->as<Let>()->value, holds, side);
  }
  if (!is_comparison(op) || args[0]->type != types::i32) return;
  if (!holds) op = negate(condition)->op;
  if (op == Op::Ne) return;
  const Affine a = bound(args[0], side);
  const Affine b = bound(args[1], side);
  if (op == Op::Eq) return constraints.add_equal(a, b);
  const int margin = op == Op::Lt || op == Op::Gt ? 1 : 0;
  op == Op::Lt || op == Op::Le ? constraints.add_at_most(a + margin, b) : constraints.add_at_most(b + margin, a);
}

int64_t IndexModel::coefficient(const Affine& sum, const Term& term) const {
  return sum.numbers[std::ranges::find(term.value.numbers, 1) - term.value.numbers.begin()];
}

/// If `rows*stride + rest` is 0 and `rest` is smaller than the stride, both parts are 0: the way back from an offset
/// to its coordinates.
bool IndexModel::split_by_stride(const Affine& zero, const Affine& stride) {
  Affine rows;
  Affine rest = zero;
  for (const Term& known : std::vector(terms_)) {
    const auto factor = std::ranges::find(known.operands, stride);
    if (known.op != Op::Mul || coefficient(zero, known) == 0 || factor == known.operands.end()) continue;
    std::vector<Affine> others = known.operands;
    others.erase(others.begin() + (factor - known.operands.begin()));
    rows = rows + product(others) * coefficient(zero, known);
    rest = rest - known.value * coefficient(zero, known);
  }
  if (rows.is_lost) return false;
  // A factor's normal form may have the other sign, and the rows may all be multiples of something.
  for (const int sign : {1, -1}) {
    const Affine step = stride * rows.content() * sign;
    if (rows != 0 && !(constraints.implies_less(rest, step) && constraints.implies_less(step * -1, rest))) continue;
    add_zero(rows);
    add_zero(rest);
    return true;
  }
  return false;
}

void IndexModel::add_zero(const Affine& zero) {
  constraints.add_equal(zero, 0);
  std::vector<Affine> strides;
  for (const Term& known : terms_) {
    if (known.op != Op::Mul || coefficient(zero, known) == 0) continue;
    // The same stride on both sides is what is wanted, so those that recur come first.
    for (const Affine& factor : known.operands) {
      strides.insert(std::erase(strides, factor) > 0 ? strides.begin() : strides.end(), factor);
    }
  }
  for (const Affine& stride : strides) {
    fuel_ -= 10;
    if (fuel_ < 0 || split_by_stride(zero, stride)) return;
  }
}

/// A fused loop divides by an extent, which is positive because the loop over the product of extents has begun.
void IndexModel::bound_remainders() {
  const auto is_symbolic = [](const Term& known) { return known.op == Op::Mod; };
  if (std::ranges::none_of(terms_, is_symbolic)) return;
  for (const Term& known : terms_) {
    if (known.op != Op::Mul || !constraints.implies_less(0, known.value)) continue;
    for (const Affine& factor : known.operands) {
      if (constraints.implies_less(-1, factor)) constraints.add_at_most(1, factor);
    }
  }
  for (const Term& known : terms_) {
    if (!is_symbolic(known)) continue;
    constraints.add_at_most(0, known.value);
    const Affine& divisor = known.operands[1];
    if (constraints.implies_less(0, divisor)) constraints.add_at_most(known.value + 1, divisor);
  }
}

/// Two numbers with one quotient differ as their remainders do.
void IndexModel::undo_divisions() {
  const std::vector<Term> terms = terms_;
  for (auto a = terms.rbegin(); a != terms.rend(); ++a) {
    for (auto b = a + 1; a->op == Op::Mod && b != terms.rend(); ++b) {
      if (b->op != Op::Mod || a->operands[1] != b->operands[1]) continue;
      const Affine apart = term(Op::Div, a->operands).first - term(Op::Div, b->operands).first;
      const bool is_same = constraints.implies_less(apart, 1) && constraints.implies_less(-1, apart);
      if (is_same && constraints.implies_less(0, a->operands[1]))
        constraints.add_equal(a->operands[0] - a->value, b->operands[0] - b->value);
    }
  }
}

void IndexModel::equate(const Affine& a, const Affine& b) {
  bound_remainders();
  add_zero(a - b);
  undo_divisions();
}

}  // namespace stepwell::barriers
