// Warnings for what is legal but slow. People stop reading warnings that fire on every good schedule, so a cost that
// is small, or that comes with any halo, gets only a note.

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/architecture/occupancy.h"
#include "core/support/text.h"
#include "core/trace/report.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/one_thread.h"
#include "passes/gpu/work.h"

namespace stepwell {
namespace {

constexpr int warp_size = Architecture::warp_size;

/// 0 if it varies from launch to launch.
int64_t volume(const Size3& extents) {
  return product(extents).value_or(0);
}

class Reviewer {
 public:
  Reviewer(Region& region, const KernelFacts& facts, PassContext& context)
      : region_(region), facts_(facts), context_(context), threads_(volume(facts.block)) {}

  void run() {
    if (threads_ == 0) return;
    // measure-block has warned of a block of one thread.
    if (threads_ > 1 && !facts_.stages.empty()) {
      review_idle_threads();
      review_last_warp();
    }
    review_occupancy();
  }

 private:
  [[nodiscard]] int64_t warps() const { return (threads_ + warp_size - 1) / warp_size; }

  const BlockOutline& outline() { return outline_ ? *outline_ : outline_.emplace(region_); }

  /// How long each stage keeps the block, in operations.
  std::vector<double> durations() {
    std::vector<double> result = runs_of_stages(outline(), region_);
    for (size_t i = 0; i < result.size(); ++i) result[i] *= work_of(*outline().stages[i].nest.body, region_);
    return result;
  }

  /// The axis on which a stage falls furthest short of the block.
  [[nodiscard]] int narrowest_axis(const StageFacts& stage) const {
    const auto share = [&](int axis) { return static_cast<double>(*stage.threads[axis]) / *facts_.block[axis]; };
    return std::ranges::min({0, 1, 2}, {}, share);
  }

  std::string remedy_for_idleness(int stage) {
    if (shaped_by(region_) == ShapedBy::MappingPasses) return "give sibling thread loops like numbers of iterations";
    const StageFacts& narrow = facts_.stages[stage];
    const int axis = narrowest_axis(narrow);
    const int setter = facts_.set_by[axis];
    std::string widen = fmt::format("spread {} over more threads with gpu_threads", narrow.name);
    if (setter < 0 || std::cmp_equal(setter + 1, facts_.stages.size())) return widen;
    return fmt::format(
        "{}, or split {}'s {} loop, which sets thread.{} to {}, so that each thread takes several points", widen,
        facts_.stages[setter].name, outline().stages[setter].nest.loops[axis]->as<For>()->var.name(), axis_names[axis],
        *facts_.block[axis]);
  }

  void review_idle_threads() {
    // measure-block has warned of a stage of one thread.
    const auto is_narrow = [&](const StageFacts& stage) {
      return volume(stage.threads) > 1 && volume(stage.threads) * 2 < threads_ &&
             stage.origin->pass != "lower-reductions";
    };
    if (std::ranges::none_of(facts_.stages, is_narrow)) return;
    const std::vector<double> lasts = durations();
    double total = 0;
    double idle = 0;
    std::pair<double, int> worst = {-1, 0};
    for (int i = 0; std::cmp_less(i, lasts.size()); ++i) {
      const int64_t working = volume(facts_.stages[i].threads);
      const double lost = working > 1 ? lasts[i] * static_cast<double>(threads_ - working) / threads_ : 0;
      total += lasts[i];
      idle += lost;
      if (is_narrow(facts_.stages[i])) worst = std::max(worst, {lost, i});
    }
    const StageFacts& stage = facts_.stages[worst.second];
    const std::string fact =
        fmt::format("{} uses {} of the block's {} threads", stage.name, volume(stage.threads), threads_);
    const double percent = total > 0 ? 100 * idle / total : 0;
    if (idle * 3 <= total) {
      return context_.note(
          {stage.origin},
          fmt::format("{}; over all stages, threads are idle for only about {:.0f}% of the time", fact, percent));
    }
    context_.warn({stage.origin},
                  fmt::format("{}, and over all stages threads are idle for about {:.0f}% of the time; {}", fact,
                              percent, remedy_for_idleness(worst.second)));
  }

  void review_last_warp() {
    if (threads_ % warp_size == 0) return;
    const std::string fact = fmt::format(
        "the block of {} has {}, which is no multiple of a warp's {}, so {} of its {} lanes never work", facts_.name,
        count_of(threads_, "thread"), warp_size, warps() * warp_size - threads_, warps() * warp_size);
    if (shaped_by(region_) == ShapedBy::MappingPasses)
      return context_.note({facts_.origin}, fact + "; the loops on its threads have that many iterations");
    if (shaped_by(region_) == ShapedBy::PolyhedralPasses)
      return context_.note({facts_.origin}, fact + "; tile.sizes and map-to-gpu.block set its shape");
    // The last stage is the one whose tile the user chose, unless it is only the end of a reduction.
    size_t tiled = facts_.stages.size() - 1;
    while (tiled > 0 && volume(facts_.stages[tiled].threads) * 4 < threads_) --tiled;
    const StageFacts& last = facts_.stages[tiled];
    if (volume(last.threads) % warp_size == 0) {
      constexpr int least_working_percent = 60;
      if (100 * threads_ < least_working_percent * warps() * warp_size) {
        return context_.warn(
            {facts_.origin},
            fmt::format("{}; use a larger tile for {}, or split its wider producer over the tile's threads", fact,
                        last.name));
      }
      return context_.note({facts_.origin},
                           fmt::format("{}; that is the price of a producer wider than {}'s tile", fact, last.name));
    }
    std::vector<std::string> loops;
    for (int axis = 0; axis < 3; ++axis) {
      const Stmt* loop = outline().stages[tiled].nest.loops[axis];
      if (loop != nullptr && last.threads[axis] > 1) loops.push_back(loop->as<For>()->var.name());
    }
    const std::string now =
        loops.empty() ? "" : fmt::format(" (now {} over {})", format_shape(last.threads), list_of(loops));
    context_.warn({facts_.origin}, fmt::format("{}; choose a tile for {}{} that makes it {} threads", fact, last.name,
                                               now, warps() * warp_size));
  }

  [[nodiscard]] std::string remedy_for_occupancy() const {
    if (shaped_by(region_) == ShapedBy::MappingPasses) return "allocate less inside the block loops";
    if (shaped_by(region_) == ShapedBy::PolyhedralPasses) return "lower tile.sizes or promote.max-shared";
    const auto shared_bytes = [](const AllocationFacts& buffer) {
      return buffer.memory == Memory::Shared ? buffer.bytes.value_or(0) : -1;
    };
    const auto largest = std::ranges::max_element(facts_.allocations, {}, shared_bytes);
    if (largest == facts_.allocations.end()) return "shrink the tile";
    return fmt::format("shrink the tile, or compute {} ({} bytes) at an inner loop or at the root", largest->name,
                       shared_bytes(*largest));
  }

  /// A multiprocessor hides the latency of memory by switching among the warps that it holds.
  void review_occupancy() {
    const Architecture& gpu = context_.architecture();
    if (facts_.shared_bytes.value_or(0) <= 0) return;
    const auto occupancy_with = [&](int64_t bytes) {
      return Occupancy(gpu, {.threads = static_cast<int>(threads_), .shared_bytes = bytes});
    };
    const Occupancy occupancy = occupancy_with(*facts_.shared_bytes);
    const int possible = std::min(occupancy.by_warps, occupancy.by_blocks);
    if (occupancy.blocks >= possible) return;
    const std::string fact = fmt::format(
        "with {} bytes of shared memory each, a multiprocessor of {} holds {} of {} and not {}, which cuts occupancy "
        "to at most {}%",
        *facts_.shared_bytes, gpu.name, count_of(occupancy.blocks, "block"), facts_.name, possible,
        std::lround(100 * occupancy.share));
    if (occupancy.blocks * 2 > possible) return context_.note({facts_.origin}, fact);
    const int wanted = possible / 2 + 1;
    // Shared memory is handed out in units, so an even share may be a little too much.
    int64_t enough = gpu.shared_bytes_per_sm / wanted - gpu.reserved_shared_bytes_per_block;
    while (enough > 0 && occupancy_with(enough).blocks < wanted) --enough;

    context_.warn({facts_.origin}, fmt::format("{}; {}: at {} bytes, {} would fit", fact, remedy_for_occupancy(),
                                               enough, count_of(wanted, "block")));
  }

  Region& region_;
  const KernelFacts& facts_;
  PassContext& context_;
  int64_t threads_;
  /// Most kernels get no remark, and so never need it.
  std::optional<BlockOutline> outline_;
};

}  // namespace

Program review_kernels(const Program& program, PassContext& context) {
  const std::shared_ptr<const Facts> facts = context.facts();
  std::unordered_map<std::string_view, const KernelFacts*> by_name;
  for (const KernelFacts& kernel : facts->kernels) by_name[kernel.name] = &kernel;
  map_unfused_regions(program, [&](Region& region) {
    if (const auto found = by_name.find(region.node.name); found != by_name.end())
      Reviewer(region, *found->second, context).run();
    return region.stmt;
  });
  return program;
}

}  // namespace stepwell
