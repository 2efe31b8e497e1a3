#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// True for the threads of the block that have work in this stage.
Expr takes_part(Region& region, const Stage& stage) {
  const Dim3& block = region.block();
  Expr inside = boolean(true);
  for (int axis = 0; axis < 3; ++axis) {
    const Stmt* loop = stage.nest.loops[axis];
    if (loop == nullptr && is_constant(block[axis], 1)) continue;
    if (loop == nullptr)
      throw not_ready(stage.origin->source, "this stage lacks an axis of its block", "normalize-threads");
    const Size width = region.value(block[axis]);
    if (width && region.largest_within(stage.nest.extent(axis), width) > width) {
      throw not_ready(loop->where(), "this stage is wider than its block", "measure-block");
    }
    region.prover().declare(loop->as<For>()->var, {0, block[axis]});
    inside = both(inside, less(loop->as<For>()->var, stage.nest.extent(axis)));
  }
  return simplify(inside, region.prover());
}

}  // namespace

Program guard_threads(const Program& program, PassContext& context) {
  return map_unfused_regions(program, [&](Region& region) {
    const Dim3& block = region.block();
    const BlockOutline outline(region);
    auto next_stage = outline.stages.begin();
    return region.rewritten(map_stages(region.block_body(), [&](const Stmt& stmt, Block& out) {
      const Stage& stage = *next_stage++;
      Block body = *stage.nest.body;
      if (const Expr inside = takes_part(region, stage); !is_constant(inside, 1)) {
        body = {Stmt(context.derive(stmt.origin()), If{inside, body})};
        context.note({body[0].origin()},
                     fmt::format("{} may need fewer threads than the block's {}, so only those with {} run it",
                                 stage.name, shape_text(block), brief(inside)));
      }
      for (const Stmt* nested : stage.nest.loops) {
        if (nested == nullptr) continue;
        const For& loop = *nested->as<For>();
        const bool same = body == loop.body && equal(loop.range.end, block[loop.axis]);
        body = {same ? *nested : nested->rewritten(loop.over({0, block[loop.axis]}, body))};
      }
      append(out, body);
    }));
  });
}

}  // namespace stepwell
