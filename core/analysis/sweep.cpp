#include "core/analysis/sweep.h"

#include <algorithm>
#include <set>

#include "core/analysis/intervals.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

void for_each_expr(const LoopSweep& sweep, FunctionRef<void(const Expr&)> action) {
  action(sweep.value);
  for (const Stmt& stmt : sweep.declarations) for_each_expr(stmt, action);
}

class Runner {
 public:
  Runner(const LoopSweep& sweep, const Bindings& outer, int64_t ceiling) : value_(sweep.value), ceiling_(ceiling) {
    // Only those in use, for a long program has many.
    for_each_expr(sweep, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (const auto found = node->var ? outer.find(node->var) : outer.end(); found != outer.end())
          bindings_.insert(*found);
      });
    });
  }

  /// Returns false if it has to give up.
  bool run(std::span<const Stmt> declarations) {
    for (; !declarations.empty(); declarations = declarations.subspan(1)) {
      if (const auto* loop = declarations[0].as<For>()) return run(*loop, declarations.subspan(1));
      const Let& let = *declarations[0].as<Let>();
      const std::optional<Scalar> value = evaluate(let.value, bindings_);
      if (!value || --budget_ < 0) return false;
      bindings_[let.var] = *value;
    }
    const std::optional<int64_t> value = evaluate_integer(value_, bindings_);
    most = std::max(most, value.value_or(0));
    return value.has_value();
  }

  int64_t most = 0;

 private:
  bool run(const For& loop, std::span<const Stmt> inner) {
    const std::optional<int64_t> begin = evaluate_integer(loop.range.begin, bindings_);
    const std::optional<int64_t> end = evaluate_integer(loop.range.end, bindings_);
    if (!begin || !end || (*end - *begin > budget_ && ceiling_ == INT64_MAX)) return false;
    for (int64_t i = *begin; i < *end && most < ceiling_; ++i) {
      bindings_[loop.var] = Scalar::from_integer(types::i32, i);
      if (--budget_ < 0 || !run(inner)) return false;
    }
    return true;
  }

  Expr value_;
  Bindings bindings_;
  int64_t ceiling_;
  int64_t budget_ = 50'000;
};

}  // namespace

bool LoopSweep::reads_memory() const {
  bool reads = false;
  for_each_expr(*this, [&](const Expr& expr) { reads |= expr->has_load; });
  return reads;
}

int LoopSweep::loops() const {
  return static_cast<int>(std::ranges::count_if(declarations, [](const Stmt& stmt) { return stmt.as<For>(); }));
}

std::optional<int64_t> LoopSweep::largest(const Bindings& bindings, int64_t ceiling) const {
  Runner runner(*this, bindings, ceiling);
  return runner.run(declarations) ? std::optional(std::min(runner.most, ceiling)) : std::nullopt;
}

Expr LoopSweep::bound(const Prover& prover) const {
  Intervals intervals(prover);
  for (const Stmt& stmt : declarations) intervals.learn(stmt);
  return intervals.of(value).high;
}

void Declarations::learn(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  const auto* let = stmt.as<Let>();
  if (loop == nullptr && let == nullptr) return;
  places_[loop != nullptr ? loop->var : let->var] = statements_.size();
  statements_.push_back(stmt);
}

LoopSweep Declarations::sweep(const Expr& value) const {
  std::set<size_t> needed;
  const auto need = [&](const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) {
      if (const auto found = node->var ? places_.find(node->var) : places_.end(); found != places_.end())
        needed.insert(found->second);
    });
  };
  need(value);
  LoopSweep sweep{value};
  // A declaration depends only on earlier ones.
  while (!needed.empty()) {
    sweep.declarations.push_back(statements_[needed.extract(std::prev(needed.end())).value()]);
    for_each_expr(sweep.declarations.back(), need);
  }
  std::ranges::reverse(sweep.declarations);
  return sweep;
}

}  // namespace stepwell
