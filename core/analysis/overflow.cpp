#include "core/analysis/overflow.h"

#include <algorithm>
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
  explicit BoundsChecker(const Program& program) : program_(program), values_(param_bindings(program)) {}

  void check(const Block& block) {
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) bind(let->var, let->value);
      if (const auto* loop = stmt.as<For>(); loop != nullptr && !may_run(stmt, loop->var, loop->range)) continue;
      const auto* task = stmt.as<Task>();
      if (task != nullptr && task->var && !may_run(stmt, task->var, task->range)) continue;
      if (const auto* threads = stmt.as<ThreadBody>()) check_extents(stmt, threads->extents, "block");
      if (const auto* launch = stmt.as<Launch>()) check_launch(stmt, *launch);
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

  /// A kernel's variables are bound anew for each launch.
  void bind(const Var& var, const Expr& expr) {
    const bool overflowed = !expr->has_load && is_wrong(expr);
    const std::optional<Scalar> value = expr->has_load ? std::nullopt : evaluate(expr, values_);
    wrong_.erase(var);
    values_.erase(var);
    if (overflowed) wrong_.insert(var);
    if (value) values_[var] = *value;
  }

  void check_extents(const Stmt& stmt, const Dim3& extents, std::string_view what) const {
    if (std::ranges::any_of(extents, [&](const Expr& extent) { return is_wrong(extent); }))
      throw refusal(stmt.where(), "at these sizes, an extent of this {} does not fit in 32 bits", what);
  }

  void check_launch(const Stmt& stmt, const Launch& launch) {
    check_extents(stmt, launch.grid, "grid");
    check_extents(stmt, launch.block, "block");
    const auto is_empty = [&](const Expr& extent) { return evaluate_integer(extent, values_).value_or(1) <= 0; };
    if (std::ranges::any_of(launch.grid, is_empty)) return;
    const Kernel& kernel = *program_.find_kernel(launch.kernel);
    for (size_t i = 0; i < kernel.scalars.size(); ++i) bind(kernel.scalars[i], launch.scalars[i]);
    check(kernel.body);
  }

  [[nodiscard]] bool may_run(const Stmt& stmt, const Var& var, const Range& range) const {
    if (is_wrong(range.begin) || is_wrong(range.end))
      throw refusal(stmt.where(), "at these sizes, the bounds of the loop over {} do not fit in 32 bits", var.name());
    const std::optional<int64_t> begin = evaluate_integer(range.begin, values_);
    const std::optional<int64_t> end = evaluate_integer(range.end, values_);
    if (!begin || !end) return true;
    if (*end > *begin && std::max({-*begin, *end, *end - *begin}) > limits::largest_index) {
      throw refusal(stmt.where(), "the loop over {} runs from {} to {}, but the limit for an index or a count is {}",
                    var.name(), *begin, *end, limits::largest_index);
    }
    return *end > *begin;
  }

  const Program& program_;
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
