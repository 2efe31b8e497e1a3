#include <algorithm>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/interior.h"
#include "passes/gpu/work.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// What the copies may add to a kernel, in nodes once unrolled. The code generator's time grows with them.
constexpr double most_growth = 2000;
/// The share of a stage's work that its copy must save, and of the kernel's that all copies must.
constexpr double least_saving = 1.0 / 8;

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
      : region_(region), middle_(middle), context_(context), outline_(region) {}

  Stmt run() {
    const std::vector<double> runs = runs_of_stages(outline_, region_);
    std::vector<std::optional<Version>> versions;
    double work = 0;
    double saving = 0;
    for (const Stage& stage : outline_.stages) {
      context_.check_cancelled();
      const double times = runs[versions.size()];
      const double own = work_of(*stage.nest.body, region_);
      const std::optional<Version>& version = versions.emplace_back(steady_version(stage, own));
      work += times * own;
      saving += version ? times * version->saving : 0;
    }
    size_t next = 0;
    return region_.rewritten(map_stages(region_.block_body(), [&](const Stmt& stmt, Block& out) {
      const Stage& stage = outline_.stages[next];
      const std::optional<Version>& version = versions[next++];
      const bool pays = saving >= least_saving * work;
      if (version && !pays) explain_keeping(stage, version->clamps, "that is a small part of the kernel's work");
      out.push_back(version && pays ? stage.nest.with_body(choice(stage, *version)) : stmt);
    }));
  }

 private:
  struct Version {
    Expr test;
    Block body;
    /// What it lacks, in words.
    std::string clamps;
    double saving = 0;
  };

  std::nullopt_t explain_keeping(const Stage& stage, std::string_view clamps, std::string_view reason) {
    context_.note({stage.origin}, fmt::format("{} keeps {} in every block, because {}", stage.name, clamps, reason));
    return std::nullopt;
  }

  std::optional<Version> steady_version(const Stage& stage, double work) {
    const Block& body = *stage.nest.body;
    if (!may_have_borders(body)) return std::nullopt;
    const std::string too_large = fmt::format("copies of stages may add only {} nodes to a kernel", most_growth);
    // Spares the work on a stage whose copy could fit only by losing three quarters of it.
    if (growth_ + static_cast<double>(count_nodes(body)) / 4 > most_growth)
      return explain_keeping(stage, "any clamps", too_large);
    if (holds_any<Allocate>(body)) return explain_keeping(stage, "any clamps", "a copy would need storage of its own");

    Interior interior(middle_, region_.prover());
    for (const Stmt* loop : stage.nest.loops) {
      if (loop != nullptr) interior.vary(*loop);
    }
    Version version{.body = interior.rewrite(body)};
    if (interior.borders() == 0) return std::nullopt;
    version.test = interior.test();
    version.clamps = count_of(interior.borders(), "clamp");
    version.saving = work - work_of(version.body, region_);
    if (version.saving <= version.test->size)
      return explain_keeping(stage, version.clamps, "the test for an interior block would cost as much");
    if (version.saving < least_saving * work)
      return explain_keeping(stage, version.clamps, "that is a small part of its work");
    const double size = unrolled_size(version.body, region_);
    if (growth_ + size > most_growth) return explain_keeping(stage, version.clamps, too_large);
    growth_ += size;
    return version;
  }

  Block choice(const Stage& stage, const Version& steady) {
    if (is_constant(steady.test, 1)) {
      context_.note({stage.origin}, fmt::format("{} loses {} that no block needs", stage.name, steady.clamps));
      return steady.body;
    }
    const Stmt branch(context_.derive(stage.origin), If{steady.test, steady.body, clone(*stage.nest.body)});
    context_.note({branch.origin()},
                  fmt::format("{} gets a steady state without {}, for the blocks with {}; the blocks "
                              "on the borders run it as it was",
                              stage.name, steady.clamps, brief(steady.test)));
    return {branch};
  }

  Region& region_;
  const Middle& middle_;
  PassContext& context_;
  BlockOutline outline_;
  double growth_ = 0;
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
