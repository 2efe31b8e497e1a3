// The pipeline's buffers and scalars, from the checks at the start of Halide's statement.

#include <algorithm>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/frontend/halide/lifter.h"
#include "core/ir/evaluate.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"

namespace stepwell::halide {
namespace {

using Kind = Node::Kind;

constexpr int most_dimensions = 16;

/// Halide packs a type as its kind, its bits and its lanes, from the lowest byte up.
std::optional<Type> type_of_code(int64_t code) {
  constexpr std::array kinds = {"int", "uint", "float"};
  int lanes = 1;
  const size_t kind = code & 0xff;
  return kind < kinds.size() ? parse_type_name(fmt::format("{}{}", kinds[kind], (code >> 8) & 0xff), lanes)
                             : std::nullopt;
}

/// The simplifier does not reorder products of params, so it tries two unrelated sets of values.
bool are_equal(const Expr& a, const Expr& b, const Program& program) {
  return std::ranges::all_of(std::array{37, 101}, [&](int first) {
    Bindings values;
    for (const Param& param : program.params)
      values[param.var] = Scalar::from_integer(param.var.type(), first + 6 * std::ssize(values));
    return evaluate_integer(a - b, values) == 0;
  });
}

}  // namespace

void Lifter::survey() {
  const auto note = [&](const Node& node) {
    if (node.kind == Kind::Let) lets_.emplace(node.text, &node);
    if (node.kind != Kind::Assert || node.parts.size() != 2) return;
    const Node& error = node.parts[1];
    if (error.parts.size() < 3 || error.parts[0].kind != Kind::String) return;
    const std::string_view subject = error.parts[0].text;
    if (error.is_call("halide_error_constraint_violated")) constraints_.emplace(subject, &error.parts.back());
    if (error.parts[2].kind != Kind::Number) return;
    const std::string_view name = subject.substr(subject.rfind(' ') + 1);
    const int64_t value = as_integer(number(error.parts[2])).value_or(-1);
    const auto known = std::ranges::find(arguments_, name, &BufferArgument::name);
    if (error.is_call("halide_error_bad_type") && known == arguments_.end() && type_of_code(value))
      arguments_.push_back({name, *type_of_code(value), 0, subject.starts_with("Output"), node.where});
    if (error.is_call("halide_error_bad_dimensions") && known != arguments_.end())
      known->dimensions = static_cast<int>(std::clamp<int64_t>(value, 0, most_dimensions));
  };
  for (const Node& statement : statements_) for_each_node(statement, note);
  if (arguments_.empty()) {
    throw refusal({1, 1, 1, 1}, "this statement does not check its buffers, so their types are not known")
        .help("take a dump from after \"second simplification\", of a target without no_asserts");
  }
  for (const BufferArgument& argument : arguments_) declare(argument);
}

void Lifter::declare(const BufferArgument& argument) {
  std::vector<Expr> extents;
  Expr dense = 1;
  Expr span = 1;
  bool is_dense = true;
  for (int dimension = 0; dimension < argument.dimensions; ++dimension) {
    field(argument.name, "min", dimension);
    const Expr& extent = extents.emplace_back(field(argument.name, "extent", dimension));
    const Expr stride = field(argument.name, "stride", dimension);
    is_dense &= are_equal(stride, dense, result_.program);
    dense = dense * extent;
    span = span + (extent - 1) * stride;
  }
  if (!is_dense || extents.empty()) extents = {simplify(span)};
  const Buffer buffer(plain_name(argument.name), argument.type);
  buffers_[argument.name] = {buffer};
  result_.program.arguments.push_back(
      {buffer, argument.is_output ? Direction::Output : Direction::Input, extents, "", source_origin(argument.where)});
}

Expr Lifter::field(std::string_view buffer, std::string_view what, int dimension) {
  const auto argument = std::ranges::find(arguments_, buffer, &BufferArgument::name);
  if (argument == arguments_.end() || dimension < 0 || dimension >= argument->dimensions)
    throw refusal({}, "the shape of {} is not known", buffer);
  const std::string name = fmt::format("{}.{}.{}", buffer, what, dimension);
  const auto [known, is_new] = fields_.emplace(name, Expr());
  if (known->second) return known->second;
  const auto constraint = constraints_.find(name);
  // One that is asked for again while it is being worked out constrains itself, as in `extent/32*32`.
  if (is_new && constraint != constraints_.end()) {
    const bool was_in_constraint = std::exchange(is_in_constraint_, true);
    const Expr value = simplify(integer_of(*constraint->second, nullptr));
    is_in_constraint_ = was_in_constraint;
    if (!known->second) known->second = value;
  } else if (is_new && what == "stride") {
    known->second = free_stride(*argument, dimension);
  } else if (what == "stride" && !values_.contains(name) && constraint != constraints_.end()) {
    // It asks for an alignment, and this meets the usual ones.
    constexpr int alignment = 256;
    known->second = simplify((free_stride(*argument, dimension) + (alignment - 1)) / alignment * alignment);
  } else {
    const Var var = param(name, types::i32, argument->where);
    if (what != "stride") free_fields_.push_back({var, dimension, what == "extent", !argument->is_output});
    known->second = var;
  }
  return known->second;
}

/// The least that clears the dimensions before it, and those whose strides are constants.
Expr Lifter::free_stride(const BufferArgument& argument, int dimension) {
  const auto has_fixed_stride = [&](int other) {
    const auto constraint = constraints_.find(fmt::format("{}.stride.{}", argument.name, other));
    return constraint != constraints_.end() && constraint->second->kind == Kind::Number;
  };
  Expr stride;
  for (int other = 0; other < argument.dimensions; ++other) {
    if (other >= dimension && !has_fixed_stride(other)) continue;
    const Expr past = field(argument.name, "stride", other) * field(argument.name, "extent", other);
    stride = stride && other > dimension ? max(stride, past) : past;
  }
  return stride ? simplify(stride) : Expr(1);
}

Var Lifter::param(std::string_view halides_name, Type type, SourceRange where) {
  std::vector<Param>& params = result_.program.params;
  const std::string name = plain_name(halides_name);
  const auto known = std::ranges::find(params, name, [](const Param& own) { return own.var.name(); });
  if (known != params.end()) return known->var;
  const Var var(name, type);
  Scalar value = Scalar::from_real(type, type.is_float() ? 1.5 : type.is_bool() ? 1 : 3);
  if (const auto given = values_.find(name); given != values_.end()) {
    value = parse_scalar(type, given->second).value_or(value);
    pinned_.insert(var);
  }
  params.push_back({var, value, source_origin(where)});
  return var;
}

/// The query fills a struct with each dimension's min, extent, stride and flags.
void Lifter::note_required_bounds(const Node& query, Block& out) {
  constexpr size_t shape_place = 8;
  for_each_node(query, [&](const Node& call) {
    if (!call.is_call("_halide_buffer_init") || call.parts.size() <= shape_place) return;
    const std::string buffer = plain_name(call.parts[0].text.substr(0, call.parts[0].text.rfind('.')));
    const std::vector<Node>& shape = call.parts[shape_place].parts;
    for (FreeField& free : free_fields_) {
      const size_t place = 4 * free.dimension + (free.is_extent ? 1 : 0);
      const std::string name = fmt::format("{}.{}.{}", buffer, free.is_extent ? "extent" : "min", free.dimension);
      if (free.param.name() != name || place >= shape.size()) continue;
      const Expr value = integer_of(shape[place], nullptr);
      free.required = Var("required");
      out.emplace_back(source_origin(query.where), Let{free.required, value});
    }
  });
}

void Lifter::settle_params() {
  Program& program = result_.program;
  for (const Param& own : program.params) {
    const auto given = values_.find(own.var.name());
    if (given != values_.end() && !parse_scalar(own.var.type(), given->second))
      throw refusal(own.origin->source, "{} cannot be set to '{}', which is not a value of type {}", given->first,
                    given->second, to_string(own.var.type()));
  }
  choose_sizes(program, free_fields_, pinned_);
  // Nearly every buffer starts at 0, and the indices read better without those terms.
  Substitution zeros;
  std::vector<std::string> chosen;
  for (const Param& own : std::exchange(program.params, {})) {
    const auto free = std::ranges::find(free_fields_, own.var, &FreeField::param);
    if (free != free_fields_.end() && !free->is_extent && own.value.integer() == 0) {
      zeros[own.var] = 0;
      program.constants.push_back({own.var.name(), own.value, {}, own.origin});
      continue;
    }
    program.params.push_back(own);
    if (!pinned_.contains(own.var)) chosen.push_back(own.var.name() + " = " + to_string(own.value));
  }
  program.body = map_stmts(substitute(program.body, zeros), [&](const Stmt& stmt, Block& out) {
    const auto* let = stmt.as<Let>();
    if (let == nullptr || std::ranges::count(free_fields_, let->var, &FreeField::required) == 0) out.push_back(stmt);
  });
  for (Argument& argument : program.arguments) {
    for (Expr& extent : argument.extents) extent = substitute(extent, zeros);
  }
  if (!chosen.empty())
    result_.remarks.push_back(
        {Severity::Note, "the log has no values for these, so Stepwell chose " + join(chosen, ", ")});
}

}  // namespace stepwell::halide
