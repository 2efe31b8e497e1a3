#include <algorithm>
#include <span>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/nest_builder.h"
#include "passes/gpu/private_producers.h"
#include "passes/gpu/register_layout.h"
#include "passes/gpu/stages.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

bool holds_threads(const Stmt& stmt) {
  return holds_loop(stmt, LoopKind::GpuThread) || holds_any<Barrier, ThreadBody>({stmt});
}

bool is_declaration(const Stmt& stmt) {
  return stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr;
}

/// One scalar or one vector, such as a sum. If only one thread uses it, it need not take shared memory.
bool is_one_value(const Allocate& allocate, std::span<const Stmt> users) {
  if (allocate.memory != Memory::Auto || allocate.wanted != Memory::Auto || allocate.shape.size() != 1) return false;
  const Size size = as_integer(allocate.shape[0].end);
  const auto fills_it = [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && store->buffer == allocate.buffer && store->value->type.lanes == size;
  };
  return size == 1 || (size && any_stmt({users.begin(), users.end()}, fills_it));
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
  StageSplitter(Region& region, PassContext& context)
      : context_(context),
        prover_(region.prover()),
        threads_(region, context),
        written_(buffers_written_in(region.node.body)) {
    for_each_stmt(region.node.body, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate != nullptr && (allocate->memory == Memory::Register || allocate->wanted == Memory::Register))
        dealt_out_.insert(allocate->buffer);
    });
  }

  /// Returns statements for the level of the block.
  Block split(const Block& original) {
    if (threads_.has_loops()) {
      if (const std::optional<Block> moved = with_producers_inside(original, dealt_out_, context_))
        return split(*moved);
    }
    const size_t outer_levels = threads_.size();
    const Block block = with_named_controls(original);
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

  /// The buffers that were declared inside a thread loop, and now are not.
  std::unordered_set<Buffer> out_of_thread_loops;

 private:
  /// What stands outside the stages is worked out again by each thread and in each stage, so it must not change.
  [[nodiscard]] bool is_repeatable(const Expr& expr) const { return !reads_any(expr, written_); }

  /// Gives a let to each condition or bound around stages that is not repeatable.
  Block with_named_controls(const Block& block) {
    Block out;
    for (const Stmt& stmt : block) {
      const bool is_control = stmt.as<Allocate>() != nullptr || holds_threads(stmt);
      Stmt named = !is_control ? stmt : map_exprs(stmt, [&](const Expr& expr) {
        if (is_repeatable(expr)) return expr;
        const Var var(expr->type.is_bool() ? "condition" : "bound", expr->type);
        out.emplace_back(context_.derive(stmt.origin()), Let{var, expr});
        prover_.define(var, expr);
        return Expr(var);
      });
      out.push_back(std::move(named));
    }
    return out;
  }

  /// A run of plain statements becomes one stage, except for the declarations that later stages need.
  void split_plain(std::span<const Stmt> run, std::span<const Stmt> later, Block& out) {
    std::unordered_set<Var> changing;
    for (const Stmt& stmt : run) {
      const auto* let = stmt.as<Let>();
      const auto changes = [&](const Var& var) { return changing.contains(var); };
      if (let != nullptr && (!is_repeatable(let->value) || any_var(let->value, changes))) changing.insert(let->var);
    }
    const bool only_declares = changing.empty() && std::ranges::all_of(run, is_declaration);
    std::vector<bool> outlives(run.size(), only_declares);
    if (!only_declares && std::ranges::any_of(run, is_declaration)) {
      std::unordered_set<const void*> needed;
      for (const Stmt& stmt : later) add_mentions(stmt, needed);
      for (size_t i = run.size(); i-- > 0;) {
        const auto* let = run[i].as<Let>();
        const auto* allocate = run[i].as<Allocate>();
        outlives[i] = (let != nullptr && needed.contains(let->var.identity())) ||
                      (allocate != nullptr && (needed.contains(allocate->buffer.identity()) ||
                                               !(threads_.has_loops() || is_one_value(*allocate, run))));
        if (outlives[i] && (let == nullptr || !changing.contains(let->var))) add_mentions(run[i], needed);
      }
    }
    Block stage;
    Block fetches;
    for (size_t i = 0; i < run.size(); ++i) {
      const auto* let = run[i].as<Let>();
      if (!outlives[i]) {
        stage.push_back(run[i]);
      } else if (let != nullptr && changing.contains(let->var)) {
        fetches.push_back(pass_through_memory(run[i], stage, out));
      } else if (let != nullptr) {
        threads_.is_uniform(let->value) ? out.push_back(run[i]) : threads_.push(run[i]);
      } else {
        if (any_var(flat_size(run[i]), [&](const Var& var) { return changing.contains(var); })) {
          throw refusal(run[i].where(), "this size depends on memory that the kernel writes")
              .help("give it a fixed size");
        }
        lift(run[i], out);
      }
    }
    if (!stage.empty()) add_stage(std::move(stage), out);
    for (const Stmt& fetch : fetches) threads_.push(fetch);
  }

  /// Has the stage store a let's value, and returns the let by which later stages fetch it.
  Stmt pass_through_memory(const Stmt& stmt, Block& stage, Block& out) {
    const Var& var = stmt.as<Let>()->var;
    const Buffer cell(var.name() + ".value", var.type().element());
    const Expr index = var.type().is_vector() ? ramp(0, 1, var.type().lanes) : 0;
    lift(Stmt(context_.derive(stmt.origin()), Allocate{cell, {{0, var.type().lanes}}}), out);
    stage.push_back(stmt);
    stage.emplace_back(context_.derive(stmt.origin()), Store{cell, {index}, var});
    context_.note({stmt.origin()}, fmt::format("{} reads memory that this kernel writes, so it is computed once, and "
                                               "passed to later stages through shared memory",
                                               var.name()));
    return {context_.derive(stmt.origin()), Let{var, load(cell, {index})}};
  }

  void lift(const Stmt& stmt, Block& out) {
    if (threads_.size() == 0) return out.push_back(stmt);
    Allocate allocate = *stmt.as<Allocate>();
    const Expr size = threads_.uniform_bound(flat_size(stmt), stmt.where(), "the size of " + allocate.buffer.name());
    const auto [index, count] = threads_.iteration();
    slices_[allocate.buffer] = index * size;
    if (threads_.has_loops()) out_of_thread_loops.insert(allocate.buffer);
    allocate.shape = {{0, simplify(count * size)}};
    context_.note({stmt.origin()}, fmt::format("{} is used by several stages inside a thread loop, so it gets a slice "
                                               "for each of that loop's {} iterations",
                                               allocate.buffer.name(), brief(count)));
    out.push_back(stmt.rewritten(std::move(allocate)));
  }

  void split_threaded(const Stmt& stmt, Block& out) {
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
    Block stage = with_slices(threads_.build(std::move(body)));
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
  Prover& prover_;
  NestBuilder threads_;
  std::unordered_set<Buffer> written_;
  std::unordered_set<Buffer> dealt_out_;
  /// Where the current iteration's slice of a buffer starts.
  std::unordered_map<Buffer, Expr> slices_;
  std::unordered_set<Var> declared_;
  size_t stage_count_ = 0;
};

/// Every block is going to work it out for itself, at a time when others may have stored already.
void check_repeatable_in_blocks(const Stmt& stmt, const std::unordered_set<Buffer>& written) {
  for_each_expr(stmt, [&](const Expr& expr) {
    if (!reads_any(expr, written)) return;
    throw refusal(stmt.where(), "this stands outside a block loop, and reads memory that the kernel writes")
        .note("each block would read it for itself, and blocks cannot wait for each other")
        .help("read it in an earlier kernel or on the host, or put the inner loop on threads");
  });
}

/// Puts the block loops directly inside one another, and the lets and guards between them inside them all.
Stmt with_perfect_grid(Region& region, PassContext& context) {
  if (region.has_perfect_grid()) return region.stmt;
  NestBuilder grid(region, context);
  const std::unordered_set<Buffer> written = buffers_written_in(region.node.body);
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
      // The host works out the outermost loop's extent.
      if (loop == nullptr || grid.size() > 0) check_repeatable_in_blocks(stmt, written);
      grid.push(stmt);
    }
    body = inner;
  }
  context.note({region.stmt.origin()},
               "what stood between the block loops moves inside them, so that they form one grid");
  return map_bodies(region.stmt, [&](const Block&) { return grid.build(*body); });
}

/// Storage inside a thread loop belongs in registers, unless threads would then have to read one another's.
Stmt with_registers_kept(Region& region, const std::unordered_set<Buffer>& sliced, PassContext& context) {
  return region.rewritten(map_stmts(region.block_body(), [&](const Stmt& stmt, Block& out) {
    const auto* allocate = stmt.as<Allocate>();
    const bool is_open = allocate != nullptr && allocate->memory == Memory::Auto && allocate->wanted == Memory::Auto;
    if (!is_open || !sliced.contains(allocate->buffer) || !fits_in_registers(stmt, region)) return out.push_back(stmt);
    Allocate kept = *allocate;
    kept.wanted = Memory::Register;
    context.note({stmt.origin()},
                 fmt::format("no thread needs another's part of {}, except by a shuffle, so it asks for registers",
                             kept.buffer.name()));
    out.push_back(stmt.rewritten(std::move(kept)));
  }));
}

}  // namespace

Program split_stages(const Program& program, PassContext& context) {
  const Program gridded =
      map_unfused_regions(program, [&](Region& region) { return with_perfect_grid(region, context); });
  std::unordered_set<Buffer> sliced;
  Program split = map_unfused_regions(gridded, [&](Region& region) {
    const auto is_requested = [](const Stmt& stmt) { return stmt.as<For>() != nullptr && stmt.as<For>()->request; };
    if (any_stmt(region.block_body(), is_requested))
      context.note({region.stmt.origin()},
                   "a mapping may name the thread axes in any order; from here on they nest as z, y, x");
    StageSplitter splitter(region, context);
    const Block body = splitter.split(region.block_body());
    sliced.merge(splitter.out_of_thread_loops);
    return region.rewritten(body);
  });
  if (sliced.empty()) return split;
  return map_unfused_regions(split, [&](Region& region) { return with_registers_kept(region, sliced, context); });
}

}  // namespace stepwell
