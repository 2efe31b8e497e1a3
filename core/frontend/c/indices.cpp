#include "core/frontend/c/indices.h"

#include <algorithm>

#include "core/analysis/constant_range.h"
#include "core/ir/traverse.h"

namespace stepwell::c {
namespace {

/// A counter or a size that is multiplied by more than this may well leave 32 bits.
constexpr int64_t largest_factor = 4096;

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

/// Whether what `narrow` gave may be only the low bits of the value, as for a hash.
bool may_be_cut(const Expr& narrowed) {
  bool is_cut = factor_in(narrowed) > largest_factor;
  for_each_node(narrowed, [&](const Expr& node) {
    is_cut |= node->op == Op::Cast && node->type == types::i32 && is_wide_integer(node->args[0]->type);
  });
  return is_cut;
}

Expr narrow(const Expr& value, Variables& variables, bool is_bound) {
  if (value->type == types::i32 && value->op != Op::Cast) return value;
  if (const Expr same = as_same_i32(value, variables)) return same;
  const auto operand = [&](size_t i) { return narrow(value->args[i], variables, is_bound); };
  // Arithmetic that relies on wrapping has large constants.
  const auto is_large = [](const Expr& arg) { return arg->op == Op::Const && !small_constant(arg, 1 << 30); };
  if (!is_wide_integer(value->type) || std::ranges::any_of(value->args, is_large)) return cast(types::i32, value);
  switch (value->op) {
    case Op::Const: return constant(convert(types::i32, value->value));
    case Op::Var:
      if (const Expr definition = variables.definition_of(value->var)) return narrow(definition, variables, is_bound);
      variables.use_as_size(value->var);
      break;
    case Op::Cast:
      if (value->args[0]->type.is_integer()) return operand(0);
      break;
    case Op::Neg: return 0 - operand(0);
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return binary(value->op, operand(0), operand(1));
    case Op::Select: return select(value->args[0], operand(1), operand(2));
    case Op::Shl:
      if (const std::optional<int> count = small_constant(value->args[1], 24); count >= 0)
        return operand(0) * (1 << *count);
      break;
    default: break;
  }
  // Unlike sums and products, these need more than the low bits of their operands.
  const bool needs_all_bits =
      is_quotient(value->op) || value->op == Op::Min || value->op == Op::Max || value->op == Op::Shr;
  if (is_bound && needs_all_bits && !variables.is_data(value)) {
    const Expr a = operand(0);
    const Expr narrowed = binary(value->op, a, operand(1));
    if (!may_be_cut(narrowed)) return narrowed;
  }
  return cast(types::i32, value);
}

}  // namespace

Expr as_subscript(const Expr& value, Variables& variables) {
  return narrow(value, variables, false);
}

Expr as_bound(const Expr& value, Variables& variables) {
  return narrow(value, variables, true);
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
