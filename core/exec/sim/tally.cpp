#include "core/exec/sim/tally.h"

#include <cmath>

#include "core/ir/traverse.h"

namespace stepwell::exec {
namespace {

bool is_operation(const Expr& node) {
  return !node->args.empty() && node->op != Op::Load && node->op != Op::Broadcast && node->op != Op::AlignedRamp;
}

/// What one thread does when it runs the statement once.
Counters operations_of(const Stmt& stmt) {
  Counters counters;
  const auto count = [&](Type operands, int elements) {
    (operands.is_float() ? counters.float_operations : counters.integer_operations) += elements;
  };
  for_each_expr(stmt, [&](const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) {
      if (is_operation(node)) count(node->type.is_float() ? node->type : node->args[0]->type, node->type.lanes);
    });
  });
  const auto* store = stmt.as<Store>();
  if (store != nullptr && store->atomic) count(store->value->type, store->value->type.lanes);
  return counters;
}

/// A thread's own work, unlike what only frames it.
bool is_work(const Stmt& stmt) {
  if (const auto* loop = stmt.as<For>()) return !loop->on_gpu();
  return stmt.as<Let>() != nullptr || stmt.as<Store>() != nullptr || stmt.as<If>() != nullptr ||
         stmt.as<Barrier>() != nullptr;
}

Counters counters_of(const Tally::Traffic& traffic, const Site& site, Recording::Space space) {
  const int64_t bytes = traffic.lanes * site.bytes_moved;
  if (space == Recording::Space::Shared) {
    return {.shared_requests = traffic.requests,
            .shared_bytes = bytes,
            .bank_conflicts = traffic.cost,
            .conflicts_estimated = site.bytes_moved > 4};
  }
  return {.global_requests = traffic.requests,
          .global_bytes = bytes,
          .global_sectors = traffic.cost,
          .ideal_sectors = traffic.ideal_cost};
}

}  // namespace

void Tally::add(const Tally& other, bool same_launch) {
  for (size_t i = 0; i < passages.size(); ++i) {
    passages[i].times += other.passages[i].times;
    passages[i].warps += other.passages[i].warps;
    passages[i].lanes += other.passages[i].lanes;
  }
  for (size_t i = 0; i < sites.size(); ++i) {
    Traffic& ours = sites[i];
    const Traffic& theirs = other.sites[i];
    if (theirs.requests == 0) continue;
    const bool is_earlier = ours.requests == 0 || (same_launch && theirs.example_block < ours.example_block);
    if (theirs.example_is_wasteful == ours.example_is_wasteful ? is_earlier : theirs.example_is_wasteful) {
      ours.example = theirs.example;
      ours.example_is_wasteful = theirs.example_is_wasteful;
      ours.example_block = theirs.example_block;
    }
    ours.requests += theirs.requests;
    ours.lanes += theirs.lanes;
    ours.cost += theirs.cost;
    ours.ideal_cost += theirs.ideal_cost;
  }
}

void Tally::scale(double factor) {
  const auto multiply = [&](auto&... counts) { ((counts = std::llround(static_cast<double>(counts) * factor)), ...); };
  for (Passage& passage : passages) multiply(passage.times, passage.warps, passage.lanes);
  for (Traffic& traffic : sites) multiply(traffic.requests, traffic.lanes, traffic.cost, traffic.ideal_cost);
}

std::vector<StatementRun> Tally::statements(const Plan& plan) const {
  std::vector<StatementRun> runs;
  runs.reserve(plan.statements.size());
  for (const StatementPlan& statement : plan.statements) {
    Counters& counters = runs.emplace_back(StatementRun{statement.stmt}).counters;
    if (!is_work(statement.stmt)) continue;
    const Passage& passage = passages[statement.passage];
    const Counters once = operations_of(statement.stmt);
    counters = {.warps = passage.warps,
                .lanes = passage.lanes,
                .float_operations = once.float_operations * passage.lanes,
                .integer_operations = once.integer_operations * passage.lanes,
                .barriers = statement.stmt.as<Barrier>() != nullptr ? passage.times : 0};
  }
  for (const Site& site : plan.sites) {
    const Traffic& traffic = sites[site.number];
    if (traffic.requests == 0) continue;
    const BufferPlan& buffer = plan.buffers[site.buffer];
    StatementRun& run = runs[site.statement];
    run.accesses.push_back(
        {buffer.buffer, buffer.origin, site.is_store, counters_of(traffic, site, buffer.space), traffic.example});
    run.counters += run.accesses.back().counters;
  }
  std::erase_if(runs, [](const StatementRun& run) { return run.counters == Counters(); });
  return runs;
}

}  // namespace stepwell::exec
