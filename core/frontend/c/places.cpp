// Which object an expression names. Pointers exist only here: each stands for an array and an offset into it.

#include <algorithm>

#include "core/frontend/c/indices.h"
#include "core/frontend/c/translator.h"

namespace stepwell::c {

using Kind = Node::Kind;

Place Translator::place(const Node& node) {
  switch (node.kind) {
    case Kind::Name:
      if (node.variable->kind == Variable::Kind::Global) lessons_.used_globals.insert(node.variable);
      return {{node.variable, ""}, {}, node.variable->type};
    case Kind::Dereference: return pointee(node[0]);
    case Kind::Field: {
      const Place whole = place(node[0]);
      if (whole.type->kind != CType::Kind::Struct) throw unsupported(node.where, "a field of " + whole.type->spelling);
      return whole.field(*std::ranges::find(whole.type->fields, node.text, &CType::Field::name));
    }
    case Kind::Call: throw unsupported(node.where, "a call to the function " + node.text);
    case Kind::Unsupported: throw unsupported(node.where, node.text);
    case Kind::Update: throw unsupported(node.where, "a pointer that is stepped");
    default: throw unsupported(node.where, "a pointer or a struct that is chosen or computed in this way");
  }
}

Place Translator::number_place(const Node& node) {
  const Place found = place(node);
  if (found.type->kind == CType::Kind::Number) return found;
  if (found.type->has_elements())
    throw unsupported(node.where, fmt::format("the pointer {} as a number", found.name()));
  throw unsupported(node.where, fmt::format("the type of {}, {},", found.name(), found.type->spelling));
}

Place Translator::written(const Node& node, Place place) {
  if (!place.subscripts.empty() || scalar_named_by(node) == place.slot) return place;
  if (place.type->has_elements()) throw unsupported(node.where, "a pointer that is set through another");
  lessons_.aliased.insert(place.slot);
  return place;
}

Place Translator::pointee(const Node& node) {
  if (node.kind == Kind::Address) return place(node[0]);
  if (node.kind != Kind::Binary) return first_element(place(node), node.where);
  Place element = pointee(node[0]);
  const Expr offset = as_subscript(value(node[1]), variables_);
  if (!element.is_element) {
    if (is_constant(offset, 0)) return element;
    // If it was taken for a pointer to one struct, the next translation knows better.
    lessons_.subscripted.insert(element.slot);
    throw unsupported(node.where, fmt::format("arithmetic on the address of {}", element.name()));
  }
  Expr& index = element.subscripts.back().index;
  index = is_constant(index, 0) && node.op == Op::Add ? offset : binary(node.op, index, offset);
  return element;
}

Place Translator::pinned(Place place) {
  for (Place::Subscript& subscript : place.subscripts) {
    if (subscript.index->has_load)
      subscript.index = variables_.named(place.name() + ".at", subscript.index, origin(), out_);
  }
  return place;
}

Place Translator::first_element(const Place& whole, SourceRange where) {
  if (!whole.type->has_elements())
    throw unsupported(where, fmt::format("the type of {}, {},", whole.name(), whole.type->spelling));
  if (whole.subscripts.empty()) {
    const auto alias = variables_.known.pointers.find(whole.slot);
    if (alias != variables_.known.pointers.end()) return alias->second;
  }
  const bool is_pointer =
      whole.type->kind == CType::Kind::Pointer || whole.slot.first->kind == Variable::Kind::Parameter;
  if (is_pointer && (!variables_.comes_from_caller(*whole.slot.first) ||
                     (variables_.was_repointed(whole.slot) && variables_.was_assigned(whole.slot)))) {
    throw refusal(where, "there is no telling which array the pointer {} points into here", whole.name())
        .help("name the array, and work out its subscript from the loops' counters");
  }
  Place element = whole;
  element.type = whole.type->element;
  element.is_element = whole.type->kind == CType::Kind::Array || element.type->kind != CType::Kind::Struct ||
                       lessons_.subscripted.contains(whole.slot);
  if (!element.is_element) return element;
  const auto extent = extents_.find(whole.type);
  element.subscripts.push_back({0, extent == extents_.end() ? Expr() : extent->second});
  return element;
}

}  // namespace stepwell::c
