#include <algorithm>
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

class KernelOutliner {
 public:
  KernelOutliner(Region& region, PassContext& context) : region_(region), context_(context) {}

  /// Returns the host's part.
  Stmt run(std::vector<Kernel>& kernels) {
    const GpuRegion& node = region_.node;
    const Origin& origin = region_.stmt.origin();
    Launch launch{node.name, region_.grid(), {}, node.shared_bytes ? node.shared_bytes : 0};
    launch.pool_bytes = node.pool_bytes;
    Kernel kernel{.name = node.name, .origin = context_.derive(origin)};
    for (const Stmt* loop : region_.grid_loops()) kernel.body.push_back(block_index_for(*loop, launch));
    const ThreadBody& threads = add_block_body(kernel.body);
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

    Stmt host(origin, std::move(launch));
    for (For& loop : slabs_) {
      loop.body = {host};
      host = Stmt(context_.derive(origin), std::move(loop));
    }
    return host;
  }

 private:
  /// A grid past the hardware's limit is launched a slab at a time.
  Stmt block_index_for(const Stmt& stmt, Launch& launch) {
    const For& loop = *stmt.as<For>();
    Expr& extent = launch.grid[loop.axis];
    const int limit = static_cast<int>(Architecture::max_grid[loop.axis]);
    const Size blocks = region_.value(extent);
    if (loop.axis == 0 || (blocks ? *blocks <= limit : region_.prover().less_equal(extent, limit))) {
      return stmt.rewritten(Let{loop.var, block_index(loop.axis)});
    }
    const Var slab(loop.var.name() + ".slab");
    context_.note({stmt.origin()},
                  fmt::format("{} can pass the limit of {} blocks on block.{}, so the host launches it in slabs",
                              loop.var.name(), limit, axis_names[loop.axis]));
    slabs_.push_back({slab, {0, simplify((extent + (limit - 1)) / limit)}});
    extent = simplify(min(extent - slab * limit, limit));
    return stmt.rewritten(Let{loop.var, slab * limit + block_index(loop.axis)});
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
  PassContext& context_;
  std::vector<For> slabs_;
};

}  // namespace

Program outline_kernels(const Program& program, PassContext& context) {
  std::vector<Kernel> kernels = program.kernels;
  Program result = map_regions(program, [&](Region& region) { return KernelOutliner(region, context).run(kernels); });
  result.kernels = std::move(kernels);
  for_each_stmt(result.body, [](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop != nullptr && loop->on_gpu())
      throw not_ready(stmt.where(), "this loop is in no GPU region", "validate-gpu-nest");
  });
  return result;
}

}  // namespace stepwell
