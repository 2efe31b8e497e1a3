#include "passes/polyhedral/footprints.h"

#include <isl/stride_info.h>

#include "core/support/text.h"

namespace stepwell::poly {

Footprints::Footprints(const State& state, const KernelSite& site)
    : scop_(*state.scop), root_(*site.node), kernel_(state.kernels[root_.kernel]), tiles_{site.instances} {
  for (const Axis& axis : kernel_.axes) tiles_[0] = at(tiles_[0], root_.members[axis.member], tile_param(axis.member));
  for (const int member : kernel_.serial_members())
    tiles_.push_back(at(tiles_.back(), root_.members[member], tile_param(member)));
}

isl::union_set Footprints::point(int depth) const {
  isl::union_set instances = tiles_[depth];
  for (const Axis& axis : kernel_.axes)
    instances = at(instances, root_.children[0].members[axis.member], point_param(axis.member));
  return instances;
}

isl::union_map Footprints::accesses(const std::vector<int>& references, const isl::union_set& instances) const {
  isl::union_map all = isl::union_map::empty(instances.ctx());
  for (const int reference : references) all = all.unite(scop_.references[reference].access);
  return all.intersect_domain(instances);
}

isl::set Footprints::elements(const std::vector<int>& references, const isl::union_set& instances) const {
  const Array& array = scop_.arrays[scop_.references[references[0]].array];
  return coalesced(accesses(references, instances).range().extract_set(array.elements.space()));
}

int Footprints::depth_of(const Box& box) const {
  const std::vector<int> serial = kernel_.serial_members();
  for (int depth = deepest(); depth > 0; --depth) {
    for (const Box::Side& side : box.sides) {
      const int position =
          isl_pw_aff_find_dim_by_name(side.first.get(), isl_dim_param, tile_param(serial[depth - 1]).c_str());
      if (position >= 0 && truth(isl_pw_aff_involves_dims(side.first.get(), isl_dim_param, position, 1))) return depth;
    }
  }
  return 0;
}

std::optional<Box> box_around(const isl::set& elements) {
  constexpr int longest_side = 1 << 20;
  Box box;
  if (elements.is_empty()) return std::nullopt;
  for (int d = 0; std::cmp_less(d, elements.tuple_dim()); ++d) {
    const isl::set values = values_of(elements, d).detect_equalities();
    const isl::space space = values.space();
    isl_stride_info* lattice = isl_set_get_stride_info(values.get(), 0);
    isl_val* step = isl_stride_info_get_stride(lattice);
    isl_aff* offset = isl_stride_info_get_offset(lattice);
    isl_stride_info_free(lattice);
    const isl::aff shift = isl::manage(offset);
    const int stride = static_cast<int>(integer_of(isl::manage(step)));
    const isl::set steps =
        stride == 1 ? values : values.preimage(isl::pw_multi_aff(coordinate(space, 0).scale(stride).add(shift)));
    const isl::fixed_box hull = isl::manage(isl_set_remove_divs(steps.copy())).simple_fixed_box_hull();
    if (!hull.is_valid() || hull.size().at(0).gt(longest_side)) return std::nullopt;
    isl::pw_aff first = hull.offset().at(0);
    if (stride > 1) first = first.scale(stride).add(isl::manage(isl_aff_project_domain_on_params(shift.copy())));
    box.sides.push_back({first, stride, integer_of(hull.size().at(0))});
  }
  return box;
}

std::string shape_of(const Box& box) {
  std::string text;
  for (const Box::Side& side : box.sides) {
    text += fmt::format("{}{}{}", text.empty() ? "" : "×", side.size,
                        side.stride > 1 ? fmt::format(" ({} apart)", side.stride) : "");
  }
  return text.empty() ? "1" : text;
}

std::string text_of_references(const Scop& scop, const std::vector<int>& references) {
  std::vector<std::string> texts;
  for (const int reference : references) {
    if (std::ranges::count(texts, scop.references[reference].text) == 0)
      texts.push_back(scop.references[reference].text);
  }
  return list_of(texts);
}

bool has_write(const Scop& scop, const std::vector<int>& references) {
  return std::ranges::any_of(references, [&](int reference) { return scop.references[reference].is_write; });
}

}  // namespace stepwell::poly
