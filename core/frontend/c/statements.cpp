#include <algorithm>

#include "core/frontend/c/indices.h"
#include "core/frontend/c/left_out.h"
#include "core/frontend/c/translator.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"

namespace stepwell::c {
namespace {

using Kind = Node::Kind;

/// `if (n == 0) return;`, or `if (n < 0) { …; return -1; }`.
bool is_guard_clause(const Node& node) {
  if (node.kind != Kind::If || node[2].kind != Kind::Empty) return false;
  const Node& last = node[1].kind == Kind::Block && !node[1].children.empty() ? node[1].children.back() : node[1];
  return last.kind == Kind::Return && !holds_region(node);
}

bool holds_pointer(const CType& type) {
  if (type.kind == CType::Kind::Array) return holds_pointer(*type.element);
  return type.kind == CType::Kind::Pointer ||
         std::ranges::any_of(type.fields, [](const CType::Field& field) { return holds_pointer(*field.type); });
}

}  // namespace

Translator::Translator(const Function& function, Lessons& lessons, const Cancellation& cancellation)
    : function_(function), lessons_(lessons), cancellation_(cancellation), variables_(lessons, result_) {}

CFunction Translator::run() {
  enter_function();
  statement(function_.body, true);
  result_.program.body = std::move(variables_.preamble);
  append(result_.program.body, out_);
  return std::move(result_);
}

void Translator::enter_function() {
  for (const Variable* parameter : function_.parameters) {
    if (parameter->type->kind == CType::Kind::Number) variables_.expose({{parameter, ""}, {}, parameter->type});
  }
  for (const Variable* global : function_.globals) {
    where_ = global->where;
    if (!lessons_.used_globals.contains(global)) continue;
    declare(*global, global->initialiser ? *global->initialiser : Node());
    explain_first_value(*global);
  }
  variables_.is_initialised = true;
  for (const Variable* parameter : function_.parameters) {
    where_ = parameter->where;
    evaluate_extents(*parameter->type);
    Place whole{{parameter, ""}, {}, parameter->type};
    if (whole.type->kind == CType::Kind::Pointer) whole = first_element(whole, where_);
    for_each_number(whole, false, [&](const Place& part) {
      if (!part.subscripts.empty()) variables_.expose(part);
    });
  }
}

void Translator::explain_first_value(const Variable& global) {
  const auto note = [&](const char* text) {
    result_.remarks.push_back({Severity::Note, global.name + text, global.where});
  };
  if (!global.initialiser) {
    note(" has no initialiser, so it is taken for an input that other code has filled, and does not start at 0");
  } else if (lessons_.changed.contains(&global) && !variables_.comes_from_caller(global)) {
    note(" starts each run as it does the function's first call, and is an output");
  }
}

void Translator::statement(const Node& node, bool ends_function) {
  cancellation_.check();
  if (node.where.known()) where_ = node.where;
  switch (node.kind) {
    case Kind::Empty: return;
    case Kind::Block: return statements(node.children, ends_function);
    case Kind::Region: return region(node, ends_function);
    case Kind::Declare: return declare(*node.variable, node[0]);
    case Kind::Loop: return loop(node);
    case Kind::If: return branch(node, ends_function);
    case Kind::Return:
      if (!ends_function) throw unsupported(node.where, "return before the end of the function");
      if (function_.result != nullptr && node[0].kind != Kind::Empty) {
        variables_.write({{function_.result, ""}, {}, function_.result->type}, value(node[0]), origin(), out_);
      }
      return;
    default: return evaluate_for_effects(node);
  }
}

/// Branches that only choose integers become selections, so that a subscript clamped by `if` stays affine.
void Translator::branch(const Node& node, bool ends_function) {
  const SourceRange header = where_ = node.where.through(node[0].where);
  const Expr test = condition(node[0]);
  const Variables::Known before = variables_.known;
  std::array<Block, 2> bodies;
  std::array<std::map<Slot, Expr>, 2> values;
  for (const int side : {0, 1}) {
    variables_.known = before;
    const Prover::Scope scope(variables_.prover);
    variables_.prover.assume(side == 0 ? test : negate(test));
    bodies[side] = nested(node[1 + side], [&] {
      statement(node[1 + side], ends_function);
      values[side] = variables_.known.values;
    });
  }
  variables_.forget(assigned_in(node[1]));
  const auto names_an_integer = [](const Stmt& stmt) {
    const auto* let = stmt.as<Let>();
    return let != nullptr && let->var.type().is_integer() && !let->value->has_load;
  };
  if (test->has_load || !std::ranges::all_of(bodies[0], names_an_integer) ||
      !std::ranges::all_of(bodies[1], names_an_integer)) {
    out_.emplace_back(source_origin(header), If{test, std::move(bodies[0]), std::move(bodies[1])});
    return;
  }
  for (const Block& body : bodies) append(out_, body);
  for (const auto& [slot, chosen] : values[0]) {
    if (variables_.known.values.contains(slot) || !values[1].contains(slot) || !chosen->type.is_integer()) continue;
    variables_.known.values[slot] = variables_.named(
        slot.first->name + slot.second, selection(test, chosen, values[1].at(slot)), source_origin(header), out_);
  }
}

void Translator::statements(std::span<const Node> nodes, bool ends_function) {
  const bool is_around_region = !in_region_ && std::ranges::any_of(nodes, holds_region);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const bool is_last = ends_function && i + 1 == nodes.size();
    if (ends_function && is_guard_clause(node) && !lessons_.left_out.contains(&node)) {
      Expr leaves;
      const auto test = [&] { leaves = condition(node[0]); };
      is_around_region ? try_outside(node, test) : test();
      const Variables::Known before = variables_.known;
      Block exit = nested({}, [&] { statement(node[1], true); });
      variables_.known = before;
      const Prover::Scope scope(variables_.prover);
      variables_.prover.assume(negate(leaves));
      Block rest = nested({}, [&] { statements(nodes.subspan(i + 1), true); });
      out_.emplace_back(source_origin(node.where), If{unary(Op::Not, leaves), std::move(rest), std::move(exit)});
      return;
    }
    const bool may_be_left_out = node.kind != Kind::Region && (is_around_region || (!in_region_ && ends_function));
    may_be_left_out ? outside_statement(node, is_last) : statement(node, is_last);
  }
}

void Translator::region(const Node& node, bool ends_function) {
  const size_t first = out_.size();
  in_region_ = true;
  statements(node.children, ends_function);
  in_region_ = false;
  after_region_ = true;
  for (size_t i = first; i < out_.size(); ++i) result_.region.push_back(out_[i].origin());
  // The region's lets go when its loops are generated anew.
  variables_.forget(assigned_in(node));
}

void Translator::outside_statement(const Node& node, bool ends_function) {
  if (!lessons_.left_out.contains(&node)) return try_outside(node, [&] { statement(node, ends_function); });
  walk(node, [&](const Node& part) {
    const bool has_region = part.kind == Kind::Block && holds_region(part);
    if (has_region) statement(part);
    return !has_region;
  });
}

void Translator::try_outside(const Node& node, FunctionRef<void()> translate) {
  const size_t lessons_before = lessons_.size();
  try {
    translate();
  } catch (const Error& error) {
    // What is newly learnt may remove the cause.
    if (error.kind == ErrorKind::Refused && !in_region_ && lessons_.size() == lessons_before) {
      leave_out(node, error.diagnostic, after_region_ && !holds_region(node), lessons_);
    }
    throw;
  }
}

void Translator::declare(const Variable& variable, const Node& initialiser) {
  evaluate_extents(*variable.type);
  if (variables_.comes_from_caller(variable)) return;
  const Place whole{{&variable, ""}, {}, variable.type};
  variables_.forget({whole.slot});
  for_each_number(whole, false, [&](const Place& part) { variables_.declare(part, origin(), out_); });
  if (initialiser.kind != Kind::Empty) initialise(whole, initialiser);
}

void Translator::initialise(const Place& place, const Node& initialiser) {
  const CType& type = *place.type;
  if (type.kind == CType::Kind::Number) {
    return variables_.write(place, converted(type.number, value(initialiser)), origin(), out_);
  }
  if (type.kind == CType::Kind::Other)
    throw unsupported(where_, fmt::format("the type of {}, {},", place.name(), type.spelling));
  if (initialiser.kind != Kind::List || type.kind == CType::Kind::Pointer) return assign_whole(place, initialiser);
  const std::vector<Node>& parts = initialiser.children;
  const size_t count = type.extent ? as_integer(extents_.at(&type)).value_or(INT32_MAX) : type.fields.size();
  if (parts.size() < count) {
    for_each_number(place, true, [&](const Place& part) {
      variables_.write(part, converted(part.type->number, 0), origin(), out_);
    });
  }
  for (size_t i = 0; i < std::min(parts.size(), count); ++i) {
    Place part = type.extent ? first_element(place, where_) : place.field(type.fields[i]);
    if (type.extent) part.subscripts.back().index = static_cast<int>(i);
    const Node zero{.kind = Kind::List, .type = part.type};
    initialise(part, parts[i].kind == Kind::Empty ? zero : parts[i]);
  }
}

void Translator::evaluate_extents(const CType& type) {
  std::set<const CType*> seen;
  const auto visit = [&](const auto& self, const CType& part) -> void {
    if (!seen.insert(&part).second) return;
    if (part.extent && !extents_.contains(&part)) {
      const Expr extent = value(*part.extent);
      if (as_integer(extent) > limits::buffer_elements) {
        throw refusal(where_, "{} has more than the {} elements that a buffer can hold", part.spelling,
                      limits::buffer_elements);
      }
      const Expr index = as_extent(extent, variables_);
      extents_[&part] = index->has_load ? variables_.named("extent", index, origin(), out_) : index;
    }
    if (part.element != nullptr) self(self, *part.element);
    for (const CType::Field& field : part.fields) self(self, *field.type);
  };
  visit(visit, type);
}

Block Translator::nested(const Node& node, FunctionRef<void()> translate) {
  Block outer = std::exchange(out_, {});
  const SourceRange where = where_;
  translate();
  variables_.forget(assigned_in(node));
  where_ = where;
  return std::exchange(out_, std::move(outer));
}

void Translator::for_each_number(const Place& place, bool in_loops, FunctionRef<void(const Place&)> action) {
  if (in_loops && holds_pointer(*place.type)) throw unsupported(where_, "a pointer that is stored in " + place.name());
  if (place.type->kind == CType::Kind::Number) return action(place);
  for (const CType::Field& field : place.type->fields) for_each_number(place.field(field), in_loops, action);
  if (place.type->kind != CType::Kind::Array) return;
  Place element = first_element(place, where_);
  if (!in_loops) return for_each_number(element, false, action);
  if (!element.subscripts.back().extent) return;
  const Var index("each");
  element.subscripts.back().index = index;
  Block body = nested({}, [&] { for_each_number(element, true, action); });
  emit(For{index, {0, element.subscripts.back().extent}, LoopKind::Serial, 0, std::move(body)});
}

}  // namespace stepwell::c
