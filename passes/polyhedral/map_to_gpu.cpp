#include <isl/ilp.h>

#include <cmath>

#include "core/support/table.h"
#include "core/support/text.h"
#include "passes/polyhedral/launch_count.h"
#include "passes/polyhedral/polyhedral_passes.h"
#include "passes/polyhedral/sizes_option.h"
#include "passes/polyhedral/strides.h"

namespace stepwell {
namespace poly {
namespace {

class Mapper {
 public:
  Mapper(State& state, Tree& root, PassContext& context)
      : state_(state), root_(root), points_(root.children[0]), kernel_(state.kernels[root.kernel]), context_(context) {}

  void run(const std::vector<int>& block, const std::vector<int>& grid) {
    choose_axes();
    const std::vector<int> wanted = block.empty() ? usual_block() : block;
    int64_t threads = 1;
    for (size_t a = 0; a < kernel_.axes.size(); ++a) {
      Axis& axis = kernel_.axes[a];
      axis.points = most_points(axis.member);
      axis.threads = std::min(a < wanted.size() ? wanted[a] : 1, axis.points);
      axis.blocks = a < grid.size() ? grid[a] : 0;
      threads *= axis.threads;
      explain(a, a < wanted.size() ? wanted[a] : 1);
      root_.members[axis.member].role = LoopRole::Block;
      points_.members[axis.member].role = LoopRole::Thread;
      root_.members[axis.member].axis = points_.members[axis.member].axis = static_cast<int>(a);
    }
    const KernelSizes sizes = sizes_of(kernel_);
    if (threads > Architecture::threads_per_block) {
      throw refusal(kernel_.origin->source, "{} would have {} = {} threads a block; {} allows {}", kernel_.name,
                    sizes.block, threads, context_.architecture().name, Architecture::threads_per_block)
          .help("give map-to-gpu.block smaller sizes; each thread then takes several points of a tile");
    }
    context_.note({kernel_.origin},
                  fmt::format("{0} has the sizes --option map-to-gpu.block={0}:{1} --option map-to-gpu.grid={0}:{2}",
                              kernel_.name, sizes.block, sizes.grid));
  }

 private:
  /// Where short loops would leave a block of only a warp or two, the others get more threads.
  [[nodiscard]] std::vector<int> usual_block() const {
    constexpr int few_threads = 128;
    const std::vector<int> usual[] = {{512}, {32, 16}, {32, 4, 4}};
    std::vector<int> sizes = usual[kernel_.axes.size() - 1];
    int threads = 1;
    for (size_t a = 0; a < sizes.size(); ++a) threads *= std::min(sizes[a], most_points(kernel_.axes[a].member));
    for (size_t a = 1; a < sizes.size(); ++a) {
      for (const int most = std::min(most_points(kernel_.axes[a].member), 64);
           threads < few_threads && sizes[a] * 2 <= most; threads *= 2)
        sizes[a] *= 2;
    }
    return sizes;
  }

  /// How much is gained if neighbouring threads take neighbouring iterations of this loop.
  [[nodiscard]] int64_t coalescing(const Member& member) const {
    int64_t score = 0;
    for (const int index : root_.statements()) {
      const Statement& statement = state_.scop->statements[index];
      for (const int reference : statement.references) {
        const Reference& own = state_.scop->references[reference];
        const Stride stride = stride_along(state_, root_, member, own);
        const int64_t weight = int64_t{own.is_write ? 2 : 1} << 2 * std::min<size_t>(statement.loops.size(), 12);
        score += stride == Stride::Adjacent ? weight : stride == Stride::Far ? -weight : 0;
      }
    }
    return score;
  }

  void choose_axes() {
    std::vector<int> parallel;
    for (int i = static_cast<int>(points_.members.size()); i-- > 0;) {
      if (points_.members[i].role == LoopRole::Parallel) parallel.push_back(i);
    }
    std::map<int, int64_t> scores;
    for (const int i : parallel) scores[i] = parallel.size() > 1 ? coalescing(points_.members[i]) : 0;
    const auto contiguous = std::ranges::max_element(parallel, {}, [&](int i) { return scores[i]; });
    std::rotate(parallel.begin(), contiguous, contiguous + 1);
    // The shortest loops are those to go without an axis.
    for (auto end = parallel.end(); end - parallel.begin() > 3; --end) {
      const auto shortest = std::min_element(std::reverse_iterator(end), parallel.rend() - 1,
                                             [&](int a, int b) { return most_points(a) < most_points(b); });
      std::rotate(std::prev(shortest.base()), shortest.base(), end);
    }
    for (size_t a = 0; a < parallel.size(); ++a) {
      if (a < 3) kernel_.axes.push_back({parallel[a]});
      if (a >= 3)
        context_.note(
            {points_.members[parallel[a]].origin},
            fmt::format("{} is parallel too, but a block has only three axes", points_.members[parallel[a]].name));
    }
  }

  /// Counted from the tile's corner, over all tiles and sizes.
  [[nodiscard]] int most_points(int member) const {
    const isl::set values = as_one_set(root_.instances.apply(as_map(points_.members[member].value)), 1);
    const isl::pw_aff offset = coordinate(values.space(), 0).mod(kernel_.tile[member]);
    return static_cast<int>(integer_of(isl::manage(isl_pw_aff_max_val(offset.intersect_domain(values).release())))) + 1;
  }

  void explain(size_t a, int wanted) {
    const Axis& axis = kernel_.axes[a];
    const Member& point = points_.members[axis.member];
    std::string message =
        fmt::format("{} goes on block.{} and {} on thread.{}, with {}", root_.members[axis.member].name, axis_names[a],
                    point.name, axis_names[a], count_of(axis.threads, "thread"));
    if (axis.threads < wanted) message += fmt::format(", not {}, since no tile has more points", wanted);
    if (axis.steps() > 1) message += fmt::format(" that take a tile's {} points in turn", axis.points);
    if (axis.blocks > 0) message += fmt::format("; at most {} take the tiles in turn", count_of(axis.blocks, "block"));
    if (a == 0 && kernel_.axes.size() > 1) message += "; it is x because the most accesses are contiguous along it";
    context_.note({point.origin}, std::move(message));
  }

  State& state_;
  Tree& root_;
  Tree& points_;
  KernelPlan& kernel_;
  PassContext& context_;
};

void map_tree(Tree& node, State& state, const SizesOption& block, const SizesOption& grid, PassContext& context) {
  if (!node.has_kernel()) {
    return context.note({deepest_statement(*state.scop, node).origin},
                        "this has no parallel loop, and is not between kernels, so the host runs it");
  }
  if (node.kernel < 0) {
    for (const Member& member : node.members) {
      context.note({member.origin},
                   fmt::format("{} is sequential, so it stays on the host, and launches kernels in each iteration",
                               member.name));
    }
    for (Tree& child : node.children) map_tree(child, state, block, grid, context);
    return;
  }
  const KernelPlan& kernel = state.kernels[node.kernel];
  if (!kernel.tile.empty()) return Mapper(state, node, context).run(block.of(kernel), grid.of(kernel));
  context.note(
      {kernel.origin},
      fmt::format("{} has no parallel loop; one thread runs it, so that its data can stay on the device", kernel.name));
}

void warn_of_small_launches(const Program& program, const Bindings& values, PassContext& context) {
  // A launch takes some microseconds, in which a GPU could have run this many threads.
  constexpr double few_threads = 10'000;
  constexpr double many_launches = 1'000;
  const LaunchCount count = estimate_launches(program.body, values);
  if (count.launches < many_launches || count.threads > few_threads * count.launches) return;
  context.warn(
      {count.most_launched},
      fmt::format("at these sizes the host makes about {} small launches, of about {} threads each; a launch costs "
                  "microseconds, so the CPU may be faster, as --on cpu would show",
                  with_commas(std::llround(count.launches)),
                  with_commas(std::llround(count.threads / count.launches))));
}

}  // namespace
}  // namespace poly

Program map_to_gpu(const Program& program, PassContext& context) {
  using namespace poly;
  Bindings values;
  Program mapped = transform(program, context, [&](State& state) {
    const SizesOption block("map-to-gpu.block", context.option("block"), state.kernels,
                            Architecture::threads_per_block);
    const SizesOption grid("map-to-gpu.grid", context.option("grid"), state.kernels, std::nullopt);
    if (state.kernels.empty()) return Change::Nothing;
    map_tree(state.tree, state, block, grid, context);
    state.is_mapped = true;
    values = state.scop->values;
    return Change::Loops;
  });
  warn_of_small_launches(mapped, values, context);
  return mapped;
}

}  // namespace stepwell
