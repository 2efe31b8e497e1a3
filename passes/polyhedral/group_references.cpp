#include "core/analysis/constant_range.h"
#include "passes/polyhedral/footprints.h"
#include "passes/polyhedral/loops/private_storage.h"
#include "passes/polyhedral/polyhedral_passes.h"

namespace stepwell {
namespace poly {
namespace {

class Grouper {
 public:
  Grouper(const Scop& scop, const Footprints& footprints, int array) : scop_(scop), footprints_(footprints) {
    for (const int reference : scop.references_to(array)) {
      const isl::set elements = footprints.elements({reference}, footprints.tile(footprints.deepest()));
      if (!elements.is_empty()) parts_.push_back({{array, {reference}}, elements});
    }
  }

  std::vector<Group> run() {
    // A copy of an element that is written must be the only one.
    merge_while([&](const Part& a, const Part& b) { return conflict(a.group, a.elements, b.group, b.elements); });
    for (Part& part : parts_) part.group.box = box_around(part.elements);
    merge_while([&](Part& a, const Part& b) {
      if (!a.group.box || !b.group.box || !is_plain(a.group) || !is_plain(b.group) ||
          a.elements.is_disjoint(b.elements))
        return false;
      const std::optional<Box> both = box_around(a.elements.unite(b.elements));
      if (!both || both->elements() >= saturating_add(a.group.box->elements(), b.group.box->elements())) return false;
      a.group.box = both;
      return true;
    });
    std::vector<Group> groups;
    for (Part& part : parts_) {
      Group& group = part.group;
      std::ranges::sort(group.references);
      group.depth = group.box ? footprints_.depth_of(*group.box) : footprints_.deepest();
      while (group.depth < footprints_.deepest() && meets_another(group)) ++group.depth;
      groups.push_back(group);
    }
    return groups;
  }

 private:
  struct Part {
    Group group;
    /// Of one whole tile.
    isl::set elements;
  };

  [[nodiscard]] bool is_plain(const Group& group) const {
    return std::ranges::none_of(group.references,
                                [&](int reference) { return scop_.references[reference].is_conditional; });
  }

  [[nodiscard]] bool conflict(const Group& a, const isl::set& of_a, const Group& b, const isl::set& of_b) const {
    return (has_write(scop_, a.references) || has_write(scop_, b.references)) && !of_a.is_disjoint(of_b);
  }

  void merge_while(FunctionRef<bool(Part&, const Part&)> belong_together) {
    for (bool merged = true; std::exchange(merged, false);) {
      for (size_t a = 0; a < parts_.size(); ++a) {
        for (size_t b = parts_.size() - 1; b > a; --b) {
          if (!belong_together(parts_[a], parts_[b])) continue;
          std::ranges::copy(parts_[b].group.references, std::back_inserter(parts_[a].group.references));
          parts_[a].elements = coalesced(parts_[a].elements.unite(parts_[b].elements));
          parts_.erase(parts_.begin() + static_cast<std::ptrdiff_t>(b));
          merged = true;
        }
      }
    }
  }

  /// Whether, held across the inner tile loops, it would miss another group's write or hide its own.
  [[nodiscard]] bool meets_another(const Group& group) const {
    const isl::union_set& instances = footprints_.tile(group.depth);
    const isl::set own = footprints_.elements(group.references, instances);
    return std::ranges::any_of(parts_, [&](const Part& other) {
      return &other.group != &group &&
             conflict(group, own, other.group, footprints_.elements(other.group.references, instances));
    });
  }

  const Scop& scop_;
  const Footprints& footprints_;
  std::vector<Part> parts_;
};

void explain(const Scop& scop, const Tree& root, const KernelPlan& kernel, const Group& group, PassContext& context) {
  const std::vector<int> serial = kernel.serial_members();
  std::string message =
      fmt::format("in a tile of {}, {} {}", kernel.name, text_of_references(scop, group.references),
                  group.box ? "stays within a box of " + shape_of(*group.box) : "has no box of a constant size");
  if (group.box && group.depth < std::ssize(serial))
    message += ", the same for every " + root.members[serial[group.depth]].name;
  context.note({scop.references[group.references[0]].origin}, std::move(message));
}

}  // namespace
}  // namespace poly

Program group_references(const Program& program, PassContext& context) {
  using namespace poly;
  return transform(program, context, [&](State& state) {
    if (!state.is_mapped) return Change::Nothing;
    const Scop& scop = *state.scop;
    const std::vector<PrivateStorage> storage = plan_private_storage(state);
    for (const KernelSite& site : kernel_sites(state.tree)) {
      KernelPlan& kernel = state.kernels[site.node->kernel];
      if (kernel.tile.empty()) continue;
      const Footprints footprints(state, site);
      for (int array = 0; array < std::ssize(scop.arrays); ++array) {
        if (storage[array].kernel == site.node->kernel) {
          context.note({scop.arrays[array].origin},
                       fmt::format("each thread of {} has a {} of its own already, so there is nothing to promote",
                                   kernel.name, scop.arrays[array].name()));
          continue;
        }
        for (Group& group : Grouper(scop, footprints, array).run()) {
          explain(scop, *site.node, kernel, group, context);
          kernel.groups.push_back(std::move(group));
        }
      }
    }
    return Change::Model;
  });
}

}  // namespace stepwell
