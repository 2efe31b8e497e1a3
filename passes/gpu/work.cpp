#include "passes/gpu/work.h"

#include <algorithm>
#include <unordered_map>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

double trips_of(const For& loop, Region& region) {
  const Expr most = region.maximum(extent_of(loop.range));
  return static_cast<double>(std::max<int64_t>(region.value(most).value_or(1), 0));
}

/// Counts each node as often as it is evaluated, once what does not change in a loop has moved out of it.
class NodeCounter {
 public:
  explicit NodeCounter(FunctionRef<double(const For&)> trips) : trips_(trips) {}

  double count(const Block& block, double runs = 1) {
    for (const Stmt& stmt : block) {
      const auto* loop = stmt.as<For>();
      const double inner_runs = loop != nullptr ? runs * trips_(*loop) : runs;
      double changes = 1;
      for_each_expr(stmt, [&](const Expr& expr) { changes = add(expr, runs); });
      for_each_declared_var(stmt, [&](const Var& var) { values_[var] = loop != nullptr ? inner_runs : changes; });
      for_each_body(stmt, [&](const Block& body) { count(body, inner_runs); });
    }
    return total_;
  }

 private:
  /// Returns how many values it takes in turn.
  double add(const Expr& expr, double runs) {
    const auto known = expr->op == Op::Var ? values_.find(expr->var) : values_.end();
    double changes = expr->has_load ? runs : known != values_.end() ? known->second : 1;
    for (const Expr& arg : expr->args) changes = std::max(changes, add(arg, runs));
    total_ += std::min(changes, runs);
    return changes;
  }

  FunctionRef<double(const For&)> trips_;
  std::unordered_map<Var, double> values_;
  double total_ = 0;
};

}  // namespace

double work_of(const Block& block, Region& region) {
  return NodeCounter([&](const For& loop) { return trips_of(loop, region); }).count(block);
}

double unrolled_size(const Block& block, Region& region) {
  const auto copies = [&](const For& loop) {
    constexpr int64_t longest_unrolled = 16;
    const Size most = region.prover().maximum(extent_of(loop.range));
    return most && *most <= longest_unrolled ? static_cast<double>(std::max<int64_t>(*most, 1)) : 1;
  };
  return NodeCounter(copies).count(block);
}

std::vector<double> runs_of_stages(const BlockOutline& outline, Region& region) {
  std::vector<double> runs(outline.stages.size(), 1);
  for (const StageLoop& loop : outline.loops) {
    const double times = trips_of(*loop.stmt->as<For>(), region);
    for (int stage = loop.stages.first; stage <= loop.stages.last; ++stage) runs[stage] *= times;
  }
  return runs;
}

}  // namespace stepwell
