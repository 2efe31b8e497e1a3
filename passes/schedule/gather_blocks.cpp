#include <algorithm>
#include <unordered_set>

#include "core/analysis/intervals.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

/// What a body holds, down to its outermost block or thread loops.
struct Surroundings {
  explicit Surroundings(const Block& body) { add(body); }

  std::vector<const Stmt*> gpu_loops;
  std::vector<const Stmt*> others;

  [[nodiscard]] std::vector<const Stmt*> allocations() const {
    std::vector<const Stmt*> found;
    std::ranges::copy_if(others, std::back_inserter(found), [](const Stmt* stmt) { return stmt->as<Allocate>(); });
    return found;
  }

  /// Whether there is one GPU loop, and each of its iterations could do all the rest for itself.
  [[nodiscard]] bool can_be_repeated() const {
    if (gpu_loops.size() != 1) return false;
    std::unordered_set<Buffer> own;
    for (const Stmt* stmt : allocations()) own.insert(stmt->as<Allocate>()->buffer);
    const std::unordered_set<Buffer> results = buffers_written_in({*gpu_loops[0]});
    const auto is_private = [&](const Stmt* stmt) {
      if (stmt->as<Prefetch>() != nullptr) return true;
      bool sees_results = false;
      for_each_expr(*stmt, [&](const Expr& expr) { sees_results |= reads_any(expr, results); });
      return !sees_results && (stmt->as<Store>() == nullptr || own.contains(stmt->as<Store>()->buffer));
    };
    return std::ranges::all_of(others, is_private) &&
           std::ranges::none_of(own, [&](const Buffer& buffer) { return results.contains(buffer); });
  }

 private:
  void add(const Block& block) {
    for (const Stmt& stmt : block) {
      const bool on_gpu = is_gpu_loop(stmt);
      (on_gpu ? gpu_loops : others).push_back(&stmt);
      if (!on_gpu) for_each_body(stmt, [&](const Block& body) { add(body); });
    }
  }
};

class Gatherer {
 public:
  Gatherer(const Program& program, PassContext& context) : prover_(program), context_(context) {
    for_each_stmt(program.body, [&](const Stmt& stmt) { prover_.learn(stmt); });
  }

  Stmt gather(const Stmt& stmt, const For& outer) {
    const Surroundings between(outer.body);
    const auto is_work = [](const Stmt* other) { return other->as<Let>() == nullptr && other->as<If>() == nullptr; };
    if (std::ranges::none_of(between.others, is_work) || !between.can_be_repeated()) return stmt;
    const For* inner = as_loop(*between.gpu_loops[0], LoopKind::GpuBlock);
    if (inner == nullptr) return stmt;

    const std::vector<const Stmt*> producers = between.allocations();
    // With no storage of the block's own to fill, the threads need not wait for one of them to run a producer.
    const Block body = pull_out(outer.body, !producers.empty());
    for (const Stmt* producer : producers) {
      context_.warn(
          {producer->origin()},
          fmt::format("{} is computed between the block loops {} and {}, but blocks share no memory, so each "
                      "computes all of it again; compute it at {}, or at the root",
                      producer->as<Allocate>()->buffer.name(), outer.var.name(), inner->var.name(), inner->var.name()));
    }
    context_.note(
        {between.gpu_loops[0]->origin()},
        fmt::format("{} moves out to join {} in the grid, and each block does for itself what stood between them",
                    inner->var.name(), outer.var.name()));
    return stmt.rewritten(outer.over(outer.range, body));
  }

 private:
  /// Makes the one GPU loop in `body` its outermost statement, and likewise the next one if it is a block loop or
  /// `into_threads` is set. Returns `body` if it cannot.
  Block pull_out(const Block& body, bool into_threads) {
    const Surroundings around(body);
    if (!around.can_be_repeated()) return body;
    const Stmt& stmt = *around.gpu_loops[0];
    const For& loop = *stmt.as<For>();
    if (loop.kind == LoopKind::GpuThread && !into_threads) return body;

    Intervals intervals(prover_);
    for (const Stmt* other : around.others) intervals.learn(*other);
    const Interval all{intervals.of(loop.range.begin).low, intervals.of(loop.range.end - 1).high};
    if (!all.bounded()) return body;
    const Range range{all.low, simplify_bound(all.high + 1, prover_)};
    Block inside = loop.body;
    if (intervals.depends_on_varying(loop.range.begin) || intervals.depends_on_varying(loop.range.end)) {
      const Expr in_range = both(less_equal(loop.range.begin, loop.var), less(loop.var, loop.range.end));
      inside = {Stmt(context_.derive(stmt.origin()), If{in_range, loop.body})};
    }
    const Block rest =
        map_stmts(body, [&](const Stmt& other, Block& out) { append(out, other == stmt ? inside : Block{other}); });
    into_threads &= Surroundings(loop.body).allocations().empty();
    return {stmt.rewritten(loop.over(range, pull_out(rest, into_threads)))};
  }

  Prover prover_;
  PassContext& context_;
};

bool has_work_between_blocks(const Stmt& stmt) {
  const For* loop = as_loop(stmt, LoopKind::GpuBlock);
  return loop != nullptr && loop->axis > 0 &&
         (loop->body.size() != 1 || as_loop(loop->body[0], LoopKind::GpuBlock) == nullptr);
}

}  // namespace

Program gather_blocks(const Program& program, PassContext& context) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return has_work_between_blocks(stmt); })) return program;
  Gatherer gatherer(program, context);
  return program.with_body(map_stmts(program.body, [&](const Stmt& stmt, Block& out) {
    out.push_back(has_work_between_blocks(stmt) ? gatherer.gather(stmt, *stmt.as<For>()) : stmt);
  }));
}

}  // namespace stepwell
