#include <algorithm>

#include "core/frontend/halide/lifter.h"
#include "core/ir/lexer.h"
#include "core/support/limits.h"

namespace stepwell::halide {
namespace {

using Kind = Node::Kind;

/// A let of no more nodes than this is written where it is used.
constexpr int most_inlined_nodes = 1;
constexpr int largest_expression = 100'000;

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain(name.substr(name.starts_with('.') ? 1 : 0));
  std::ranges::replace(plain, '$', '_');
  return plain;
}

Lifter::NameScope::~NameScope() {
  for (; lifter_.bound_.size() > size_; lifter_.bound_.pop_back()) lifter_.names_[lifter_.bound_.back()].pop_back();
}

void Lifter::bind(std::string_view name, Binding binding) {
  names_[name].push_back(std::move(binding));
  bound_.push_back(name);
}

void Lifter::bind(const Node& let, Block* out) {
  Lanes value = lanes_of(let.parts[0], out);
  for (Expr& lane : value) {
    if (out == nullptr || (lane->size <= most_inlined_nodes && !lane->has_load)) continue;
    const Var var(plain_name(let.text), lane->type);
    out->emplace_back(source_origin(let.where), Let{var, lane});
    lane = var;
  }
  bind(let.text, {std::move(value)});
}

Lanes Lifter::lanes_of(const Node& node, Block* out) {
  Lanes lanes;
  if (node.kind == Kind::LetIn) {
    const NameScope scope(*this);
    bind(node, out);
    return lanes_of(node.parts[1], out);
  }
  switch (node.kind) {
    case Kind::Number: return {number(node)};
    case Kind::Name: return named(node);
    case Kind::Load: lanes = loaded(node, out); break;
    case Kind::Call: lanes = called(node, out); break;
    default: throw refusal(node.where, "Stepwell has no strings");
  }
  if (lanes[0]->size > largest_expression || lanes[0]->depth > limits::nesting) throw too_deep(node.where);
  return lanes;
}

Expr Lifter::integer_of(const Node& node, Block* out) {
  const Lanes lanes = lanes_of(node, out);
  if (lanes.size() != 1 || lanes[0]->type != types::i32) throw refusal(node.where, "this should be one int32");
  return lanes[0];
}

Lanes Lifter::named(const Node& node) {
  if (const auto found = names_.find(node.text); found != names_.end() && !found->second.empty()) {
    const Binding& binding = found->second.back();
    if (binding.failure) throw Error(*binding.failure);
    return binding.value;
  }
  if (node.text == "true" || node.text == "false") return {boolean(node.text == "true")};
  const auto let = lets_.find(node.text);
  if (let != lets_.end() && is_in_constraint_) {
    if (++depth_ > limits::nesting) throw too_deep(node.where);
    Lanes value = lanes_of(let->second->parts[0], nullptr);
    --depth_;
    return value;
  }
  // Only what the pipeline takes from its caller has no definition, and no such name is made of parts.
  if (let != lets_.end() || node.text.find('.') != std::string_view::npos || node.lanes != 1)
    throw refusal(node.where, "the value of {} is not known here", node.text);
  return {param(node.text, node.type.value_or(types::i32), node.where)};
}

std::pair<Buffer, Lanes> Lifter::element(const Node& access, Block* out) {
  Lanes indices = lanes_of(access.parts[0], out);
  if (indices[0]->type != types::i32) throw refusal(access.where, "Stepwell's indices have 32 bits");
  if (const auto member = members_.find(&access); member != members_.end()) return {member->second, indices};
  const auto found = buffers_.find(access.text);
  if (found == buffers_.end()) throw refusal(access.where, "the storage of {} is not known", access.text);
  for (Expr& index : indices) index = found->second.offset ? index + found->second.offset : index;
  return {found->second.buffer, indices};
}

/// `select` evaluates both sides, so what must not be evaluated goes under an `if`.
Lanes Lifter::guarded(const Node& node, const Lanes& conditions, Type type, Block* out,
                      FunctionRef<Expr(size_t lane, bool holds, Block&)> value) {
  if (out == nullptr || !conditions[0]->type.is_bool())
    throw refusal(node.where, "a conditional load cannot stand here");
  const Origin origin = source_origin(node.where);
  Lanes lanes;
  for (size_t lane = 0; lane < conditions.size(); ++lane) {
    const Buffer result("chosen", type);
    If branch{conditions[lane]};
    for (Block* side : {&branch.then_body, &branch.else_body}) {
      const Expr own = value(lane, side == &branch.then_body, *side);
      side->emplace_back(origin, Store{result, {0}, cast(type, own)});
    }
    out->emplace_back(origin, Allocate{result, {{0, 1}}});
    out->emplace_back(origin, std::move(branch));
    lanes.push_back(load(result, {0}));
  }
  return lanes;
}

Lanes Lifter::loaded(const Node& node, Block* out) {
  const std::pair<Buffer, Lanes> at = element(node, out);
  const Buffer& buffer = at.first;
  if (node.type.value_or(buffer.type()) != buffer.type())
    throw refusal(node.where, "{} is read as another type than it has", node.text);
  Lanes lanes;
  for (const Expr& index : at.second) lanes.push_back(load(buffer, {index}));
  if (node.parts.size() == 1) return lanes;
  const Lanes predicates = lanes_of(node.parts[1], out);
  if (predicates.size() != lanes.size()) throw refusal(node.where, "this predicate has the wrong number of lanes");
  return guarded(node, predicates, buffer.type(), out,
                 [&](size_t lane, bool holds, Block&) { return holds ? lanes[lane] : constant(buffer.type(), 0); });
}

Lanes Lifter::called(const Node& node, Block* out) {
  constexpr std::string_view getter = "_halide_buffer_get_";
  const std::vector<Node>& parts = node.parts;
  if (node.text == "_halide_buffer_is_bounds_query") return {boolean(false)};
  if (node.text.starts_with(getter) && parts.size() == 2) {
    const std::string_view buffer = parts[0].text.substr(0, parts[0].text.rfind('.'));
    const std::string_view what = node.text.substr(getter.size());
    const auto dimension = static_cast<int>(as_integer(integer_of(parts[1], out)).value_or(-1));
    if (what == "max") return {field(buffer, "min", dimension) + field(buffer, "extent", dimension) - 1};
    return {field(buffer, what, dimension)};
  }
  if (node.text == "require" && parts.size() == 3) return lanes_of(parts[1], out);
  if (node.text == "if_then_else" && (parts.size() == 2 || parts.size() == 3)) {
    Block ignored;
    const Lanes shape = lanes_of(parts[1], &ignored);
    Lanes conditions = lanes_of(parts[0], out);
    conditions.resize(shape.size(), conditions[0]);
    return guarded(node, conditions, shape[0]->type, out, [&](size_t lane, bool holds, Block& side) {
      if (!holds && parts.size() == 2) return constant(shape[0]->type, 0);
      const Lanes values = lanes_of(parts[holds ? 1 : 2], &side);
      return values[lane % values.size()];
    });
  }
  if (node.text == "vector_reduce" && parts.size() == 2) {
    std::string name = "vector_reduce_" + std::string(parts[0].text);
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return apply_call({Kind::Call, name, node.where, node.type, node.lanes}, {lanes_of(parts[1], out)});
  }
  if (node.text.find("halide_") != std::string_view::npos) throw refusal(node.where, "Stepwell has no {}", node.text);
  std::vector<Lanes> operands;
  operands.reserve(parts.size());
  for (const Node& part : parts) operands.push_back(lanes_of(part, out));
  return apply_call(node, operands);
}

}  // namespace stepwell::halide
