#include <algorithm>
#include <set>
#include <utility>

#include "core/analysis/overflow.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/regions.h"

namespace stepwell {
namespace {

/// The nearest enclosing loops of each kind.
struct Enclosing {
  const For* block = nullptr;
  const For* thread = nullptr;
  /// A bit for each axis that a thread loop around it has.
  unsigned thread_axes = 0;
};

/// A kernel has one grid, so between two block loops there may be lets and guards, but no other work.
void check_only_grid(const Block& body, const For& outer) {
  const auto inner = std::ranges::find_if(body, [](const Stmt& stmt) { return holds_loop(stmt, LoopKind::GpuBlock); });
  if (inner == body.end()) return;
  const auto first = std::ranges::find_if(body, [](const Stmt& stmt) { return stmt.as<Let>() == nullptr; });
  const std::string name = first->as<Allocate>() != nullptr ? first->as<Allocate>()->buffer.name() : "this";
  if (*inner != body.back()) {
    throw refusal(inner->where(), "{} has block loops of its own inside the block loop {}", name, outer.var.name())
        .help("inside a block use gpu_threads; for a kernel of its own use compute_root()");
  }
  if (first != inner) {
    throw refusal(first->where(), "{} is placed between two block loops, inside {} but outside the next", name,
                  outer.var.name())
        .note("blocks share no memory and cannot wait for each other")
        .help("compute it at the innermost block loop, or with compute_root() in a kernel of its own");
  }
  if (const auto* branch = inner->as<If>(); branch != nullptr && branch->else_body.empty())
    return check_only_grid(branch->then_body, outer);
  const auto* loop = inner->as<For>();
  if (loop != nullptr && loop->on_gpu()) return;
  throw refusal(inner->where(), "{} stands between two block loops, inside {}",
                loop != nullptr ? "the serial loop " + loop->var.name() : "this statement", outer.var.name())
      .help("reorder it outside all the block loops, or inside them all");
}

void check_loop(const Stmt& stmt, const For& loop, Enclosing& enclosing) {
  const std::string& name = loop.var.name();
  const bool is_block = loop.kind == LoopKind::GpuBlock;
  if (!is_block && enclosing.block == nullptr) {
    throw refusal(stmt.where(), "the thread loop {} is not inside any block loop", name)
        .help(holds_loop(stmt, LoopKind::GpuBlock)
                  ? "the outer loops go on blocks and the inner ones on threads; swap the two, or reorder them"
                  : "add gpu_blocks on an outer loop, use gpu_tile, or compute_at a consumer's block loop");
  }
  if (is_block && enclosing.thread != nullptr) {
    throw refusal(stmt.where(), "the block loop {} is inside the thread loop {}", name, enclosing.thread->var.name())
        .help(
            "reorder the block loops outside the thread loops; a function inside a kernel cannot have blocks of its "
            "own");
  }
  const For*& outer = is_block ? enclosing.block : enclosing.thread;
  const bool is_sorted_later = !is_block && loop.request && (enclosing.thread_axes & 1U << loop.axis) == 0;
  if (!is_block) enclosing.thread_axes |= 1U << loop.axis;
  if (outer != nullptr && outer->axis <= loop.axis && !is_sorted_later) {
    throw refusal(stmt.where(), "{0} is on {1}.{2} inside {3}, which is on {1}.{4}", name,
                  is_block ? "block" : "thread", axis_names[loop.axis], outer->var.name(), axis_names[outer->axis])
        .help("axes nest as z, then y, then x, each once");
  }
  outer = &loop;
  if (is_block) check_only_grid(loop.body, loop);
}

void check_nest(const Block& block, Enclosing outside) {
  for (const Stmt& stmt : block) {
    Enclosing enclosing = outside;
    if (const auto* loop = stmt.as<For>(); loop != nullptr && loop->on_gpu()) check_loop(stmt, *loop, enclosing);
    for_each_body(stmt, [&](const Block& body) { check_nest(body, enclosing); });
  }
}

/// Moves what the outermost block loop keeps for the launch to the region.
GpuRegion with_attributes(GpuRegion region) {
  For loop = *region.body[0].as<For>();
  if (!loop.request) return region;
  region.attributes = std::exchange(loop.request, nullptr)->attributes;
  region.body = {region.body[0].rewritten(std::move(loop))};
  return region;
}

class RegionMarker {
 public:
  RegionMarker(const Program& program, PassContext& context) : context_(context) {
    for (const Kernel& kernel : program.kernels) names_.insert(kernel.name);
    for_each_stmt(program.body, [&](const Stmt& stmt) {
      if (const auto* region = stmt.as<GpuRegion>()) names_.insert(region->name);
    });
  }

  Block mark(const Block& block) {
    Block out;
    for (const Stmt& stmt : block) {
      if (const auto* allocate = stmt.as<Allocate>(); allocate != nullptr && allocate->wanted == Memory::Shared) {
        context_.warn({stmt.origin()}, fmt::format("{} is outside every block, so it cannot be in shared memory and "
                                                   "store_in does nothing; compute it at a consumer's block loop",
                                                   allocate->buffer.name()));
      }
      if (as_loop(stmt, LoopKind::GpuBlock) != nullptr) {
        out.push_back(region_for(stmt));
      } else {
        out.push_back(
            stmt.as<GpuRegion>() != nullptr ? stmt : map_bodies(stmt, [&](const Block& body) { return mark(body); }));
      }
    }
    return out;
  }

 private:
  Stmt region_for(const Stmt& outermost) {
    std::string result = "kernel";
    std::vector<std::string> loops;
    for_each_stmt({outermost}, [&](const Stmt& stmt) {
      if (const auto* store = stmt.as<Store>()) result = store->buffer.name();
      if (const For* loop = as_loop(stmt, LoopKind::GpuBlock)) loops.push_back(loop->var.name());
    });
    std::string name = result;
    for (int& count = counts_[result]; !names_.insert(name).second;) name = fmt::format("{}_{}", result, ++count + 1);
    Stmt region(context_.derive(outermost.origin()), with_attributes(GpuRegion{.name = name, .body = {outermost}}));
    context_.note(
        {region.origin()},
        fmt::format("the block loop{} over {} will be the grid of the kernel {}; its threads and axes nest properly",
                    loops.size() > 1 ? "s" : "", list_of(loops), name));
    return region;
  }

  PassContext& context_;
  std::set<std::string> names_;
  std::map<std::string, int> counts_;
};

}  // namespace

Program validate_gpu_nest(const Program& program, PassContext& context) {
  check_nest(program.body, {});
  check_loop_bounds(program);
  if (!holds_loop(program.body, LoopKind::GpuBlock)) {
    context.note(
        {},
        "no loop is on GPU blocks, so the whole program runs on the CPU; in a .pipe file, gpu_tile would change that");
  }
  return program.with_body(RegionMarker(program, context).mark(program.body));
}

}  // namespace stepwell
