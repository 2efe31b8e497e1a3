#include "passes/gpu/work.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

double trips_of(const For& loop, Region& region) {
  const Expr most = region.maximum(extent_of(loop.range));
  return static_cast<double>(std::max<int64_t>(region.value(most).value_or(1), 0));
}

double nodes_of(const Block& block, FunctionRef<double(const For&)> weight) {
  double total = 0;
  for (const Stmt& stmt : block) {
    for_each_expr(stmt, [&](const Expr& expr) { total += expr->size; });
    const double times = stmt.as<For>() != nullptr ? weight(*stmt.as<For>()) : 1;
    for_each_body(stmt, [&](const Block& body) { total += times * nodes_of(body, weight); });
  }
  return total;
}

}  // namespace

double work_of(const Block& block, Region& region) {
  return nodes_of(block, [&](const For& loop) { return trips_of(loop, region); });
}

double unrolled_size(const Block& block, Region& region) {
  return nodes_of(block, [&](const For& loop) {
    constexpr int64_t longest_unrolled = 16;
    const Size most = region.prover().maximum(extent_of(loop.range));
    return most && *most <= longest_unrolled ? static_cast<double>(std::max<int64_t>(*most, 1)) : 1;
  });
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
