#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/statements.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// The lets in front of a region's block loops run once, so the host can run them before the launch.
void add_with_lets_on_host(const Stmt& stmt, GpuRegion region, Block& out) {
  const auto work = std::ranges::find_if(region.body, [](const Stmt& own) { return own.as<Let>() == nullptr; });
  if (work == region.body.begin() || work == region.body.end() || as_loop(*work, LoopKind::GpuBlock) == nullptr)
    return out.push_back(stmt);
  out.insert(out.end(), region.body.begin(), work);
  region.body.erase(region.body.begin(), work);
  out.push_back(stmt.rewritten(std::move(region)));
}

}  // namespace

Program zero_loop_mins(const Program& program, PassContext& context) {
  return program.with_body(map_stmts(program.body, [&](const Stmt& stmt, Block& out) {
    if (const auto* region = stmt.as<GpuRegion>()) return add_with_lets_on_host(stmt, *region, out);
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || !loop->on_gpu() || is_constant(loop->range.begin, 0)) return out.push_back(stmt);
    Expr begin = loop->range.begin;
    if (begin->has_load) {  // Read it once, since the body might change it.
      const Var name(loop->var.name() + ".begin");
      out.emplace_back(context.derive(stmt.origin()), Let{name, begin});
      begin = name;
    }
    const Block body = substitute(loop->body, {{loop->var, begin + loop->var}});
    out.push_back(stmt.rewritten(loop->over({0, extent_of(loop->range)}, body)));
    context.note(
        {stmt.origin()},
        fmt::format("{} started at {}, but a {} index starts at 0, so its uses add that offset", loop->var.name(),
                    brief(loop->range.begin), loop->kind == LoopKind::GpuBlock ? "block" : "thread"));
  }));
}

}  // namespace stepwell
