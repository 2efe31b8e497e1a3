#include "passes/polyhedral/loops/private_storage.h"

namespace stepwell::poly {
namespace {

/// Goes down the tree while each copy's accesses lie in one iteration of every loop passed. If those iterations then
/// tell the copy, no two copies are in use together.
class Descent {
 public:
  Descent(const State& state, int array) : state_(state) {
    const Scop& scop = *state.scop;
    const auto copies = static_cast<unsigned>(scop.arrays[array].private_loops.size());
    copy_ = isl::union_map::empty(state.tree.instances.ctx());
    for (const int index : scop.references_to(array)) {
      copy_ = copy_.unite(isl::manage(isl_map_project_out(scop.references[index].access.copy(), isl_dim_out, copies,
                                                          scop.arrays[array].rank() - copies)));
    }
    copy_ = coalesced(copy_);
    sharing_ = copy_.apply_range(copy_.reverse());
    iteration_ = to_nothing(copy_.domain());
  }

  PrivateStorage run() {
    PrivateStorage on_host;
    int kernel = -1;
    for (const Tree* node = &state_.tree; node != nullptr; node = only_user_below(*node)) {
      if (node->kernel >= 0 && state_.is_mapped) {
        on_host.is_reused = tells_copy();
        kernel = node->kernel;
        if (!enter_thread(*node)) return on_host;
      }
      if (!std::ranges::all_of(node->members, [&](const Member& member) { return pass(member); })) break;
    }
    return tells_copy() ? PrivateStorage{true, kernel} : on_host;
  }

 private:
  bool pass(const Member& member) {
    if (!rising_on(sharing_, member).is_empty()) return false;
    iteration_ = with_coordinate(iteration_, member.value);
    return true;
  }

  bool enter_thread(const Tree& node) {
    const KernelPlan& kernel = state_.kernels[node.kernel];
    return kernel.tile.empty() ||
           (std::ranges::all_of(node.members, [&](const Member& member) { return pass(member); }) &&
            std::ranges::all_of(kernel.axes,
                                [&](const Axis& axis) { return pass(node.children[0].members[axis.member]); }));
  }

  [[nodiscard]] bool tells_copy() const { return iteration_.reverse().apply_range(copy_).is_single_valued(); }

  [[nodiscard]] const Tree* only_user_below(const Tree& node) const {
    const isl::union_set users = copy_.domain();
    const auto holder =
        std::ranges::find_if(node.children, [&](const Tree& child) { return users.is_subset(child.instances); });
    return holder == node.children.end() ? nullptr : &*holder;
  }

  const State& state_;
  /// From instances to the copy that they use, and to other instances that use it.
  isl::union_map copy_;
  isl::union_map sharing_;
  /// To the values of the loops passed.
  isl::union_map iteration_;
};

}  // namespace

std::vector<PrivateStorage> plan_private_storage(const State& state) {
  std::vector<PrivateStorage> plans(state.scop->arrays.size());
  for (int i = 0; i < std::ssize(plans); ++i) {
    if (!state.scop->arrays[i].private_loops.empty()) plans[i] = Descent(state, i).run();
  }
  return plans;
}

}  // namespace stepwell::poly
