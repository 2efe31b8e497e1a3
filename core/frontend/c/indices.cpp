#include "core/frontend/c/indices.h"

#include <algorithm>

#include "core/analysis/constant_range.h"
#include "core/analysis/simplify.h"
#include "core/frontend/c/translator.h"

namespace stepwell::c {
namespace {

/// A counter or a size that is multiplied by more than this may well leave 32 bits.
constexpr int64_t largest_factor = 4096;
/// The same where it is a bound itself, as the start of a large block is.
constexpr int64_t largest_stride = 1 << 24;

bool is_wide_integer(Type type) {
  return type.is_integer() && type.bits >= 32;
}

bool is_quotient(Op op) {
  return op >= Op::Div && op <= Op::ModTrunc;
}

std::optional<int> small_constant(const Expr& value, int64_t limit) {
  const std::optional<int64_t> number = as_integer(value);
  if (!number || *number > limit || *number < -limit) return std::nullopt;
  return static_cast<int>(*number);
}

/// A counter, a size or a small constant.
bool is_moderate(const Expr& value, const Variables& variables, bool must_be_natural) {
  if (value->op == Op::Var) {
    const std::optional<Type> type = variables.type_in_c(value->var);
    return type && (type->is_unsigned() || !must_be_natural);
  }
  const std::optional<int> number = small_constant(value, 1 << 24);
  return number && (*number >= 0 || !must_be_natural);
}

/// The most by which constants multiply a part of it.
int64_t factor_in(const Expr& value) {
  int64_t most = 1;
  int64_t own = 1;
  for (const Expr& operand : value->args) {
    most = std::max(most, factor_in(operand));
    if (value->op == Op::Mul) own = std::max(own, std::abs(as_integer(operand).value_or(1)));
  }
  return saturating_multiply(most, own);
}

class Narrower {
 public:
  Narrower(Variables& variables, bool is_bound) : variables_(variables), is_bound_(is_bound) {}

  Bound run(const Expr& value) {
    result_.value = narrow(value);
    return std::move(result_);
  }

 private:
  Expr narrow(const Expr& value) {
    if (value->type == types::i32 && value->op != Op::Cast) return value;
    if (const Expr same = as_same_i32(value, variables_)) return same;
    const auto operand = [&](size_t i) { return narrow(value->args[i]); };
    // Arithmetic that relies on wrapping has large constants. A loop must still find its counter in a sum.
    const auto is_large = [](const Expr& arg) { return arg->op == Op::Const && !small_constant(arg, 1 << 30); };
    const bool is_kept_sum = is_bound_ && (value->op == Op::Add || value->op == Op::Sub);
    if (!is_wide_integer(value->type) || (std::ranges::any_of(value->args, is_large) && !is_kept_sum))
      return whole(value);
    switch (value->op) {
      case Op::Const: return low_bits(value->value);
      case Op::Var:
        if (const Expr definition = variables_.definition_of(value->var)) return narrow(definition);
        variables_.use_as_size(value->var);
        return whole(value);
      case Op::Cast: return value->args[0]->type.is_integer() ? conversion(value) : whole(value);
      case Op::Neg: return 0 - operand(0);
      case Op::Add:
      case Op::Sub: return binary(value->op, operand(0), operand(1));
      case Op::Mul: return product(operand(0), operand(1));
      case Op::Select: return choice(value);
      case Op::Shl:
        if (const std::optional<int> count = small_constant(value->args[1], 24); count >= 0)
          return product(operand(0), 1 << *count);
        return whole(value);
      case Op::Shr: return small_constant(value->args[1], 31) ? of_all_bits(value) : whole(value);
      case Op::Min:
      case Op::Max: return of_all_bits(value);
      default: return is_quotient(value->op) ? of_all_bits(value) : whole(value);
    }
  }

  [[nodiscard]] bool fits(const Expr& value) const {
    return !is_wide_integer(value->type) || value->type == types::i32 ||
           variables_.prover.range(value).fits(types::i32);
  }

  /// Worked out as C does, and converted last.
  Expr whole(const Expr& value) {
    result_.is_cut |= !fits(value);
    return cast(types::i32, value);
  }

  Expr low_bits(const Scalar& value) {
    const Scalar low = convert(types::i32, value);
    result_.is_cut |= convert(value.type, low) != value || std::abs(low.integer()) > 1 << 30;
    return constant(low);
  }

  Expr product(const Expr& a, const Expr& b) {
    result_.is_cut |= factor_in(a * b) > largest_stride;
    return a * b;
  }

  Expr conversion(const Expr& value) {
    const Expr& from = value->args[0];
    Bound part = Narrower(variables_, is_bound_).run(from);
    if (from->type == types::u32 && value->type.bits == 64) part.rule_out_wrapping(variables_);
    if (is_bound_ && part.is_cut && value->type == types::i32) return value;
    return taken(part);
  }

  Expr choice(const Expr& value) {
    const Expr& test = value->args[0];
    const auto arm = [&](size_t i) {
      Bound part = Narrower(variables_, is_bound_).run(value->args[i]);
      for (Expr& natural : part.naturals) natural = i == 1 ? select(test, natural, 0) : select(test, 0, natural);
      return taken(part);
    };
    return select(test, arm(1), arm(2));
  }

  /// Unlike sums and products, quotients and comparisons need more than the low bits of their operands.
  Expr of_all_bits(const Expr& value) {
    if (!is_bound_ || variables_.is_data(value)) return whole(value);
    std::array<Bound, 2> parts;
    bool varies = false;
    for (const int i : {0, 1}) {
      parts[i] = as_bound(value->args[i], variables_);
      if (value->type.is_unsigned()) parts[i].rule_out_wrapping(variables_);
      if (parts[i].is_cut || factor_in(parts[i].value) > largest_factor) return whole(value);
      for (const Expr& natural : parts[i].naturals) varies |= !variables_.in_params(natural);
    }
    // As in `MIN(i - 3u, 5u)`, where the wrapping does no harm, and may be meant.
    if (varies && fits(value)) return whole(value);
    const Expr a = taken(parts[0]);
    return binary(value->op, a, taken(parts[1]));
  }

  Expr taken(const Bound& part) {
    result_.is_cut |= part.is_cut;
    result_.naturals.insert(result_.naturals.end(), part.naturals.begin(), part.naturals.end());
    return part.value;
  }

  Variables& variables_;
  bool is_bound_;
  Bound result_;
};

}  // namespace

void Bound::rule_out_wrapping(const Variables& variables) {
  if (is_cut || variables.prover.less_equal(0, value)) return;
  is_cut = variables.is_data(value) || simplify(value)->op == Op::Const;
  if (!is_cut) naturals.push_back(value);
}

Expr as_subscript(const Expr& value, Variables& variables) {
  return Narrower(variables, false).run(value).value;
}

Bound as_bound(const Expr& value, Variables& variables) {
  return Narrower(variables, true).run(value);
}

Expr as_extent(const Expr& value, Variables& variables) {
  const Bound bound = as_bound(value, variables);
  return bound.naturals.empty() && !bound.is_cut ? bound.value : converted(types::i32, value);
}

Expr as_same_i32(const Expr& value, const Variables& variables) {
  if (!value->type.is_integer()) return {};
  const bool is_unsigned = value->type.is_unsigned();
  if (value->op == Op::Const) return is_moderate(value, variables, is_unsigned) ? Expr(value->value.as<int>()) : Expr();
  if (value->op == Op::Cast) {
    const Expr& from = value->args[0];
    if (from->op == Op::Var && from->type == types::i32) {
      const bool keeps_value = is_wide_integer(value->type) || variables.type_in_c(from->var) == value->type;
      return keeps_value && is_moderate(from, variables, is_unsigned) ? from : Expr();
    }
    const bool keeps_value = is_wide_integer(value->type) && (from->type.is_unsigned() || !is_unsigned);
    return keeps_value ? as_same_i32(from, variables) : Expr();
  }
  if (value->op == Op::Var) {
    if (const Expr definition = variables.definition_of(value->var)) return as_same_i32(definition, variables);
    return is_moderate(value, variables, false) ? value : Expr();
  }
  if (!is_wide_integer(value->type) || value->args.size() != 2 || value->op == Op::Load) return {};
  const Expr a = as_same_i32(value->args[0], variables);
  const Expr b = as_same_i32(value->args[1], variables);
  if (!a || !b) return {};
  const bool stays_moderate = value->op == Op::Add || (value->op == Op::Sub && !is_unsigned) ||
                              (value->op == Op::Mul && (small_constant(a, 64) || small_constant(b, 64)) &&
                               factor_in(a * b) <= largest_factor) ||
                              is_quotient(value->op) || value->op == Op::Min || value->op == Op::Max;
  return stays_moderate ? binary(value->op, a, b) : Expr();
}

}  // namespace stepwell::c
