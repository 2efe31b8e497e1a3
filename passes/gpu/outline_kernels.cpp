#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/regions.h"

namespace stepwell {
namespace {

/// Makes a parameter of everything that the body uses and does not declare, in order of first use.
void capture(Kernel& kernel) {
  std::unordered_set<const void*> known;
  const auto touch = [&](const Buffer& buffer, bool is_write) {
    if (known.insert(buffer.identity()).second) kernel.buffers.push_back({buffer, true});
    const auto parameter = std::ranges::find(kernel.buffers, buffer, &KernelBuffer::buffer);
    if (is_write && parameter != kernel.buffers.end()) parameter->read_only = false;
  };
  for_each_stmt(kernel.body, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (node->op == Op::Var && known.insert(node->var.identity()).second) kernel.scalars.push_back(node->var);
        if (node->op == Op::Load) touch(node->buffer, false);
        if (node->op == Op::Load && node->args.size() != 1)
          throw not_ready(stmt.where(), "this access is not flat", "flatten-storage");
      });
    });
    for_each_declared_var(stmt, [&](const Var& var) { known.insert(var.identity()); });
    if (const auto* allocate = stmt.as<Allocate>()) known.insert(allocate->buffer.identity());
    if (const auto* store = stmt.as<Store>()) {
      if (store->indices.size() != 1) throw not_ready(stmt.where(), "this access is not flat", "flatten-storage");
      touch(store->buffer, true);
    }
  });
}

/// Tells which grids may pass the hardware's limits. A stride costs a loop and often a barrier, which is too much for
/// every grid of run-time size, so this goes by the parameters' current values. A launch checks the limits anyway.
class GridLimits {
 public:
  explicit GridLimits(const Program& program) : program_(program) {}

  bool may_be_passed_by(const For& loop, const Region& region) {
    const int64_t limit = Architecture::max_grid[loop.axis];
    if (const Size blocks = region.value(loop.range.end)) return *blocks > limit;
    return limit < INT32_MAX && !host().at_most(Linear(loop.range.end), limit);
  }

 private:
  const Prover& host() {
    if (host_) return *host_;
    host_.emplace(program_);
    for (const Param& param : program_.params) host_->define(param.var, constant(param.value));
    for_each_stmt(program_.body, [&](const Stmt& stmt) { host_->learn(stmt); });
    return *host_;
  }

  const Program& program_;
  /// Only a grid that differs from launch to launch needs it.
  std::optional<Prover> host_;
};

class KernelOutliner {
 public:
  KernelOutliner(Region& region, GridLimits& limits, PassContext& context)
      : region_(region), limits_(limits), context_(context) {}

  /// Returns the host's part.
  Stmt run(std::vector<Kernel>& kernels) {
    const GpuRegion& node = region_.node;
    const Origin& origin = region_.stmt.origin();
    Launch launch{node.name, region_.grid(), {}, node.shared_bytes ? node.shared_bytes : 0};
    launch.pool_bytes = node.pool_bytes;
    launch.attributes = node.attributes;
    Kernel kernel{.name = node.name, .origin = context_.derive(origin)};
    for (const Stmt* loop : region_.grid_loops()) kernel.body.push_back(block_index_for(*loop, launch));
    const ThreadBody& threads = add_block_body(kernel.body);
    if (!strides_.empty()) kernel.body = with_strides(kernel.body, launch);
    launch.block = threads.extents;
    for (int axis = 0; axis < 3; ++axis)
      kernel.block[axis] = static_cast<int>(as_integer(threads.extents[axis]).value_or(0));

    capture(kernel);
    std::vector<std::string> arguments;
    for (const Var& scalar : kernel.scalars) {
      launch.scalars.emplace_back(scalar);
      arguments.push_back(scalar.name());
    }
    for (const auto& [buffer, read_only] : kernel.buffers) {
      launch.buffers.push_back(buffer);
      arguments.push_back(buffer.name() + (read_only ? " (read-only)" : ""));
    }
    context_.note(
        {origin, kernel.origin},
        fmt::format("{} is launched with {} blocks of {} threads; its loop indices become block and thread indices",
                    node.name, shape_text(launch.grid), shape_text(launch.block)));
    context_.note({kernel.origin},
                  fmt::format("{} takes what it uses from outside as arguments: {}", node.name, list_of(arguments)));
    kernels.push_back(std::move(kernel));
    return {origin, std::move(launch)};
  }

 private:
  /// Where the grid is cut down to the limit, a block takes every limit-th iteration, starting from its own index.
  Stmt block_index_for(const Stmt& stmt, Launch& launch) {
    const For& loop = *stmt.as<For>();
    const Expr own = block_index(loop.axis);
    if (!limits_.may_be_passed_by(loop, region_)) return stmt.rewritten(Let{loop.var, own});
    const int limit = static_cast<int>(Architecture::max_grid[loop.axis]);
    Expr extent = loop.range.end;
    if (extent->has_load) {  // The kernel needs it too, and may change it.
      const Var name(loop.var.name() + ".end");
      region_.prelude.emplace_back(context_.derive(stmt.origin()), Let{name, extent});
      extent = name;
    }
    const Var lap(loop.var.name() + ".lap");
    const Expr laps = simplify(extent - 1 - own) / limit + 1;
    strides_.emplace_back(context_.derive(stmt.origin()), For{lap, {0, laps}});
    launch.grid[loop.axis] = simplify(min(extent, limit));
    context_.note({stmt.origin(), strides_.back().origin()},
                  fmt::format("{0} can pass the limit of {1} blocks on block.{2}, so the grid stops there and strides: "
                              "each block also takes the iterations that lie a multiple of {1} past its own",
                              loop.var.name(), limit, axis_names[loop.axis]));
    return stmt.rewritten(Let{loop.var, lap * limit + own});
  }

  /// Repeats the whole body, so each lap has fresh registers. Only the block's own storage stays outside.
  Block with_strides(const Block& body, const Launch& launch) {
    Block outside;
    Block lap;
    Barrier fences;
    std::unordered_set<Var> inner;
    for (const Stmt& stmt : body) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate == nullptr || (allocate->memory != Memory::Shared && allocate->memory != Memory::Pool)) {
        for_each_declared_var(stmt, [&](const Var& var) { inner.insert(var); });
        lap.push_back(stmt);
        continue;
      }
      for_each_expr(stmt, [&](const Expr& expr) {
        if (any_var(expr, [&](const Var& var) { return inner.contains(var); }))
          throw not_ready(stmt.where(), "the host cannot know this buffer's bytes", "place-allocations");
      });
      (allocate->memory == Memory::Shared ? fences.fences_shared : fences.fences_global) = true;
      outside.push_back(stmt);
    }
    KernelFacts& facts = context_.kernel_facts(region_.node.name);
    facts.grid = sizes(launch.grid, region_.bindings());
    if (!outside.empty()) lap.push_back(barrier_between_laps(fences, facts));
    for (const Stmt& stride : std::views::reverse(strides_))
      lap = {map_bodies(stride, [&](const Block&) { return lap; })};
    append(outside, lap);
    return outside;
  }

  Stmt barrier_between_laps(Barrier fences, KernelFacts& facts) {
    const Stmt barrier(context_.derive(strides_.back().origin()), fences);
    const std::string reason =
        fmt::format("the next lap of the stride overwrites the block's {}, which other threads may still be using",
                    !fences.fences_global  ? "shared memory"
                    : fences.fences_shared ? "shared memory and its part of the pool"
                                           : "part of the pool");
    const int last_stage = static_cast<int>(facts.stages.empty() ? facts.barriers.size() : facts.stages.size() - 1);
    facts.barriers.push_back({barrier.origin(), last_stage, true, reason, std::nullopt, fences});
    context_.note({barrier.origin()}, "barrier: " + reason);
    return barrier;
  }

  const ThreadBody& add_block_body(Block& out) const {
    const Block& body = region_.block_body();
    const auto* threads = body.empty() ? nullptr : body.back().as<ThreadBody>();
    if (threads == nullptr)
      throw not_ready(region_.stmt.where(), "this block does not end in one thread body", "fuse-threads");
    for (int axis = 2; axis >= 0; --axis) {
      if (threads->vars[axis]) out.push_back(body.back().rewritten(Let{threads->vars[axis], thread_index(axis)}));
    }
    for (auto stmt = body.begin(); stmt != body.end() - 1; ++stmt) {
      const auto* allocate = stmt->as<Allocate>();
      if (allocate != nullptr && allocate->scope == Scope::Warp)
        throw not_ready(stmt->where(), "this is still per warp", "lower-shuffles");
      if (stmt->as<Let>() == nullptr &&
          (allocate == nullptr || (allocate->memory != Memory::Shared && allocate->memory != Memory::Pool))) {
        throw refusal(stmt->where(), "only lets and shared buffers may stand outside a block's thread body")
            .help("move this inside it");
      }
      out.push_back(*stmt);
    }
    append(out, threads->body);
    return *threads;
  }

  Region& region_;
  GridLimits& limits_;
  PassContext& context_;
  /// Loops with no body yet, outermost first.
  Block strides_;
};

}  // namespace

Program outline_kernels(const Program& program, PassContext& context) {
  std::vector<Kernel> kernels = program.kernels;
  GridLimits limits(program);
  Program result =
      map_regions(program, [&](Region& region) { return KernelOutliner(region, limits, context).run(kernels); });
  result.kernels = std::move(kernels);
  for_each_stmt(result.body, [](const Stmt& stmt) {
    if (is_gpu_loop(stmt)) throw not_ready(stmt.where(), "this loop is in no GPU region", "validate-gpu-nest");
  });
  return result;
}

}  // namespace stepwell
