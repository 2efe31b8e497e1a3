#include "passes/polyhedral/strides.h"

namespace stepwell::poly {

Stride stride_along(const State& state, const Tree& root, const Member& member, const Reference& reference) {
  const Statement& statement = state.scop->statements[reference.statement];
  const Array& array = state.scop->arrays[reference.array];
  if (array.rank() == 0) return Stride::None;
  if (!reference.is_exact()) return Stride::Far;
  const isl::space space = statement.domain.space();
  isl::map next = isl::map::universe(space.map_from_set());
  for (const Member* other : members_around(state.tree, statement)) {
    const bool is_tile_loop = std::ranges::any_of(root.members, [&](const Member& tile) { return &tile == other; });
    if (is_tile_loop) continue;
    const isl::pw_aff value = value_in(*other, statement);
    next = next.intersect(value.add_constant(other == &member ? 1 : 0).as_map().apply_range(value.as_map().reverse()));
  }
  const isl::set moves = next.apply_domain(reference.access).apply_range(reference.access).deltas();
  const isl::space elements = moves.space();
  const auto stays_within = [&](int reach) {
    isl::set near = isl::set::universe(elements);
    for (int d = 0; d < array.rank(); ++d) {
      const int own = d + 1 == array.rank() ? reach : 0;
      near = near.intersect(between(number(elements, -own), coordinate(elements, d), number(elements, own + 1)));
    }
    return moves.is_subset(near);
  };
  return stays_within(0) ? Stride::None : stays_within(1) ? Stride::Adjacent : Stride::Far;
}

}  // namespace stepwell::poly
