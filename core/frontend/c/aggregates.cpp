// What sets more than one number at once: assignments of structs and pointers, and memset.

#include "core/analysis/simplify.h"
#include "core/frontend/c/indices.h"
#include "core/frontend/c/translator.h"

namespace stepwell::c {

using Kind = Node::Kind;

void Translator::assign_whole(const Place& target, const Node& source) {
  if (target.type->kind == CType::Kind::Struct) return assign_struct(pinned(target), source);
  const bool is_own = target.slot.first->kind != Variable::Kind::Global && target.slot.second.empty();
  if (!target.subscripts.empty() || !is_own)
    throw unsupported(source.where, "a pointer that is stored in " + target.name());
  Place pointed_to = pinned(pointee(source));
  lessons_.repointed.insert(target.slot);
  variables_.forget({target.slot});
  variables_.known.pointers[target.slot] = std::move(pointed_to);
}

void Translator::assign_struct(const Place& target, const Node& source) {
  if (source.kind == Kind::Conditional) {
    If choice{condition(source[0])};
    const Variables::Known before = variables_.known;
    choice.then_body = nested(source, [&] { assign_struct(target, source[1]); });
    variables_.known = before;
    choice.else_body = nested(source, [&] { assign_struct(target, source[2]); });
    variables_.forget({target.slot});
    return emit(std::move(choice));
  }
  if (source.kind == Kind::List) {
    std::vector<std::pair<Place, Expr>> values;
    read_list(target, source, values);
    for (const auto& [part, number] : values) variables_.write(part, number, origin(), out_);
    return;
  }
  const Place from = pinned(place(source));
  for_each_number(target, true, [&](const Place& to) {
    Place part{{from.slot.first, from.slot.second + to.slot.second.substr(target.slot.second.size())},
               from.subscripts,
               to.type};
    part.subscripts.insert(part.subscripts.end(), to.subscripts.begin() + std::ssize(target.subscripts),
                           to.subscripts.end());
    variables_.write(to, variables_.read(part), origin(), out_);
  });
}

void Translator::read_list(const Place& target, const Node& list, std::vector<std::pair<Place, Expr>>& values) {
  const CType& type = *target.type;
  if (type.kind == CType::Kind::Number) {
    const Expr number = converted(type.number, list.kind == Kind::Empty ? Expr(0) : value(list));
    values.emplace_back(target, variables_.named(target.name(), number, origin(), out_));
    return;
  }
  if (type.kind != CType::Kind::Struct || (list.kind != Kind::List && list.kind != Kind::Empty))
    throw unsupported(where_, fmt::format("a compound literal with {} in it", type.spelling));
  const Node zero;
  for (size_t i = 0; i < type.fields.size(); ++i)
    read_list(target.field(type.fields[i]), i < list.children.size() ? list[i] : zero, values);
}

bool Translator::clear_memory(const Node& call) {
  if (call.kind != Kind::Call || call.text != "memset" || call.children.size() != 3) return false;
  const bool is_made_void = call[0].kind == Kind::Unsupported && call[0].children.size() == 1 &&
                            call[0].type->kind == CType::Kind::Pointer &&
                            call[0].type->element->kind == CType::Kind::Void;
  if (!is_made_void || !is_constant(value(call[1]), 0)) return false;
  Place element = pinned(pointee(call[0][0]));
  Expr bytes_of_one = 1;
  Place number = element;
  while (number.type->kind == CType::Kind::Array) {
    number = first_element(number, where_);
    if (!number.subscripts.back().extent) return false;
    bytes_of_one = bytes_of_one * number.subscripts.back().extent;
  }
  if (number.type->kind != CType::Kind::Number || !element.is_element) return false;
  bytes_of_one = simplify(bytes_of_one * number.type->number.bytes());
  Bound size = as_bound(value(call[2]), variables_);
  size.rule_out_wrapping(variables_);
  const Expr& bytes = size.value;
  if (bytes->has_load || !is_constant(simplify(bytes % bytes_of_one), 0)) return false;
  const Var index("each");
  element.subscripts.back().index = simplify(element.subscripts.back().index + index);
  Block body = nested({}, [&] {
    for_each_number(element, true, [&](const Place& part) {
      variables_.write(part, converted(part.type->number, 0), origin(), out_);
    });
  });
  emit(For{index, {0, simplify(bytes / bytes_of_one)}, LoopKind::Serial, 0, std::move(body)});
  for (const Expr& part : size.naturals)
    result_.assumptions.push_back({out_.back().origin(), less_equal(0, part), "the size would wrap around below 0"});
  return true;
}

}  // namespace stepwell::c
