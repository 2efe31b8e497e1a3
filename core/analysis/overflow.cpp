#include "core/analysis/overflow.h"

#include <unordered_set>

#include "core/ir/traverse.h"
#include "core/support/error.h"
#include "core/support/limits.h"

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

class BoundsChecker {
 public:
  explicit BoundsChecker(const Program& program) : values_(param_bindings(program)) {}

  void check(const Block& block) {
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) bind(*let);
      if (const auto* loop = stmt.as<For>(); loop != nullptr && !may_run(stmt, *loop)) continue;
      const auto* branch = stmt.as<If>();
      const std::optional<int64_t> taken =
          branch != nullptr ? evaluate_integer(branch->condition, values_) : std::nullopt;
      if (taken) {
        check(*taken != 0 ? branch->then_body : branch->else_body);
      } else {
        for_each_body(stmt, [&](const Block& body) { check(body); });
      }
    }
  }

 private:
  [[nodiscard]] bool is_wrong(const Expr& expr) const {
    return overflows(expr, values_) ||
           (!wrong_.empty() && any_var(expr, [&](const Var& var) { return wrong_.contains(var); }));
  }

  void bind(const Let& let) {
    if (let.value->has_load) return;
    if (is_wrong(let.value)) wrong_.insert(let.var);
    if (const std::optional<Scalar> value = evaluate(let.value, values_)) values_[let.var] = *value;
  }

  [[nodiscard]] bool may_run(const Stmt& stmt, const For& loop) const {
    if (is_wrong(loop.range.begin) || is_wrong(loop.range.end))
      throw refusal(stmt.where(), "at these sizes, the bounds of the loop over {} do not fit in 32 bits",
                    loop.var.name());
    const std::optional<int64_t> begin = evaluate_integer(loop.range.begin, values_);
    const std::optional<int64_t> end = evaluate_integer(loop.range.end, values_);
    if (!begin || !end) return true;
    if (*end > *begin && std::max({-*begin, *end, *end - *begin}) > limits::largest_index) {
      throw refusal(stmt.where(), "the loop over {} runs from {} to {}, but the limit for an index or a count is {}",
                    loop.var.name(), *begin, *end, limits::largest_index);
    }
    return *end > *begin;
  }

  Bindings values_;
  /// Lets whose values have overflowed.
  std::unordered_set<Var> wrong_;
};

}  // namespace

void check_loop_bounds(const Program& program) {
  BoundsChecker(program).check(program.body);
}

bool overflows(const Expr& expr, const Bindings& bindings) {
  bool overflowed = false;
  checked_value(expr, bindings, overflowed);
  return overflowed;
}

}  // namespace stepwell
