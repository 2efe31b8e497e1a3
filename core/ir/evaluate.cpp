#include "core/ir/evaluate.h"

namespace stepwell {

Bindings param_bindings(const Program& program) {
  Bindings bindings;
  for (const Param& param : program.params) bindings.emplace(param.var, param.value);
  return bindings;
}

std::optional<Scalar> evaluate(const Expr& expr, const Bindings& bindings) {
  if (!expr || expr->has_load || expr->type.is_vector() || expr->op == Op::BlockIndex || expr->op == Op::ThreadIndex)
    return std::nullopt;
  if (expr->op == Op::Const) return expr->value;
  if (expr->op == Op::Var) {
    const auto found = bindings.find(expr->var);
    return found == bindings.end() ? std::nullopt : std::optional(found->second);
  }
  const std::optional<Scalar> first = evaluate(expr->args[0], bindings);
  if (!first || expr->op == Op::Bitcast) return std::nullopt;
  if (expr->op == Op::Select) return evaluate(expr->args[first->as<bool>() ? 1 : 2], bindings);
  if (expr->op == Op::Cast) return convert(expr->type, *first);
  if (is_unary(expr->op)) return apply(expr->op, *first);
  const std::optional<Scalar> second = evaluate(expr->args[1], bindings);
  return second ? std::optional(apply(expr->op, *first, *second)) : std::nullopt;
}

std::optional<int64_t> evaluate_integer(const Expr& expr, const Bindings& bindings) {
  const std::optional<Scalar> value = evaluate(expr, bindings);
  return value ? std::optional(value->integer()) : std::nullopt;
}

std::string fill_message(const std::string& message, const std::vector<Scalar>& values) {
  std::string text = message;
  size_t position = 0;
  for (const Scalar& value : values) {
    position = text.find("{}", position);
    if (position == std::string::npos) break;
    text.replace(position, 2, to_string(value));
  }
  return text;
}

}  // namespace stepwell
