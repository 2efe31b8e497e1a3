#include <algorithm>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/interior.h"
#include "passes/gpu/stages.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// In nodes. The code generator's time grows with them, and a larger stage has other costs than its clamps.
constexpr int64_t most_growth = 3000;
/// A copy must lose at least one in so many of the stage's nodes.
constexpr int64_t least_saving = 8;

bool has_clamp(const Expr& expr) {
  const bool chooses = expr->op == Op::Min || expr->op == Op::Max || expr->op == Op::Mod || is_comparison(expr->op);
  if (chooses && !expr->has_load && expr->args[0]->type.element() == types::i32) return true;
  return std::ranges::any_of(expr->args, has_clamp);
}

/// Guards and loop bounds do not count: a tail's guard alone costs no more than the test that would replace it.
bool may_have_borders(const Block& block) {
  return any_stmt(block, [](const Stmt& stmt) {
    bool found = false;
    if (stmt.as<Store>() != nullptr || stmt.as<Let>() != nullptr)
      for_each_expr(stmt, [&](const Expr& expr) { found = found || has_clamp(expr); });
    return found;
  });
}

class BlockPartitioner {
 public:
  BlockPartitioner(Region& region, const Middle& middle, PassContext& context)
      : region_(region), middle_(middle), context_(context) {}

  Stmt run() {
    const BlockOutline outline(region_);
    auto stage = outline.stages.begin();
    return region_.rewritten(map_stages(region_.block_body(), [&](const Stmt& stmt, Block& out) {
      context_.check_cancelled();
      const Block body = partition(*stage);
      out.push_back(body == *stage->nest.body ? stmt : stage->nest.with_body(body));
      ++stage;
    }));
  }

 private:
  Block partition(const Stage& stage) {
    const Block& body = *stage.nest.body;
    if (!may_have_borders(body)) return body;
    const auto keep = [&](const std::string& what, const std::string& reason) {
      context_.note({stage.origin}, fmt::format("{} keeps {} in every block, because {}", stage.name, what, reason));
      return body;
    };
    const int64_t size = count_nodes(body);
    if (growth_ + size > most_growth)
      return keep("its clamps", fmt::format("copies of stages may add only {} nodes to a kernel", most_growth));
    if (any_stmt(body, [](const Stmt& stmt) { return stmt.as<Allocate>() != nullptr; }))
      return keep("its clamps", "a copy would need storage of its own");

    Interior interior(middle_, region_.prover());
    for (const Stmt* loop : stage.nest.loops) {
      if (loop != nullptr) interior.vary(*loop);
    }
    Block steady = interior.rewrite(body);
    if (interior.borders() == 0) return body;
    const std::string clamps = count_of(interior.borders(), "clamp");
    const int64_t steady_size = count_nodes(steady);
    if (interior.saved_operations() <= interior.comparisons_in_test())
      return keep(clamps, "the test for an interior block would cost as much");
    if ((size - steady_size) * least_saving < size) return keep(clamps, "that is a small part of its work");
    if (interior.comparisons_in_test() == 0) {
      context_.note({stage.origin}, fmt::format("{} loses {} that no block needs", stage.name, clamps));
      return steady;
    }

    growth_ += steady_size;
    const Expr test = interior.test();
    const Stmt choice(context_.derive(stage.origin), If{test, std::move(steady), clone(body)});
    context_.note({choice.origin()},
                  fmt::format("{} gets a steady state without {}, for the blocks with {}; the blocks "
                              "on the borders run it as it was",
                              stage.name, clamps, brief(test)));
    return {choice};
  }

  Region& region_;
  const Middle& middle_;
  PassContext& context_;
  int64_t growth_ = 0;
};

void learn_outside_stages(const Block& block, Middle& middle) {
  for (const Stmt& stmt : block) {
    if (as_loop(stmt, LoopKind::GpuThread) != nullptr) continue;
    middle.learn(stmt);
    for_each_body(stmt, [&](const Block& body) { learn_outside_stages(body, middle); });
  }
}

}  // namespace

Program partition_blocks(const Program& program, PassContext& context) {
  if (!may_have_borders(program.body)) return program;
  Middle middle{param_bindings(program)};
  learn_outside_stages(program.body, middle);
  return map_regions(program, [&](Region& region) {
    const bool has_work = holds_loop(region.stmt, LoopKind::GpuThread) && may_have_borders(region.block_body());
    return has_work ? BlockPartitioner(region, middle, context).run() : region.stmt;
  });
}

}  // namespace stepwell
