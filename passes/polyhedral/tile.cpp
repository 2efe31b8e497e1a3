#include "core/support/text.h"
#include "passes/polyhedral/polyhedral_passes.h"
#include "passes/polyhedral/sizes_option.h"

namespace stepwell {
namespace poly {
namespace {

constexpr int default_tile = 32;
constexpr int largest_tile = 1 << 16;

bool holds_parallel_loop(const Tree& tree) {
  return tree.any([](const Tree& node) { return node.has_parallel_member(); });
}

/// Neighbouring parts of a sequence with no parallel loop become one part.
void gather_serial_parts(Tree& sequence) {
  std::vector<Tree> parts;
  bool is_gathering = false;
  for (Tree& child : sequence.children) {
    const bool is_serial = !holds_parallel_loop(child);
    if (is_serial && !is_gathering) parts.push_back({child.instances});
    if (is_serial) parts.back().instances = parts.back().instances.unite(child.instances);
    (is_serial ? parts.back().children : parts).push_back(std::move(child));
    is_gathering = is_serial;
  }
  for (Tree& part : parts) {
    if (!part.is_band() && part.children.size() == 1) part = Tree(std::move(part.children[0]));
  }
  sequence.children = std::move(parts);
}

/// Each outermost band with a parallel loop starts a kernel, and so does each serial part between two of them.
void find_kernels(Tree& node, bool is_root, State& state, std::vector<Tree*>& roots, PassContext& context) {
  if (node.has_parallel_member() || !holds_parallel_loop(node)) {
    node.kernel = static_cast<int>(roots.size());
    roots.push_back(&node);
    state.kernels.push_back({fmt::format("kernel{}", node.kernel),
                             context.derive(deepest_statement(*state.scop, node).origin),
                             std::vector<int>(node.has_parallel_member() ? node.members.size() : 0, default_tile)});
    return;
  }
  if (!node.is_band()) gather_serial_parts(node);
  for (Tree& child : node.children) {
    // Before the first kernel or after the last, the host has the data anyway.
    const bool is_at_an_end =
        is_root && !node.is_band() && (&child == &node.children.front() || &child == &node.children.back());
    if (!is_at_an_end || holds_parallel_loop(child)) find_kernels(child, false, state, roots, context);
  }
}

void tile_band(Tree& band, const KernelPlan& kernel, PassContext& context) {
  Tree points{band.instances, {}, std::move(band.children), true};
  // The band is permutable, so its parallel loops can go outermost.
  for (const LoopRole role : {LoopRole::Parallel, LoopRole::Sequential}) {
    std::ranges::copy_if(band.members, std::back_inserter(points.members),
                         [&](const Member& member) { return member.role == role; });
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < points.members.size(); ++i) {
    const Member& point = points.members[i];
    const isl::val size(band.instances.ctx(), kernel.tile[i]);
    band.members[i] = {
        isl::manage(isl_union_pw_aff_floor(isl_union_pw_aff_scale_down_val(point.value.copy(), size.copy()))),
        point.name + ".tile", context.derive(point.origin), point.role};
    names.push_back(point.name);
  }
  band.children = {std::move(points)};
  context.note(
      {band.members[0].origin},
      fmt::format("{} will be {}: {} into tiles of {}, which is --option tile.sizes={}:{}",
                  names.size() == 1 ? "the parallel loop over " + names[0] : "the band of " + list_of(names),
                  kernel.name, names.size() == 1 ? "it is cut" : "its loops may be interchanged, so it can be cut",
                  sizes_text(kernel.tile), kernel.name, sizes_text(kernel.tile)));
}

}  // namespace
}  // namespace poly

Program tile_bands(const Program& program, PassContext& context) {
  using namespace poly;
  return transform(program, context, [&](State& state) {
    std::vector<Tree*> roots;
    if (holds_parallel_loop(state.tree)) find_kernels(state.tree, true, state, roots, context);
    const SizesOption option("tile.sizes", context.option("sizes"), state.kernels, largest_tile);
    for (Tree* root : roots) {
      KernelPlan& kernel = state.kernels[root->kernel];
      const std::vector<int> sizes = option.of(kernel);
      for (size_t i = 0; i < kernel.tile.size() && !sizes.empty(); ++i)
        kernel.tile[i] = sizes[std::min(i, sizes.size() - 1)];
      if (!kernel.tile.empty()) tile_band(*root, kernel, context);
    }
    return roots.empty() ? Change::Nothing : Change::Loops;
  });
}

}  // namespace stepwell
