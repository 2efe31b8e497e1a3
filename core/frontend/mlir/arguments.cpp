// A function's arguments and results, as params and arrays.

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/frontend/mlir/importer.h"
#include "core/ir/expr_parser.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"

namespace stepwell::ml {
namespace {

/// Sums of sizes up to this, and their small multiples, fit 32 bits.
constexpr int64_t usual_limit = 1 << 24;

bool has_overlap(const ValueType& type) {
  std::vector<std::pair<int64_t, int64_t>> steps;
  for (size_t d = 0; d < type.strides.size(); ++d) {
    if (type.shape[d] != 1 && type.strides[d] != dynamic)
      steps.emplace_back(std::abs(type.strides[d]), std::max<int64_t>(type.shape[d], 2));
  }
  std::ranges::sort(steps);
  int64_t span = 0;
  for (const auto& [stride, size] : steps) {
    if (stride <= span) return true;
    span = saturating_add(span, saturating_multiply(stride, size - 1));
  }
  return false;
}

bool is_unsigned(const Value& value) {
  return value.type.is_unsigned || value.attributes.contains("stepwell.unsigned");
}

}  // namespace

void Importer::declare_arguments(const Region& body) {
  const std::vector<ValueId>& ids = body.arguments;
  // What `emit --as mlir` wrote keeps the names that its source had, whatever their places are now.
  const bool is_emitted = std::ranges::any_of(ids, [&](ValueId id) {
    return module_.values[id].attributes.contains("stepwell.alias") ||
           module_.values[id].attributes.contains("stepwell.value");
  });
  std::vector<std::string> names;
  std::vector<std::string> aliases;
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::map<std::string, Attribute>& attributes = module_.values[ids[i]].attributes;
    const std::string alias =
        attributes.contains("stepwell.alias") ? identifier(attributes.at("stepwell.alias").text, "") : "";
    aliases.push_back(!is_emitted ? external_name(fmt::format("arg{}", i)) : alias.empty() ? "" : external_name(alias));
  }
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::string own = name_of(ids[i], "");
    const bool is_free = !own.empty() && external_names_.insert(own).second;
    names.push_back(is_free ? own : aliases[i].empty() ? external_name("arg") : std::exchange(aliases[i], ""));
  }
  // Scalars come first, for the extents of arrays may name them.
  for (const bool wants_arrays : {false, true}) {
    for (size_t i = 0; i < ids.size(); ++i) {
      const Value& value = module_.values[ids[i]];
      if (value.type.is_memref != wants_arrays || value.type.kind == ValueType::Kind::Other) continue;
      where_ = value.where;
      const std::string& alias = aliases[i];
      if (wants_arrays) {
        add_array(ids[i], names[i], alias);
        continue;
      }
      const Type type = value.type.kind == ValueType::Kind::Index ? types::i32 : type_of(ids[i]);
      const auto stated = value.attributes.find("stepwell.value");
      const Scalar initial = stated != value.attributes.end()            ? literal(type, stated->second)->value
                             : value.type.kind == ValueType::Kind::Index ? Scalar::from_integer(type, 0)
                                                                         : Scalar::from_integer(type, 1);
      const Var var = add_param(names[i], alias, convert(is_unsigned(value) ? unsigned_type(type.bits) : type, initial),
                                Role::Unknown);
      result_.uses.back().is_set |= stated != value.attributes.end();
      meanings_[ids[i]] = {cast(type, var)};
    }
  }
}

std::string Importer::external_name(const std::string& wanted) {
  return take_name(wanted, external_names_);
}

Var Importer::add_param(const std::string& name, const std::string& alias, Scalar value, Role role) {
  Var var(name, value.type);
  auto given = given_.find(name);
  if (given == given_.end()) given = given_.find(alias);
  Imported::ParamUse use{role, given != given_.end()};
  if (use.is_set) {
    const std::optional<Scalar> parsed = parse_scalar(value.type, given->second);
    if (!parsed) {
      throw refusal(where_, "{} cannot be set to '{}', which is not a value of type {}", name, given->second,
                    to_string(value.type));
    }
    value = *parsed;
  }
  if (value.type == types::i32) {
    use.limit = std::max<int64_t>(usual_limit, std::bit_ceil<uint64_t>(std::abs(value.integer())));
    if (use.limit < INT32_MAX) integers_.declare(var, {role == Role::Dimension ? 0 : -use.limit, use.limit});
  }
  result_.program.params.push_back({var, value, source_origin(where_), alias});
  result_.uses.push_back(use);
  return var;
}

/// What `emit --as mlir` knew of an array's shape, which a memref's type cannot say.
std::vector<Expr> Importer::declared_extents(const Value& value) const {
  const auto text = value.attributes.find("stepwell.extents");
  if (text == value.attributes.end()) return {};
  LoopScope scope;
  Substitution params;
  for (const Param& param : result_.program.params)
    params[scope.declare_var({Token::Kind::Name, param.var.name()}, param.var.type())] = param.var;
  std::vector<Expr> extents;
  try {
    TokenStream tokens(text->second.text, true);
    while (!tokens.at_end() && (extents.empty() || tokens.accept(",")))
      extents.push_back(substitute(parse_loop_expr(tokens, scope), params));
    const auto is_size = [](const Expr& extent) { return extent->type == types::i32; };
    if (!tokens.at_end() || extents.size() != value.type.shape.size() || !std::ranges::all_of(extents, is_size))
      throw refusal({}, "it needs one i32 for each dimension");
  } catch (const Error& error) {
    throw refusal(where_, "stepwell.extents cannot be read: {}", error.what());
  }
  return extents;
}

void Importer::add_array(ValueId id, const std::string& name, const std::string& alias) {
  const Value& value = module_.values[id];
  const Type type = type_of(id);
  const Buffer buffer(name, is_unsigned(value) ? unsigned_type(type.bits) : type);
  std::vector<Expr> sizes = declared_extents(value);
  for (size_t d = sizes.size(); d < value.type.shape.size(); ++d) {
    const int64_t size = value.type.shape[d];
    sizes.push_back(size != dynamic ? size_of(Integers::literal(64, size))
                                    : add_param(external_name(fmt::format("{}.dim{}", name, d)), "",
                                                Scalar::from_integer(types::i32, 1), Role::Dimension));
  }
  const Direction direction = value.attributes.contains("stepwell.output") ? Direction::Output : Direction::Input;
  result_.program.arguments.push_back(
      {buffer, direction, {sizes.rbegin(), sizes.rend()}, "", source_origin(where_), false, alias});
  meanings_[id] = whole_view(buffer, sizes, value.type.has_identity_layout);
  if (value.type.has_identity_layout) return;
  if (has_overlap(value.type)) overlapping_.insert(buffer);
  note(fmt::format("{} is taken as a dense array of its shape; its layout says only where a caller keeps the elements",
                   name));
}

void Importer::return_values(const Operation& terminator, Block& body) {
  where_ = terminator.where;
  for (size_t i = 0; i < terminator.operands.size(); ++i) {
    const ValueId id = terminator.operands[i];
    const std::string name = external_name(fmt::format("result{}", i));
    const std::shared_ptr<const View> returned = meanings_[id].view;
    const std::vector<Expr> sizes = returned ? returned->sizes : std::vector<Expr>();
    Argument result{Buffer(name, type_of(id)), Direction::Output, {}, "", source_origin(where_)};
    for (const Expr& size : std::views::reverse(sizes)) {
      if (!is_of_params(size))
        throw refusal(where_, "the size of this result is not known before the function runs")
            .help("pass it in as an argument");
      result.extents.push_back(size_of(size));
    }
    const auto allocation = std::ranges::find_if(body, [&](const Stmt& stmt) {
      const auto* own = stmt.as<Allocate>();
      return returned && returned->is_whole && own != nullptr && own->buffer == returned->buffer &&
             own->memory == Memory::Auto;
    });
    if (allocation != body.end() && external_names_.insert(returned->buffer.name()).second) {
      // The caller's array takes the place of the function's own.
      result.buffer = returned->buffer;
      result.alias = name;
      body.erase(allocation);
    } else if (returned) {
      read_copy(terminator, *returned, *whole_view(result.buffer, sizes, true).view);
    } else {
      emit(Store{result.buffer, {}, stored(scalar(id), result.buffer.type())});
    }
    result_.program.arguments.push_back(std::move(result));
  }
}

void Importer::settle_directions() {
  std::unordered_set<Buffer> written;
  for_each_stmt(result_.program.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) written.insert(store->buffer);
    if (const auto* copy = stmt.as<Copy>()) written.insert(copy->to);
  });
  std::vector<std::string> names;
  for (Argument& argument : result_.program.arguments) {
    if (argument.direction == Direction::Output) continue;
    names.push_back(argument.buffer.name());
    if (!written.contains(argument.buffer)) continue;
    argument.direction = Direction::InOut;
    if (overlapping_.contains(argument.buffer))
      throw refusal(argument.origin->source, "{} is written, and its strides give two elements one place",
                    argument.buffer.name());
  }
  if (names.size() > 1 && std::ranges::count(result_.program.arguments, Direction::InOut, &Argument::direction) > 0)
    note(fmt::format("the arguments {} are assumed not to overlap in memory", list_of(names)));
}

void Importer::require_limits() {
  std::map<int64_t, Expr> largest;
  for (size_t i = 0; i < result_.uses.size(); ++i) {
    const Var& var = result_.program.params[i].var;
    if (!integers_.relied_on(var)) continue;
    // In 64 bits, so that later passes do not take the limit for a size worth reserving.
    const Expr size =
        result_.uses[i].role == Role::Dimension ? cast(types::i64, var) : unary(Op::Abs, cast(types::i64, var));
    Expr& most = largest[result_.uses[i].limit];
    most = most ? max(most, size) : size;
  }
  for (const auto& [limit, most] : largest) {
    checks_.insert(
        checks_.begin(),
        Stmt(
            source_origin(where_),
            Require{less_equal(most, constant(types::i64, limit)),
                    fmt::format("these 32-bit indices hold for values up to {}; lower the .mlir file with the new ones",
                                limit)}));
  }
}

bool Importer::is_of_params(const Expr& value) const {
  return !value->has_load && !any_var(value, [&](const Var& var) {
    return std::ranges::count(result_.program.params, var, &Param::var) == 0;
  });
}

void Importer::give_role(const Expr& value, Role role) {
  const Expr& bare = value->op == Op::Cast ? value->args[0] : value;
  const std::vector<Param>& params = result_.program.params;
  const auto param = std::ranges::find(params, bare->var, &Param::var);
  if (param == params.end()) return;
  Role& known = result_.uses[param - params.begin()].role;
  known = std::max(known, role);
}

Expr Importer::checked_bound(const Expr& value) {
  if (value->type.bits < 32 || integers_.fits(value)) return Integers::low(value);
  if (!is_of_params(value)) return {};
  const Expr whole = integers_.stored(value, 64);
  if (whole->op == Op::Const) return {};
  const Expr holds =
      both(less_equal(constant(types::i64, -INT32_MAX), whole), less_equal(whole, constant(types::i64, INT32_MAX)));
  const auto is_same = [&](const Stmt& check) { return equal(check.as<Require>()->condition, holds); };
  if (std::ranges::none_of(checks_, is_same))
    checks_.emplace_back(source_origin(where_),
                         Require{holds, "a bound or a size is {}, which needs more than 32 bits", {whole}});
  return Integers::low(value);
}

Expr Importer::size_of(const Expr& value) {
  if (Expr size = checked_bound(value)) return size;
  if (value->op == Op::Const)
    throw refusal(where_, "{} is more than Stepwell can count: sizes and trip counts have 32 bits",
                  to_string(value->value));
  return Integers::low(clamp(integers_.stored(value, 64), constant(types::i64, 0), constant(types::i64, INT32_MAX)));
}

}  // namespace stepwell::ml
