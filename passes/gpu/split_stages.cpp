#include <algorithm>
#include <span>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/nest_builder.h"
#include "passes/gpu/stages.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

bool holds_threads(const Stmt& stmt) {
  return holds_loop(stmt, LoopKind::GpuThread) || stmt.as<Barrier>() != nullptr || stmt.as<ThreadBody>() != nullptr;
}

bool is_declaration(const Stmt& stmt) {
  return stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr;
}

/// Adds the identity of every variable and buffer that a statement uses.
void add_mentions(const Stmt& stmt, std::unordered_set<const void*>& symbols) {
  for_each_stmt({stmt}, [&](const Stmt& inner) {
    if (const auto* store = inner.as<Store>()) symbols.insert(store->buffer.identity());
    for_each_expr(inner, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        symbols.insert(node->op == Op::Var ? node->var.identity() : node->buffer.identity());
      });
    });
  });
}

/// Thread loops may run in any order, so they can be distributed over the statements in them, and moved inside
/// serial loops and conditions, until each holds either plain statements or exactly one more thread loop.
class StageSplitter {
 public:
  StageSplitter(Region& region, PassContext& context) : context_(context), threads_(region, context) {
    for_each_access(region.node.body, [&](const Stmt&, const Buffer& buffer, bool is_write) {
      if (is_write) written_.insert(buffer);
    });
  }

  /// Returns statements for the level of the block.
  Block split(const Block& block) {
    const size_t outer_levels = threads_.size();
    Block out;
    for (auto begin = block.begin(); begin != block.end();) {
      const auto end = std::find_if(begin, block.end(), holds_threads);
      split_plain({begin, end}, {end, block.end()}, out);
      if (end == block.end()) break;
      split_threaded(*end, out);
      begin = end + 1;
    }
    threads_.shrink(outer_levels);
    return out;
  }

 private:
  /// What stands outside the stages is worked out again by each thread, and perhaps in each stage.
  void check_repeatable(const Stmt& stmt) const {
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& read) {
        if (!written_.contains(read->buffer)) return;
        throw refusal(stmt.where(), "{} is memory that this kernel writes, but several threads or stages depend on it",
                      brief(read))
            .help("move it inside the thread loops that need it");
      });
    });
  }

  /// A run of plain statements becomes one stage, except for the declarations that later stages need.
  void split_plain(std::span<const Stmt> run, std::span<const Stmt> later, Block& out) {
    std::vector<bool> outlives(run.size(), std::ranges::all_of(run, is_declaration));
    if (!std::ranges::all_of(run, is_declaration) && std::ranges::any_of(run, is_declaration)) {
      std::unordered_set<const void*> needed;
      for (const Stmt& stmt : later) add_mentions(stmt, needed);
      for (size_t i = run.size(); i-- > 0;) {
        const auto* let = run[i].as<Let>();
        const auto* allocate = run[i].as<Allocate>();
        outlives[i] = (let != nullptr && needed.contains(let->var.identity())) ||
                      (allocate != nullptr && (!threads_.has_loops() || needed.contains(allocate->buffer.identity())));
        if (outlives[i]) add_mentions(run[i], needed);
      }
    }
    Block stage;
    for (size_t i = 0; i < run.size(); ++i) outlives[i] ? lift(run[i], out) : stage.push_back(run[i]);
    if (!stage.empty()) add_stage(std::move(stage), out);
  }

  void lift(const Stmt& stmt, Block& out) {
    check_repeatable(stmt);
    if (const auto* let = stmt.as<Let>())
      return threads_.is_uniform(let->value) ? out.push_back(stmt) : threads_.push(stmt);
    if (threads_.size() == 0) return out.push_back(stmt);
    Allocate allocate = *stmt.as<Allocate>();
    const Expr size = threads_.uniform_bound(flat_size(stmt), stmt.where(), "the size of " + allocate.buffer.name());
    const auto [index, count] = threads_.iteration();
    slices_[allocate.buffer] = index * size;
    allocate.shape = {{0, simplify(count * size)}};
    context_.note({stmt.origin()}, fmt::format("{} is used by several stages inside a thread loop, so it gets a slice "
                                               "for each of that loop's {} iterations",
                                               allocate.buffer.name(), brief(count)));
    out.push_back(stmt.rewritten(std::move(allocate)));
  }

  void split_threaded(const Stmt& stmt, Block& out) {
    check_repeatable(stmt);
    const size_t outer_levels = threads_.size();
    if (const For* loop = as_loop(stmt, LoopKind::GpuThread)) {
      distribute(stmt, *loop, out);
    } else if (const auto* serial = stmt.as<For>()) {
      split_serial(stmt, *serial, out);
    } else if (const auto* branch = stmt.as<If>(); branch != nullptr && !threads_.is_uniform(branch->condition)) {
      // A barrier under this condition would be reached by only some threads, so each stage tests it for itself.
      threads_.push(stmt);
      append(out, split(branch->then_body));
      threads_.shrink(outer_levels);
      threads_.push(stmt.rewritten(If{negate(branch->condition)}));
      append(out, split(branch->else_body));
    } else {
      out.push_back(
          stmt.as<ThreadBody>() != nullptr ? stmt : map_bodies(stmt, [&](const Block& body) { return split(body); }));
    }
    threads_.shrink(outer_levels);
  }

  void distribute(const Stmt& stmt, const For& loop, Block& out) {
    threads_.push(stmt);
    if (!holds_loop(loop.body, LoopKind::GpuThread)) return add_stage(loop.body, out);
    const size_t stages_before = stage_count_;
    append(out, split(loop.body));
    const size_t stages = stage_count_ - stages_before;
    if (stages > 1) {
      context_.note({stmt.origin()},
                    fmt::format("{} holds {} stages, so each gets its own copy of that loop", loop.var.name(), stages));
    } else if (loop.body.size() > 1 || as_loop(loop.body[0], LoopKind::GpuThread) == nullptr) {
      context_.note(
          {stmt.origin()},
          fmt::format("what stood between {} and the next thread loop moves away, so that the two nest directly",
                      loop.var.name()));
    }
  }

  void split_serial(const Stmt& stmt, const For& loop, Block& out) {
    if (threads_.is_uniform(loop.range.begin) && threads_.is_uniform(loop.range.end)) {
      return out.push_back(map_bodies(stmt, [&](const Block& body) { return split(body); }));
    }
    // All threads must take the same trips, so they count from 0 to the most that any needs.
    const Expr extent = extent_of(loop.range);
    const Var trip = loop.var.twin();
    const Expr most = threads_.uniform_bound(extent, stmt.where(), "the extent of " + loop.var.name());
    if (!most.same_as(extent)) threads_.push(Stmt(context_.derive(stmt.origin()), If{less(trip, extent)}));
    threads_.push(Stmt(context_.derive(stmt.origin()), Let{loop.var, simplify(loop.range.begin + trip)}));
    out.push_back(stmt.rewritten(For{trip, {0, most}, loop.kind, 0, split(loop.body)}));
  }

  void add_stage(Block body, Block& out) {
    ++stage_count_;
    Block stage = threads_.build(with_slices(std::move(body)));
    if (!threads_.has_loops()) {
      stage = {Stmt(context_.derive(stage.back().origin()), For{Var("tx"), {0, 1}, LoopKind::GpuThread, 0, stage})};
      context_.note({stage[0].origin()}, "this is in no thread loop, so it becomes a stage of one thread");
    }
    // Loops and lets that an earlier stage has repeated need new variables.
    bool repeats = false;
    for_each_stmt(stage, [&](const Stmt& stmt) {
      for_each_declared_var(stmt, [&](const Var& var) { repeats |= !declared_.insert(var).second; });
    });
    append(out, repeats ? clone(stage) : stage);
  }

  [[nodiscard]] Block with_slices(Block body) const {
    if (slices_.empty()) return body;
    return map_indices(body, [&](const Buffer& buffer, const Expr& index) {
      const auto slice = slices_.find(buffer);
      return slice == slices_.end() ? index : simplify(scaled_index(index, 1, slice->second));
    });
  }

  PassContext& context_;
  NestBuilder threads_;
  std::unordered_set<Buffer> written_;
  /// Where the current iteration's slice of a buffer starts.
  std::unordered_map<Buffer, Expr> slices_;
  std::unordered_set<Var> declared_;
  size_t stage_count_ = 0;
};

/// Puts the block loops directly inside one another, and the lets and guards between them inside them all.
Stmt with_perfect_grid(Region& region, PassContext& context) {
  if (region.has_perfect_grid()) return region.stmt;
  NestBuilder grid(region, context);
  const Block* body = &region.node.body;
  while (holds_loop(*body, LoopKind::GpuBlock)) {
    const Block* inner = nullptr;
    for (const Stmt& stmt : *body) {
      const auto* branch = stmt.as<If>();
      const For* loop = as_loop(stmt, LoopKind::GpuBlock);
      inner = loop != nullptr                                  ? &loop->body
              : branch != nullptr && branch->else_body.empty() ? &branch->then_body
                                                               : nullptr;
      if (stmt == body->back() ? inner == nullptr : stmt.as<Let>() == nullptr) {
        throw not_ready(stmt.where(), "this stands between block loops", "validate-gpu-nest");
      }
      grid.push(stmt);
    }
    body = inner;
  }
  context.note({region.stmt.origin()},
               "what stood between the block loops moves inside them, so that they form one grid");
  return map_bodies(region.stmt, [&](const Block&) { return grid.build(*body); });
}

}  // namespace

Program split_stages(const Program& program, PassContext& context) {
  const Program gridded = map_regions(program, [&](Region& region) { return with_perfect_grid(region, context); });
  return map_regions(gridded, [&](Region& region) {
    return region.rewritten(StageSplitter(region, context).split(region.block_body()));
  });
}

}  // namespace stepwell
