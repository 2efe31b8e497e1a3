#include "core/frontend/c/variables.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell::c {
namespace {

using Kind = Node::Kind;

/// The contiguous one first.
std::vector<Expr> indices_of(const Place& place) {
  std::vector<Expr> indices;
  for (size_t i = place.subscripts.size(); i-- > 0;) indices.push_back(place.subscripts[i].index);
  return indices;
}

bool is_plain(const Expr& value) {
  return value->op == Op::Const || value->op == Op::Var || (value->op == Op::Cast && value->args[0]->op == Op::Var);
}

}  // namespace

size_t Lessons::size() const {
  return in_memory.size() + aliased.size() + sizes.size() + subscripted.size() + repointed.size() + left_out.size() +
         inputs.size() + outputs.size() + used_globals.size() + changed.size();
}

bool is_part_of(const Slot& part, const Slot& whole) {
  return part.first == whole.first && (part.second + ".").starts_with(whole.second + ".");
}

std::optional<Slot> scalar_named_by(const Node& node) {
  if (node.kind == Kind::Name) return Slot{node.variable, ""};
  if (node.kind == Kind::Field) {
    std::optional<Slot> whole = scalar_named_by(node[0]);
    if (whole) whole->second += "." + node.text;
    return whole;
  }
  // `s->x`, and `s[0].x`.
  const bool is_struct = node.type == nullptr || node.type->kind == CType::Kind::Struct;
  if (node.kind != Kind::Dereference || !is_struct) return std::nullopt;
  return scalar_named_by(node[0].kind == Kind::Binary ? node[0][0] : node[0]);
}

std::set<Slot> assigned_in(const Node& node) {
  std::set<Slot> slots;
  walk(node, [&](const Node& part) {
    if (part.kind == Kind::Declare) slots.emplace(part.variable, "");
    if (part.kind != Kind::Assign && part.kind != Kind::Update) return true;
    if (const std::optional<Slot> slot = scalar_named_by(part[0])) slots.insert(*slot);
    return true;
  });
  return slots;
}

bool Variables::comes_from_caller(const Variable& variable) const {
  if (lessons_.inputs.contains(&variable)) return true;
  if (variable.kind == Variable::Kind::Local) return false;
  if (variable.kind == Variable::Kind::Parameter || !variable.initialiser) return true;
  // A plain global that is only read stays a param, so that another value can be tried.
  return !lessons_.changed.contains(&variable) && !variable.is_const && variable.type->kind == CType::Kind::Number;
}

bool Variables::is_argument(const Place& place) const {
  const Variable& variable = *place.slot.first;
  if (lessons_.outputs.contains(&variable) || lessons_.changed.contains(&variable)) return true;
  const bool is_own_copy = variable.kind != Variable::Kind::Global && !variable.type->has_elements();
  return comes_from_caller(variable) && !(is_own_copy && place.subscripts.empty());
}

bool Variables::is_in_memory(const Place& place) const {
  return !place.subscripts.empty() || lessons_.in_memory.contains(place.slot) || is_aliased(place.slot);
}

bool Variables::is_aliased(const Slot& slot) const {
  return std::ranges::any_of(lessons_.aliased, [&](const Slot& whole) { return is_part_of(slot, whole); });
}

bool Variables::is_data(const Expr& value) const {
  return value->has_load || any_var(value, [&](const Var& var) { return data_.contains(var); });
}

bool Variables::was_assigned(const Slot& slot) const {
  return std::ranges::any_of(assigned_, [&](const Slot& whole) { return is_part_of(slot, whole); });
}

Expr Variables::read(const Place& place) {
  if (place.subscripts.empty() && !is_aliased(place.slot)) {
    if (const auto value = known.values.find(place.slot); value != known.values.end()) return value->second;
    const bool is_untouched = comes_from_caller(*place.slot.first) && !was_assigned(place.slot);
    if (is_untouched && !(is_in_memory(place) && is_argument(place))) return param_for(place);
    lessons_.in_memory.insert(place.slot);
  }
  return load(buffer_for(place), indices_of(place));
}

void Variables::write(const Place& place, const Expr& value, const Origin& origin, Block& out) {
  const Variable& variable = *place.slot.first;
  if (variable.kind == Variable::Kind::Global && is_initialised) lessons_.changed.insert(&variable);
  if (place.subscripts.empty()) {
    if (is_argument(place)) lessons_.in_memory.insert(place.slot);
    forget({place.slot});
    const bool may_be_an_index = value->type.is_integer() && !value->has_load && !is_aliased(place.slot);
    if (!is_in_memory(place) || may_be_an_index) known.values[place.slot] = named(place.name(), value, origin, out);
    if (!is_in_memory(place)) return;
  }
  const Buffer& buffer = buffer_for(place);
  out.emplace_back(origin, Store{buffer, indices_of(place), value});
  for (Argument& argument : result_.program.arguments) {
    if (argument.buffer == buffer && argument.direction == Direction::Input) argument.direction = Direction::InOut;
  }
}

void Variables::declare(const Place& place, const Origin& origin, Block& out) {
  if (!is_in_memory(place) || is_argument(place)) return;
  Allocate allocate{buffers_[place.slot] = Buffer(place.name(), place.type->number)};
  for (size_t i = place.subscripts.size(); i-- > 0;) allocate.shape.push_back({0, place.subscripts[i].extent});
  out.emplace_back(origin, std::move(allocate));
}

void Variables::expose(const Place& place) {
  if (place.subscripts.empty()) {
    param_for(place);
  } else {
    buffer_for(place);
  }
}

void Variables::forget(const std::set<Slot>& slots) {
  for (const Slot& slot : slots) {
    const auto is_affected = [&](const auto& entry) { return is_part_of(entry.first, slot); };
    std::erase_if(known.values, is_affected);
    std::erase_if(known.pointers, is_affected);
    assigned_.insert(slot);
  }
}

Expr Variables::named(const std::string& name, const Expr& value, const Origin& origin, Block& out) {
  constexpr int largest_definition = 64;
  if (is_plain(value)) return value;
  const Var var(name, value->type);
  out.emplace_back(source_origin(origin->source), Let{var, value});
  if (is_data(value)) data_.insert(var);
  prover.define(var, value);
  if (!value->has_load && value->type.is_integer()) {
    const Expr whole = without_lets(value);
    if (whole->size <= largest_definition) definitions_[var] = whole;
  }
  return var;
}

Expr Variables::definition_of(const Var& var) const {
  const auto found = definitions_.find(var);
  return found == definitions_.end() ? Expr() : found->second;
}

Expr Variables::without_lets(const Expr& value) const {
  return substitute(value, definitions_);
}

std::optional<Type> Variables::type_in_c(const Var& var) const {
  const auto found = indices_.find(var);
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

void Variables::use_as_size(const Var& var) {
  for (const auto& [slot, param] : params_) {
    const std::optional<Scalar>& given = slot.first->suggested;
    const bool fits = !given || convert(given->type, convert(types::i32, *given)) == *given;
    if (param == var && fits && !(given && given->type.is_unsigned() && given->as<int>() < 0))
      lessons_.sizes.insert(slot);
  }
}

std::vector<Buffer> Variables::buffers_of(const std::vector<std::string>& names) const {
  std::vector<Buffer> found;
  for (const auto& [slot, buffer] : buffers_) {
    if (std::ranges::count(names, slot.first->name) > 0) found.push_back(buffer);
  }
  return found;
}

/// Values and files are given by name, so no two may share one.
std::string Variables::external_name(const Place& place) const {
  const Program& program = result_.program;
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::any_of(program.params, [&](const Param& param) { return param.var.name() == name; }) ||
           std::ranges::any_of(program.arguments, [&](const Argument& other) { return other.buffer.name() == name; });
  };
  std::string name = place.name();
  for (int count = 2; is_taken(name); ++count) name = fmt::format("{}_{}", place.name(), count);
  return name;
}

Expr Variables::in_params(const Expr& value) const {
  if (!value) return value;
  const Expr whole = without_lets(value);
  const auto is_no_param = [&](const Var& var) {
    return std::ranges::count(result_.program.params, var, &Param::var) == 0;
  };
  return whole->has_load || any_var(whole, is_no_param) ? Expr() : simplify(whole);
}

const Buffer& Variables::buffer_for(const Place& place) {
  if (const auto found = buffers_.find(place.slot); found != buffers_.end()) return found->second;
  const Origin origin = source_origin(place.slot.first->where);
  if (is_argument(place)) {
    Argument argument{.buffer = Buffer(external_name(place), place.type->number), .origin = origin};
    for (size_t i = place.subscripts.size(); i-- > 0;)
      argument.extents.push_back(in_params(place.subscripts[i].extent));
    if (place.slot.first->kind == Variable::Kind::Global && !comes_from_caller(*place.slot.first))
      argument.direction = Direction::Output;
    result_.program.arguments.push_back(argument);
    return buffers_[place.slot] = argument.buffer;
  }
  // The function's own copy of what it was passed. Any other buffer was declared, unless this translation is stale.
  const Buffer& buffer = buffers_[place.slot] = Buffer(place.name() + ".now", place.type->number);
  if (place.subscripts.empty() && comes_from_caller(*place.slot.first)) {
    const Expr first_value = param_for(place);
    preamble.emplace_back(origin, Allocate{buffer});
    preamble.emplace_back(source_origin(origin->source), Store{buffer, {}, first_value});
  }
  return buffer;
}

Expr Variables::param_for(const Place& place) {
  const Type type = place.type->number;
  const auto [entry, fresh] = params_.try_emplace(place.slot);
  if (fresh) {
    const Variable& variable = *place.slot.first;
    const bool is_size = lessons_.sizes.contains(place.slot);
    const Var& var = entry->second = Var(external_name(place), is_size ? types::i32 : type);
    const Scalar value = convert(var.type(), variable.suggested.value_or(Scalar{type}));
    const bool is_suggested = variable.suggested && convert(type, value) == *variable.suggested;
    result_.program.params.push_back({var, value, source_origin(variable.where)});
    result_.hints.push_back({var, is_suggested ? variable.suggested_by : ""});
    if (is_size) add_index(var, type);
    if (is_size && type.is_unsigned()) {
      prover.declare(var, {0, INT32_MAX});
      preamble.emplace_back(source_origin(variable.where),
                            Require{less_equal(0, var), place.name() + " is unsigned, and cannot be {}", {var}});
    }
  }
  return cast(type, entry->second);
}

}  // namespace stepwell::c
