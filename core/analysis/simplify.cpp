#include "core/analysis/simplify.h"

#include <algorithm>
#include <array>

#include "core/ir/arithmetic.h"
#include "core/ir/evaluate.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

bool is_true(const Expr& expr) {
  return is_constant(expr, 1);
}
bool is_false(const Expr& expr) {
  return is_constant(expr, 0);
}

/// The operands of a chain of one associative operation.
void flatten(Op op, const Expr& expr, std::vector<Expr>& parts) {
  if (expr->op != op) return parts.push_back(expr);
  for (const Expr& arg : expr->args) flatten(op, arg, parts);
}

Expr chain(Op op, const std::vector<Expr>& parts) {
  Expr result = parts.front();
  for (size_t i = 1; i < parts.size(); ++i) result = binary(op, result, parts[i]);
  return result;
}

/// Moves terms into a min or max where they cancel, which shows its bound: `min(x + 32, w) - x` is `min(32, w - x)`.
/// Null if there are none.
Expr cancel_inside(const Linear& form) {
  for (const auto& [atom, sign] : form.terms) {
    if ((atom->op != Op::Min && atom->op != Op::Max) || (sign != 1 && sign != -1) || form.terms.size() == 1) continue;
    std::array<Linear, 2> sides = {Linear(atom->args[0]), Linear(atom->args[1])};
    Linear moved;
    for (const auto& [other, coefficient] : form.terms) {
      const int64_t opposite = -coefficient * sign;
      if (sides[0].coefficient_of(other) == opposite || sides[1].coefficient_of(other) == opposite) {
        moved.add_term(other, coefficient);
      }
    }
    for (Linear& side : sides) side.add(moved, sign);
    if (moved.is_constant() || !sides[0].fits() || !sides[1].fits()) continue;
    Linear result;
    result.add_term(binary(atom->op, sides[0].to_expr(), sides[1].to_expr()), sign);
    result.add(form, 1);
    result.add_term(atom, -sign);
    result.add(moved, -1);
    return result.to_expr();
  }
  return {};
}

class Simplifier {
 public:
  explicit Simplifier(const Prover& prover) : prover_(prover) {}

  Expr simplify(const Expr& expr) const {
    if (expr->args.empty()) return expr;
    const Expr result =
        is_sum(expr) ? sum(simplify_atoms(expr)) : node(map_args(expr, [&](const Expr& arg) { return simplify(arg); }));
    return equal(result, expr) ? expr : result;
  }

 private:
  static bool is_sum(const Expr& expr) {
    return expr->type == types::i32 && (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Neg);
  }

  /// Leaves the additions themselves alone, so that a long sum is normalised once and not at every level.
  Expr simplify_atoms(const Expr& expr) const {
    return is_sum(expr) ? map_args(expr, [&](const Expr& arg) { return simplify_atoms(arg); }) : simplify(expr);
  }

  /// Simplifies the root, given simplified operands.
  Expr node(const Expr& expr) const {
    const Exprs args = expr->args;
    if (expr->op == Op::Load || expr->op == Op::Shuffle || expr->op == Op::Bitcast) return expr;
    if (expr->type.is_vector()) return vector(expr);
    if (std::ranges::all_of(args, [](const Expr& arg) { return arg->op == Op::Const; })) {
      return constant(*evaluate(expr, {}));
    }
    if (expr->op == Op::Select) return choice(expr);
    if (expr->op == Op::Cast) return conversion(expr);
    if (expr->op == Op::Not) return negate(args[0]);
    if (expr->op == Op::And || expr->op == Op::Or) return logic(expr);
    if (args[0]->type == types::i32) return index_arithmetic(expr);
    return args[0]->type.is_integer() ? identity(expr) : expr;
  }

  /// Moves scalar work inside ramps and broadcasts, where it is done once and an access shows its stride.
  Expr vector(const Expr& expr) const {
    const Exprs args = expr->args;
    const int lanes = expr->type.lanes;
    const auto is_broadcast = [](const Expr& arg) { return arg->op == Op::Broadcast; };
    const auto is_affine = [](const Expr& arg) { return arg->op == Op::Broadcast || arg->op == Op::Ramp; };
    const auto first_lane = [&] { return simplify(map_args(expr, [](const Expr& arg) { return arg->args[0]; })); };
    const auto stride = [&](const Expr& arg) { return is_broadcast(arg) ? Expr(0) : arg->args[1]; };
    if (expr->op == Op::Ramp && is_constant(args[1], 0)) return broadcast(args[0], lanes);
    if (std::ranges::all_of(args, is_broadcast)) return broadcast(first_lane(), lanes);
    if (!std::ranges::all_of(args, is_affine)) return expr;
    if (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Neg) {
      return vector(ramp(first_lane(), simplify(map_args(expr, stride)), lanes));
    }
    if (expr->op != Op::Mul || std::ranges::none_of(args, is_broadcast)) return expr;
    const size_t factor = is_broadcast(args[0]) ? 0 : 1;
    return vector(ramp(first_lane(), simplify(stride(args[1 - factor]) * args[factor]->args[0]), lanes));
  }

  Expr index_arithmetic(const Expr& expr) const {
    if (is_comparison(expr->op)) return comparison(expr);
    switch (expr->op) {
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::Neg: return sum(expr);
      case Op::Div:
      case Op::Mod: return division(expr);
      case Op::Min:
      case Op::Max: return extremum(expr);
      case Op::Abs: return prover_.range(expr->args[0]).low >= 0 ? expr->args[0] : expr;
      default: return identity(expr);
    }
  }

  Expr sum(const Expr& expr) const {
    const Linear form(expr);
    if (!form.fits()) {
      const std::optional<Scalar> value = evaluate(expr, {});
      return value ? constant(*value) : expr;
    }
    const Expr cancelled = expr->has_load ? Expr() : cancel_inside(form);
    return cancelled ? simplify(cancelled) : form.to_expr();
  }

  /// Rules that hold whether or not the type wraps.
  static Expr identity(const Expr& expr) {
    if (!is_binary(expr->op)) return expr;
    const Op op = expr->op;
    const Expr& a = expr->args[0];
    const Expr& b = expr->args[1];
    const bool zero_is_neutral = op == Op::Add || op == Op::BitOr || op == Op::BitXor;
    if (is_constant(b, 0) && (zero_is_neutral || op == Op::Sub || op == Op::Shl || op == Op::Shr)) return a;
    if (is_constant(a, 0) && zero_is_neutral) return b;
    if (is_constant(b, 1) && (op == Op::Mul || op == Op::Div || op == Op::DivTrunc)) return a;
    if (is_constant(a, 1) && op == Op::Mul) return b;
    if (equal(a, b) && (op == Op::Min || op == Op::Max || op == Op::BitAnd || op == Op::BitOr)) return a;
    return expr;
  }

  static Expr choice(const Expr& expr) {
    const Exprs args = expr->args;
    if (is_true(args[0]) || equal(args[1], args[2])) return args[1];
    if (is_false(args[0])) return args[2];
    // A select on the same condition inside a branch has only one way to go.
    const auto branch = [&](int i) {
      return args[i]->op == Op::Select && equal(args[i]->args[0], args[0]) ? args[i]->args[i] : args[i];
    };
    const Expr result = with_args(expr, {args[0], branch(1), branch(2)});
    return equal(result, expr) ? expr : choice(result);
  }

  /// `u8(i32(x))` is `x` for a u8, and `f32(i32(x))` is `f32(x)`: the inner cast lost nothing.
  static Expr conversion(const Expr& expr) {
    const Expr& inner = expr->args[0];
    if (inner->op != Op::Cast) return expr;
    const Expr& value = inner->args[0];
    const bool widens = value->type.is_integer() && inner->type.is_integer() && inner->type.bits > value->type.bits &&
                        (inner->type.is_signed() || value->type.is_unsigned());
    const bool round_trip = value->type == expr->type && value->type.is_integer() && inner->type.is_integer() &&
                            inner->type.bits >= value->type.bits;
    return widens || round_trip ? cast(expr->type, value) : expr;
  }

  static Expr logic(const Expr& expr) {
    const bool neutral = expr->op == Op::And;
    std::vector<Expr> parts;
    flatten(expr->op, expr, parts);
    std::vector<Expr> kept;
    for (const Expr& part : parts) {
      if (part->op == Op::Const && is_true(part) != neutral) return part;
      const auto repeats = [&](const Expr& other) { return equal(part, other); };
      if (part->op != Op::Const && std::ranges::none_of(kept, repeats)) kept.push_back(part);
    }
    return kept.empty() ? boolean(neutral) : chain(expr->op, kept);
  }

  /// `(k*a + b)/k` is `a + b/k`, and `(k*a + b) % k` is `b % k`.
  Expr division(const Expr& expr) const {
    const std::optional<int64_t> divisor = as_integer(expr->args[1]);
    if (divisor == 0 || is_constant(expr->args[0], 0)) return 0;
    if (divisor == 1) return expr->op == Op::Div ? expr->args[0] : 0;
    const Linear dividend(expr->args[0]);
    if (!(divisor > 0) || expr->has_load || !dividend.fits()) return expr;
    Linear whole;
    Linear rest;
    for (const auto& [atom, coefficient] : dividend.terms) {
      if (coefficient % *divisor == 0) {
        whole.add_term(atom, coefficient / *divisor);
      } else {
        rest.add_term(atom, coefficient);
      }
    }
    whole.constant = dividend.constant / *divisor;
    rest.constant = dividend.constant % *divisor;
    const Expr remainder = rest.to_expr();
    const ConstantRange range = prover_.range(remainder);
    const int64_t quotient = arithmetic::div_euclid(range.low, *divisor);
    const bool known = range.fits(types::i32) && arithmetic::div_euclid(range.high, *divisor) == quotient;
    if (expr->op == Op::Mod) {
      rest.constant -= known ? quotient * *divisor : 0;
      return known && rest.fits() ? rest.to_expr() : remainder % expr->args[1];
    }
    whole.add(known ? Expr(static_cast<int>(quotient)) : remainder / expr->args[1], 1);
    return whole.fits() ? whole.to_expr() : expr;
  }

  /// Drops each operand of a chain of min or max that another makes redundant.
  Expr extremum(const Expr& expr) const {
    const auto wins = [&](const Expr& a, const Expr& b) {
      return expr->op == Op::Min ? prover_.less_equal(a, b) : prover_.less_equal(b, a);
    };
    if (wins(expr->args[0], expr->args[1])) return expr->args[0];
    if (wins(expr->args[1], expr->args[0])) return expr->args[1];
    std::vector<Expr> kept;
    std::vector<Expr> others;
    flatten(expr->op, expr->args[0], kept);
    flatten(expr->op, expr->args[1], others);
    if (kept.size() + others.size() == 2) return expr;
    for (const Expr& other : others) {
      if (std::ranges::any_of(kept, [&](const Expr& part) { return wins(part, other); })) continue;
      std::erase_if(kept, [&](const Expr& part) { return wins(other, part); });
      kept.push_back(other);
    }
    return chain(expr->op, kept);
  }

  Expr comparison(const Expr& expr) const {
    const Op op = expr->op;
    const Expr& a = expr->args[0];
    const Expr& b = expr->args[1];
    if (const std::optional<bool> truth = decide(op, a, b)) return boolean(*truth);
    // `a < min(b, c)` is `a < c` where `a < b` is certain.
    if ((op == Op::Lt || op == Op::Le) && b->op == Op::Min) {
      if (decide(op, a, b->args[0]) == true) return comparison(binary(op, a, b->args[1]));
      if (decide(op, a, b->args[1]) == true) return comparison(binary(op, a, b->args[0]));
    }
    if ((op == Op::Lt || op == Op::Le) && a->op == Op::Max) {
      if (decide(op, a->args[0], b) == true) return comparison(binary(op, a->args[1], b));
      if (decide(op, a->args[1], b) == true) return comparison(binary(op, a->args[0], b));
    }
    return without_common_terms(expr);
  }

  [[nodiscard]] std::optional<bool> decide(Op op, const Expr& a, const Expr& b) const {
    if (op == Op::Gt || op == Op::Ge) return decide(op == Op::Gt ? Op::Lt : Op::Le, b, a);
    const Linear excess = Linear::difference(a, b);
    const Linear shortfall = Linear::difference(b, a);
    if (op == Op::Lt || op == Op::Le) {
      if (prover_.at_most(excess, op == Op::Lt ? -1 : 0)) return true;
      if (prover_.at_most(shortfall, op == Op::Lt ? 0 : -1)) return false;
    } else {
      if (prover_.at_most(excess, -1) || prover_.at_most(shortfall, -1)) return op == Op::Ne;
      if (prover_.at_most(excess, 0) && prover_.at_most(shortfall, 0)) return op == Op::Eq;
    }
    return std::nullopt;
  }

  static Expr without_common_terms(const Expr& expr) {
    if (expr->has_load) return expr;
    Linear left(expr->args[0]);
    Linear right(expr->args[1]);
    Linear common;
    for (const auto& [atom, coefficient] : left.terms) {
      if (right.coefficient_of(atom) == coefficient) common.add_term(atom, coefficient);
    }
    if (left.constant > 0 && right.constant > 0) common.constant = std::min(left.constant, right.constant);
    if (!left.fits() || !right.fits() || (common.is_constant() && common.constant == 0)) return expr;
    left.add(common, -1);
    right.add(common, -1);
    return binary(expr->op, left.to_expr(), right.to_expr());
  }

  const Prover& prover_;
};

}  // namespace

Expr simplify(const Expr& expr, const Prover& prover) {
  return Simplifier(prover).simplify(expr);
}

Expr simplify_bound(const Expr& bound, const Prover& prover) {
  Expr simple = simplify(bound, prover);
  const Linear form(simple);
  if (!form.fits() || form.constant == 0 || form.terms.size() != 1 || form.terms[0].coefficient != 1) return simple;
  const Expr& atom = form.terms[0].atom;
  if (atom->op != Op::Min && atom->op != Op::Max) return simple;
  return map_args(atom, [&](const Expr& arg) { return simplify_bound(arg + static_cast<int>(form.constant), prover); });
}

Expr extent_of(const Range& range, const Prover& prover) {
  return simplify_bound(range.end - range.begin, prover);
}

}  // namespace stepwell
