#include <algorithm>
#include <bit>
#include <tuple>

#include "core/analysis/simplify.h"
#include "core/support/text.h"
#include "core/trace/report.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/one_thread.h"
#include "passes/gpu/stages.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

class BlockMeasurer {
 public:
  BlockMeasurer(Region& region, PassContext& context)
      : region_(region), context_(context), outline_(region), facts_(context.kernel_facts(region.node.name)) {}

  Stmt run() {
    GpuRegion measured = region_.node;
    measured.block = measure(Slack::Allowed);
    if (!is_within_limits(measured.block)) narrow_if_that_fits(measured.block);
    facts_.block = sizes(measured.block, region_.bindings());
    record_shape(region_, outline_, facts_);
    for (int axis = 0; axis < 3; ++axis) facts_.set_by[axis] = setter(axis);
    check_limits();
    explain(measured.block);
    if (needs_whole_warps()) widen_to_warps(measured.block);
    return region_.stmt.rewritten(std::move(measured));
  }

 private:
  Dim3 measure(Slack slack) { return {measure(0, slack), measure(1, slack), measure(2, slack)}; }

  Expr measure(int axis, Slack slack) {
    Expr widest = 1;
    for (const Stage& stage : outline_.stages) {
      const Expr extent =
          region_.tight_maximum(stage.nest.extent(axis), stage.threads_name(), stage.origin, context_, slack);
      if (!extent) {
        throw refusal(stage.nest.loops[axis]->where(), "the threads of {} number {}, which has no bound", stage.name,
                      brief(stage.nest.extent(axis)))
            .help("split that loop, and put only the inner part on threads");
      }
      widest = simplify(max(extent, widest), region_.prover());
    }
    return widest;
  }

  [[nodiscard]] bool is_within_limits(const Dim3& block) const {
    const Size3 threads = sizes(block, region_.bindings());
    return product(threads) <= Architecture::threads_per_block && threads[2] <= Architecture::max_block[2];
  }

  /// Whole tiles would need too many threads, but the current sizes may fill none.
  void narrow_if_that_fits(Dim3& block) {
    const Dim3 narrow = measure(Slack::None);
    if (!product(sizes(narrow, region_.bindings())) || !is_within_limits(narrow)) return;
    context_.warn(
        {region_.stmt.origin()},
        fmt::format("the block of {} fits only because the current sizes are small: a whole tile would need {} "
                    "threads, and a run stops if it passes {}; shrink the tile",
                    region_.node.name, shape_text(block), Architecture::threads_per_block));
    block = narrow;
  }

  /// Whether lanes may read one another's registers.
  [[nodiscard]] bool needs_whole_warps() {
    bool has_lanes = false;
    for (const Stage& stage : outline_.stages) {
      if (!stage.nest.on_lanes()) continue;
      has_lanes = true;
      const Size lanes = region_.constant_maximum(stage.nest.extent(0));
      if (lanes && *lanes <= Architecture::warp_size) continue;
      throw refusal(stage.nest.loops[0]->where(), "{} needs {} lanes, but a warp has {}", stage.name,
                    lanes ? std::to_string(*lanes) : brief(stage.nest.extent(0)), Architecture::warp_size)
          .help("split that loop by 32 or less, and put only the inner part on gpu_lanes");
    }
    return has_lanes && std::ranges::any_of(outline_.allocations, [](const BlockAllocation& allocation) {
             return allocation.node().wanted == Memory::Register || allocation.node().memory == Memory::Register;
           });
  }

  /// A shuffle needs all 32 lanes, and a row of threads that lies within one warp.
  void widen_to_warps(Dim3& block) {
    constexpr int warp = Architecture::warp_size;
    const Expr before = block[0];
    const Size rows = as_integer(simplify(block[1] * block[2]));
    int64_t width = std::bit_ceil(static_cast<uint32_t>(as_integer(before).value_or(warp)));
    while (width * rows.value_or(1) % warp != 0) width *= 2;
    block[0] = width < warp ? Expr(static_cast<int>(width)) : simplify((before + (warp - 1)) / warp * warp);
    if (equal(block[0], before)) return;
    facts_.block = sizes(block, region_.bindings());
    check_limits();
    context_.note(
        {region_.stmt.origin()},
        fmt::format(
            "thread.x grows from {} to {}, because shuffles need whole warps, and rows that do not straddle two",
            brief(before), brief(block[0])));
  }

  /// The last stage is the one whose tile the user chose, so it takes the credit whenever it is wide enough.
  [[nodiscard]] int setter(int axis) const {
    // The block may be wider than every stage, where its bound is not exact.
    Size widest;
    for (const StageFacts& stage : facts_.stages) widest = std::max(widest, stage.threads[axis]);
    const auto sets = [&](int i) {
      const Size threads = facts_.stages[i].threads[axis];
      return outline_.stages[i].nest.loops[axis] != nullptr && (threads == widest || !threads);
    };
    const int count = static_cast<int>(outline_.stages.size());
    if (count > 0 && sets(count - 1)) return count - 1;
    for (int i = 0; i < count; ++i) {
      if (sets(i)) return i;
    }
    const auto has_loop = [&](const Stage& stage) { return stage.nest.loops[axis] != nullptr; };
    const auto any = std::ranges::find_if(outline_.stages, has_loop);
    return any != outline_.stages.end() && facts_.block[axis] != 1 ? static_cast<int>(any - outline_.stages.begin())
                                                                   : -1;
  }

  [[nodiscard]] const Stmt& setting_loop(int axis) const {
    return *outline_.stages[facts_.set_by[axis]].nest.loops[axis];
  }

  /// How many more threads the block has on an axis than its last stage needs.
  [[nodiscard]] int64_t surplus(int axis) const {
    const Size last = facts_.stages.back().threads[axis];
    return facts_.block[axis] && last ? *facts_.block[axis] - *last : 0;
  }

  [[nodiscard]] std::string reason(int axis) const {
    const Stage& stage = outline_.stages[facts_.set_by[axis]];
    const std::string extent =
        facts_.block[axis] ? std::to_string(*facts_.block[axis]) : brief(stage.nest.extent(axis));
    std::string text = fmt::format("{} sets thread.{} to {} with its loop over {}", stage.name, axis_names[axis],
                                   extent, setting_loop(axis).as<For>()->var.name());
    if (surplus(axis) == 0) return text;
    return text + fmt::format(", {} more than {} needs, because it must cover all that later stages read of it",
                              surplus(axis), outline_.stages.back().name);
  }

  [[nodiscard]] Error too_many_threads(int64_t threads) const {
    int blamed = 0;  // The axis that a producer widened, or else the longest.
    const auto guilt = [&](int axis) {
      return std::tuple(facts_.set_by[axis] >= 0, surplus(axis), *facts_.block[axis]);
    };
    for (int axis = 1; axis < 3; ++axis) blamed = guilt(axis) > guilt(blamed) ? axis : blamed;
    const std::string shape = format_shape(facts_.block);
    Error error = refusal(setting_loop(blamed).where(), "this kernel needs {}{} threads a block; {} allows {}",
                          shape == std::to_string(threads) ? "" : shape + " = ", threads, context_.architecture().name,
                          Architecture::threads_per_block);
    for (int axis = 0; axis < 3; ++axis) {
      if (facts_.block[axis] > 1 && facts_.set_by[axis] >= 0) error.diagnostic.notes.push_back(reason(axis));
    }
    return std::move(error).help(fmt::format(
        "shrink the tile, or split {}'s {} loop and put only the inner part on threads{}",
        outline_.stages[facts_.set_by[blamed]].name, setting_loop(blamed).as<For>()->var.name(),
        context_.facts()->loops.empty() ? "" : "; assign-processors does that for a loop whose place is auto"));
  }

  void check_limits() const {
    if (const Size threads = product(facts_.block); threads > Architecture::threads_per_block)
      throw too_many_threads(*threads);
    for (int axis = 0; axis < 3; ++axis) {
      if (facts_.block[axis].value_or(0) <= Architecture::max_block[axis]) continue;
      throw refusal(setting_loop(axis).where(), "this kernel needs {} threads on thread.{}; {} allows {}",
                    *facts_.block[axis], axis_names[axis], context_.architecture().name, Architecture::max_block[axis])
          .note(reason(axis))
          .help("reorder the thread loops so that the longest is innermost, or split it");
    }
  }

  /// A block that differs from launch to launch is checked at each launch, since its bound may be loose.
  void warn_if_it_may_grow_too_large(const Dim3& block) {
    const Prover& prover = region_.prover();
    const Size most = product({prover.maximum(block[0]), prover.maximum(block[1]), prover.maximum(block[2])});
    if (most && *most <= Architecture::threads_per_block) return;
    context_.warn({region_.stmt.origin()},
                  fmt::format("the block of {} differs from launch to launch, and a run stops if it passes {} threads; "
                              "split its loops, and put only the inner parts on threads",
                              region_.node.name, Architecture::threads_per_block));
  }

  void explain(const Dim3& block) {
    const Origin& origin = region_.stmt.origin();
    const std::string& name = region_.node.name;
    const Size threads = product(facts_.block);
    if (threads == 1) return review_block_of_one_thread(region_, outline_, context_);
    const std::string total = threads && !is_constant(block[0], *threads) ? fmt::format(" = {}", *threads) : "";
    const size_t stages = outline_.stages.size();
    context_.note(
        {origin},
        fmt::format("the block of {} is {}{} threads{}", name, shape_text(block), total,
                    stages > 1 ? fmt::format(": on each axis, the most that any of its {} stages needs", stages) : ""));
    for (int axis = 0; axis < 3; ++axis) {
      if (facts_.set_by[axis] >= 0 && facts_.block[axis] != 1)
        context_.note({setting_loop(axis).origin()}, reason(axis));
    }
    if (!threads) warn_if_it_may_grow_too_large(block);
    for (size_t i = 0; i < stages; ++i) {
      if (product(facts_.stages[i].threads) == 1) review_stage_of_one_thread(region_, outline_.stages[i], context_);
    }
  }

  Region& region_;
  PassContext& context_;
  BlockOutline outline_;
  KernelFacts& facts_;
};

Stmt check_written_block(const Region& region, PassContext& context) {
  const Size3 block = sizes(region.block(), region.bindings());
  if (product(block) > Architecture::threads_per_block || block[2] > Architecture::max_block[2]) {
    throw refusal(region.stmt.where(), "this launch has {} threads a block; {} allows {}, and {} on thread.z",
                  shape_text(region.block()), context.architecture().name, Architecture::threads_per_block,
                  Architecture::max_block[2]);
  }
  context.note({region.stmt.origin()},
               fmt::format("{} is written as the program of one thread, in blocks of {}, so its storage and its "
                           "barriers stay as they are",
                           region.node.name, shape_text(region.block())));
  return region.stmt;
}

}  // namespace

Program measure_block(const Program& program, PassContext& context) {
  return map_regions(program, [&](Region& region) {
    return region.is_fused() ? check_written_block(region, context) : BlockMeasurer(region, context).run();
  });
}

}  // namespace stepwell
