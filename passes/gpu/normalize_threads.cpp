#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"

namespace stepwell {

Program normalize_threads(const Program& program, PassContext& context) {
  return map_unfused_regions(program, [&](Region& region) {
    const BlockOutline outline(region);
    std::array<bool, 3> in_use = {};
    for (int axis = 0; axis < 3; ++axis) {
      in_use[axis] = !is_constant(region.block()[axis], 1);
      for (const Stage& stage : outline.stages) in_use[axis] |= stage.nest.loops[axis] != nullptr;
    }
    auto next_stage = outline.stages.begin();
    return region.rewritten(map_stages(region.block_body(), [&](const Stmt& stmt, Block& out) {
      const Stage& stage = *next_stage++;
      Block body = *stage.nest.body;
      std::vector<Origin> added;
      std::vector<std::string> missing;
      for (int axis = 0; axis < 3; ++axis) {
        if (const Stmt* loop = stage.nest.loops[axis]) {
          body = {map_bodies(*loop, [&](const Block&) { return body; })};
        } else if (in_use[axis]) {
          const Var var(fmt::format("t{}", axis_names[axis]));
          body = {Stmt(added.emplace_back(context.derive(stmt.origin())),
                       For{var, {0, 1}, LoopKind::GpuThread, axis, body})};
          missing.push_back(fmt::format("thread.{}", axis_names[axis]));
        }
      }
      append(out, body);
      if (added.empty()) return;
      context.note(
          added,
          fmt::format(
              "{} has no loop on {}, so it gets one of extent 1; otherwise every thread along it would repeat the work",
              stage.name, list_of(missing)));
    }));
  });
}

}  // namespace stepwell
