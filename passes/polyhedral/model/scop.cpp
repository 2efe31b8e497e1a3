#include "passes/polyhedral/model/scop.h"

namespace stepwell::poly {

Error beyond_the_model(std::string_view what) {
  return {ErrorKind::Budget, {}, fmt::format("the polyhedral model cannot hold {}", what)};
}

Origin made_for(const Origin& parent, const char* pass) {
  return std::make_shared<const OriginNode>(OriginNode{parent->source, parent, pass});
}

std::vector<Var> Scop::iterators_of(const Statement& statement) const {
  std::vector<Var> iterators;
  iterators.reserve(statement.loops.size());
  for (const int loop : statement.loops) iterators.push_back(loops[loop].iterator);
  return iterators;
}

std::vector<int> Scop::references_to(int array) const {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(references); ++i) {
    if (references[i].array == array) found.push_back(i);
  }
  return found;
}

void Scop::set_access(Reference& reference, const isl::set& instances) {
  const Statement& statement = statements[reference.statement];
  const AffineReader reader(parameters, inner, statement.domain.space(), iterators_of(statement));
  isl::map access = isl::manage(isl_map_from_domain(instances.copy()));
  for (Expr& subscript : reference.subscripts) {
    const std::optional<isl::pw_aff> value = subscript ? reader.value(subscript) : std::nullopt;
    if (!value) subscript = {};
    access = isl::manage(value ? isl_map_flat_range_product(access.release(), isl_map_from_pw_aff(value->copy()))
                               : isl_map_add_dims(access.release(), isl_dim_out, 1));
  }
  reference.access = coalesced(access.set_range_tuple(arrays[reference.array].id));
  reference.is_certain &= reference.is_exact();
}

void Scop::set_elements(Array& array, isl::ctx context) {
  const isl::space space = tuple_space(context, array.id, std::vector<std::string>(array.rank()));
  array.elements = isl::set::universe(space);
  if (!array.strides.empty()) return;
  const AffineReader reader(parameters, inner, space, {});
  int dimension = static_cast<int>(array.private_loops.size());
  for (const Expr& extent : array.extents) {
    const isl::pw_aff position = coordinate(space, dimension++);
    array.elements = array.elements.intersect(position.ge_set(number(space, 0)));
    if (const std::optional<isl::pw_aff> end = extent ? reader.value(extent) : std::nullopt) {
      array.elements = array.elements.intersect(position.lt_set(*end));
    }
  }
}

}  // namespace stepwell::poly
