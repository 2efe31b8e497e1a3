#include "passes/resume.h"

#include <algorithm>
#include <unordered_map>

#include "core/analysis/overflow.h"
#include "core/ir/traverse.h"
#include "passes/schedule/lane_order.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

bool has_pass(std::span<const Pass> passes, std::string_view name) {
  return std::ranges::find(passes, name, &Pass::name) != passes.end();
}

/// Closures list what a task uses, which any other pass may change.
void check_tasks(const Program& program, std::span<const Pass> route, std::span<const Pass> remaining) {
  if (remaining.empty() || remaining.front().name == "lower-tasks") return;
  const bool knows_tasks = has_pass(route, "lower-tasks");
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* task = stmt.as<Task>();
    if (task != nullptr && task->closure) {
      throw refusal(stmt.where(), "this task already has its captures, and {} cannot work on that", program.next_pass)
          .help("resume later, with 'next lower-tasks' in the first line");
    }
    if (!knows_tasks && (stmt.as<Fork>() != nullptr || stmt.as<Semaphore>() != nullptr)) {
      throw refusal(stmt.where(), "the passes from {} on are for C and MLIR, which have no tasks or semaphores",
                    program.next_pass)
          .help("name a pass of a .pipe file in the first line, such as 'next flatten-storage'");
    }
  });
}

/// An argument may be addressed by coordinates or by offset, but the passes that compare its accesses need one way.
void check_ranks(const Program& program) {
  std::unordered_map<Buffer, size_t> ranks;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto compare = [&](const Buffer& buffer, size_t rank) {
      if (ranks.emplace(buffer, rank).first->second == rank) return;
      const size_t dimensions = program.find_argument(buffer)->extents.size();
      throw refusal(stmt.where(), "{} is used both with {} coordinates and with one offset", buffer.name(), dimensions)
          .help("give a coordinate for each dimension in every access");
    };
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& read) { compare(read->buffer, read->args.size()); });
    });
    if (const auto* store = stmt.as<Store>()) compare(store->buffer, store->indices.size());
  });
}

}  // namespace

std::vector<Remark> check_resumed(const Program& program, std::span<const Pass> route,
                                  const std::set<std::string>& skipped) {
  const std::span remaining(std::ranges::find(route, program.next_pass, &Pass::name), route.end());
  if (!has_pending_bounds(program)) {
    check_loop_bounds(program);
  } else if (program.next_pass != "infer-bounds" && program.next_pass != "place-prefetch") {
    throw refusal({1, 1, 1, 1}, "this program has bounds that are still pending")
        .help("write 'next infer-bounds' in the first line");
  }
  check_tasks(program, route, remaining);
  if (has_pass(remaining, "infer-bounds") || has_pass(remaining, "extract-scop") ||
      holds_any<PrefetchRequest>(program.body))
    check_ranks(program);
  if (!has_pass(remaining, "vectorize") || skipped.contains("vectorize")) return {};
  return check_lane_order(program);
}

}  // namespace stepwell
