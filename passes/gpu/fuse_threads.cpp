#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"

namespace stepwell {
namespace {

Stmt fuse(Region& region, PassContext& context) {
  if (holds_any<ThreadBody>(region.block_body())) return region.stmt;
  const Dim3& block = region.block();
  const BlockOutline outline(region);
  outline.need_placed_allocations(region);
  ThreadBody threads{.extents = block};
  Substitution same_thread;
  for (const Stage& stage : outline.stages) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!equal(stage.nest.extent(axis), block[axis]))
        throw not_ready(stage.origin->source, "this stage is not as wide as its block", "guard-threads");
      if (stage.nest.loops[axis] == nullptr) continue;
      if (!threads.vars[axis]) threads.vars[axis] = Var(fmt::format("t{}", axis_names[axis]));
      same_thread[stage.nest.loops[axis]->as<For>()->var] = threads.vars[axis];
    }
  }

  const Block merged = map_stages(region.block_body(), [&](const Stmt& stage, Block& out) {
    append(out, substitute(*ThreadNest(stage).body, same_thread));
  });
  // What belongs to the block or a warp stays outside. Registers are now in the body of the thread that owns them.
  Block body;
  threads.body = map_stmts(merged, [&](const Stmt& stmt, Block& out) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr) return out.push_back(stmt);
    if (allocate->memory == Memory::Auto)
      throw not_ready(stmt.where(), "this buffer has no place yet", "place-allocations");
    if (allocate->scope != Scope::Thread) {
      const bool stays_outside = allocate->memory != Memory::Register || allocate->scope == Scope::Warp;
      return (stays_outside ? body : out).push_back(stmt);
    }
    Allocate own = *allocate;
    own.scope = Scope::Enclosing;
    out.push_back(stmt.rewritten(std::move(own)));
  });
  const bool needs_order = outline.stages.size() > 1 || !outline.loops.empty();
  body.emplace_back(context.derive(region.stmt.origin()), std::move(threads));
  context.note({body.back().origin()},
               fmt::format("the thread loops of {} become one body that each of {} threads runs{}",
                           count_of(outline.stages.size(), "stage"), shape_text(block),
                           needs_order ? "; the loops' joins are gone, and only barriers order the stages" : ""));
  return region.rewritten(body);
}

}  // namespace

Program fuse_threads(const Program& program, PassContext& context) {
  return map_regions(program, [&](Region& region) { return fuse(region, context); });
}

}  // namespace stepwell
