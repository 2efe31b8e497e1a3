#include "core/analysis/overflow.h"

namespace stepwell {
namespace {

std::optional<Scalar> checked_value(const Expr& expr, const Bindings& bindings, bool& overflowed) {
  if (expr->args.empty()) return evaluate(expr, bindings);
  const std::optional<Scalar> a = checked_value(expr->args[0], bindings, overflowed);
  std::optional<Scalar> b;
  for (size_t i = 1; i < expr->args.size(); ++i) b = checked_value(expr->args[i], bindings, overflowed);
  if (!a || !b || !is_binary(expr->op)) return a && expr->args.size() == 1 ? evaluate(expr, bindings) : std::nullopt;
  const Scalar result = apply(expr->op, *a, *b);
  if (expr->type == types::i32 && (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul)) {
    overflowed |= apply(expr->op, convert(types::i64, *a), convert(types::i64, *b)).integer() != result.integer();
  }
  return result;
}

}  // namespace

bool overflows(const Expr& expr, const Bindings& bindings) {
  bool overflowed = false;
  checked_value(expr, bindings, overflowed);
  return overflowed;
}

}  // namespace stepwell
