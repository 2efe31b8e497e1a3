#include "core/frontend/mlir/importer.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/frontend/mlir/parse.h"
#include "core/frontend/mlir/scalars.h"
#include "core/ir/lexer.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell::ml {
namespace {

bool is_supported(const ValueType& type) {
  const bool has_usual_width =
      type.bits == 1 || type.bits == 8 || type.bits == 16 || type.bits == 32 || type.bits == 64;
  return type.kind != ValueType::Kind::Other && has_usual_width;
}

std::string remedy_for_type(const ValueType& type) {
  const std::string& text = type.text;
  for (const char* family : {"tensor", "vector", "complex"}) {
    if (text.find(std::string(family) + "<") != std::string::npos) return remedy_for(family);
  }
  if (text.starts_with("memref<*")) return "give the memref a rank, as mlir-opt --canonicalize may";
  return "the types are index, i1, i8, i16, i32, i64, f16, f32 and f64, and memrefs of those";
}

std::string predicate_of(const Operation& op) {
  constexpr const char* of_integers[] = {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"};
  constexpr const char* of_floats[] = {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                       "ueq",   "ugt", "uge", "ult", "ule", "une", "uno", "true"};
  if (op.name == "index.cmp") return " " + last_word(op.attributes.at("pred").text);
  if (op.name != "arith.cmpi" && op.name != "arith.cmpf") return "";
  return std::string(" ") + (op.name == "arith.cmpi" ? of_integers : of_floats)[op.attributes.at("predicate").integer];
}

}  // namespace

std::span<const ValueId> segment(const Operation& op, size_t group) {
  const std::vector<Attribute>& sizes = op.attributes.at("operandSegmentSizes").items;
  size_t first = 0;
  for (size_t i = 0; i < group; ++i) first += sizes[i].integer;
  return std::span(op.operands).subspan(first, sizes[group].integer);
}

std::string last_word(const std::string& attribute) {
  const size_t start = attribute.find_last_of("< ") + 1;
  return attribute.substr(start, attribute.find('>', start) - start);
}

std::string other_attributes(const Operation& op) {
  std::vector<std::string> parts;
  for (const auto& [name, attribute] : op.attributes) {
    if (!attribute.is_discardable) continue;
    const bool is_bare =
        std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
        std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '.'; });
    parts.push_back((is_bare ? name : '"' + name + '"') + (attribute.text == "unit" ? "" : " = " + attribute.text));
  }
  return join(parts, ", ");
}

Imported Importer::run() {
  const Operation& function = module_.symbols.front();
  where_ = function.where;
  open_calls_ = {0};
  declare_arguments(function.regions[0]);
  Block body;
  out_ = &body;
  return_values(read_region(function.regions[0]), body);
  where_ = function.where;
  require_limits();
  for (const Block* part : {&checks_, &prelude_, &body}) append(result_.program.body, *part);
  settle_directions();
  return std::move(result_);
}

Block Importer::collect(FunctionRef<void()> read) {
  Block block;
  Block* const outer = std::exchange(out_, &block);
  const SourceRange where = where_;
  read();
  out_ = outer;
  where_ = where;
  return block;
}

const Operation& Importer::read_region(const Region& region) {
  // A region may become two levels, such as a loop and a guard.
  constexpr int most_regions = limits::nesting / 2;
  if (++depth_ > most_regions)
    throw refusal(where_, "this is nested more deeply than the limit of {} regions and calls", most_regions);
  const SourceRange outer = where_;
  const Operation& terminator = region.operations.back();
  for (const Operation& op : region.operations) {
    const bool ends_region = op.name.ends_with("yield") || op.name.ends_with("return") || op.name == "scf.reduce" ||
                             op.name == "gpu.terminator" || op.name == "scf.forall.in_parallel";
    where_ = op.where;
    if (passes_over(op)) continue;
    check_types(op);
    if (&op != &terminator || !ends_region) read_operation(op);
  }
  where_ = outer;
  --depth_;
  return terminator;
}

/// MLIR's own runnable tests pin host memory and print it, through memrefs with no rank. None of that changes a value.
bool Importer::passes_over(const Operation& op) {
  if (op.name == "memref.cast" && module_.values[op.results[0]].type.text.starts_with("memref<*")) {
    meanings_[op.results[0]] = {};
    return true;
  }
  const Operation* callee = op.name == "func.call" ? &module_.symbols[op.target.value()] : nullptr;
  const bool calls_printer = callee != nullptr && callee->regions[0].operations.empty() && op.results.empty() &&
                             callee->attributes.at("sym_name").text.starts_with("print");
  if (calls_printer || op.name == "vector.print" || op.name == "gpu.printf") {
    note("this prints nothing here; to see values, pass their memref as an argument, or step through a block");
    return true;
  }
  return op.name == "gpu.host_register" || op.name == "gpu.host_unregister";
}

void Importer::check_types(const Operation& op) const {
  for (const std::vector<ValueId>* ids : {&op.operands, &op.results}) {
    for (const ValueId id : *ids) {
      const ValueType& type = module_.values[id].type;
      if (is_supported(type)) continue;
      throw refusal(op.where, "{} works on {}, and Stepwell reads only scalars and memrefs of them", op.name, type.text)
          .help(op.name.starts_with("tosa.") ? remedy_for(op.name) : remedy_for_type(type));
    }
  }
}

void Importer::read_operation(const Operation& op) {
  cancellation_.check();
  if (++operations_ > limits::ir_nodes / 4)
    throw refusal(op.where, "with its calls inlined, the function has grown past {} operations", limits::ir_nodes / 4);
  if (op.name == "func.call") return read_call(op);
  if (op.name == "scf.execute_region" || op.name == "memref.alloca_scope") return read_inline(op, op.regions[0]);
  if (op.name == "cf.assert") return read_assertion(op);
  if (read_scalar(op) || read_affine_value(op) || read_memory(op) || read_view(op) || read_control(op) || read_gpu(op))
    return;
  throw refusal(op.where, "Stepwell does not read {}", op.name).help(remedy_for(op.name));
}

bool Importer::read_scalar(const Operation& op) {
  const bool is_conversion = op.name == "builtin.unrealized_conversion_cast";
  if (!is_conversion && !op.name.starts_with("arith.") && !op.name.starts_with("math.") &&
      !op.name.starts_with("index."))
    return false;
  const auto is_memref = [&](ValueId id) { return module_.values[id].type.is_memref; };
  if (op.results.empty() || std::ranges::any_of(op.operands, is_memref) || is_memref(op.results[0])) {
    if (is_conversion) return false;
    throw refusal(op.where, "{} works on a memref here, and Stepwell must know which buffer each access touches",
                  op.name)
        .help("put the accesses in the branches of an scf.if");
  }
  const Type to = type_of(op.results[0]);
  std::vector<Expr> results;
  if (op.name.ends_with(".constant")) {
    results = {literal(to, op.attributes.at("value"))};
  } else if (op.name == "index.sizeof") {
    results = {64};
  } else if (is_conversion) {
    if (op.operands.size() == 1 && op.results.size() == 1 && type_of(op.operands[0]) == to)
      results = scalars(op.operands);
  } else if (op.attributes.contains("roundingmode")) {
    throw refusal(op.where, "Stepwell does not read {} with a rounding mode", op.name)
        .help("without one it rounds to the nearest, and a tie to even");
  } else if (!op.operands.empty()) {
    if (op.name == "math.fma" && to == types::f64)
      warn("fma is taken as a product and a sum, so the simulator rounds twice");
    const std::string name = std::string(scalar_name(op.name)) + predicate_of(op);
    const auto flags = op.attributes.find("overflowFlags");
    const bool has_nsw = flags != op.attributes.end() && flags->second.text.find("nsw") != std::string::npos;
    results = compute({name, scalars(op.operands), type_of(op.operands.back()), to, has_nsw}, integers_);
    // What the flag promises, intervals may not see.
    if (has_nsw && to == types::i32 && !results.empty() && !integers_.fits(results[0]))
      results[0] = named(name_of(op.results[0], "v"), results[0], {INT32_MIN, INT32_MAX});
  }
  for (size_t i = 0; i < results.size(); ++i) define(op.results[i], results[i]);
  return !results.empty();
}

bool Importer::read_affine_value(const Operation& op) {
  if (op.name == "affine.apply" || op.name == "affine.min" || op.name == "affine.max") {
    define(op.results[0],
           extremum(op.name == "affine.min" ? Op::Min : Op::Max, apply_map(op.attributes.at("map"), op.operands)));
  } else if (op.name == "affine.delinearize_index") {
    const std::vector<Expr> basis = mixed_list(op.attributes.at("static_basis"), Ids(op.operands).subspan(1));
    Expr rest = scalar(op.operands[0]);
    for (size_t back = 1; back < op.results.size(); ++back) {
      define(op.results[op.results.size() - back], integers_.as_signed(Op::Mod, rest, basis[basis.size() - back]));
      rest = integers_.as_signed(Op::Div, rest, basis[basis.size() - back]);
    }
    define(op.results[0], rest);
  } else if (op.name == "affine.linearize_index") {
    const std::vector<Expr> indices = scalars(segment(op, 0));
    const std::vector<Expr> basis = mixed_list(op.attributes.at("static_basis"), segment(op, 1));
    Expr sum = indices.empty() ? 0 : indices[0];
    for (size_t i = 1; i < indices.size(); ++i) {
      sum = integers_.wrapping(Op::Mul, sum, basis[basis.size() - indices.size() + i]);
      sum = integers_.wrapping(Op::Add, sum, indices[i]);
    }
    define(op.results[0], sum);
  } else {
    return false;
  }
  return true;
}

void Importer::read_call(const Operation& op) {
  const Operation& callee = module_.symbols[op.target.value()];
  const std::string& name = callee.attributes.at("sym_name").text;
  if (callee.regions[0].operations.empty()) {
    throw refusal(op.where, "@{} has no body in this file, so its call cannot be inlined", name)
        .help("define it here, or choose the function that holds the loops with --function");
  }
  if (std::ranges::count(open_calls_, *op.target) > 0)
    throw refusal(op.where, "@{} calls itself, so its call cannot be inlined", name).help("write it as a loop");
  for (size_t i = 0; i < op.operands.size(); ++i) meanings_[callee.regions[0].arguments[i]] = meanings_[op.operands[i]];
  open_calls_.push_back(*op.target);
  read_inline(op, callee.regions[0]);
  open_calls_.pop_back();
  note_across_call(op.operands);
  note_across_call(op.results);
}

void Importer::note_across_call(Ids ids) {
  for (const ValueId id : ids) {
    if (!meanings_[id].scalar) continue;
    for_each_node(meanings_[id].scalar, [&](const Expr& node) {
      if (node->op == Op::Var) result_.across_calls.insert(node->var);
    });
  }
}

void Importer::read_inline(const Operation& op, const Region& region) {
  const Operation& terminator = read_region(region);
  for (size_t i = 0; i < op.results.size(); ++i) meanings_[op.results[i]] = meanings_[terminator.operands[i]];
}

void Importer::read_assertion(const Operation& op) {
  if (launch_) return warn("a kernel cannot stop a run, so this assertion is not checked");
  std::string message = op.attributes.at("msg").text;
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
  emit(Require{scalar(op.operands[0]), message});
}

std::vector<Expr> Importer::apply_map(const Attribute& map, Ids operands) {
  const std::vector<Expr> values = scalars(operands);
  std::vector<Expr> results;
  results.reserve(map.affine.size());
  for (const AffineExpr& result : map.affine) results.push_back(apply_affine(result, values));
  return results;
}

Expr Importer::apply_affine(const AffineExpr& expr, std::span<const Expr> operands) {
  using Kind = AffineExpr::Kind;
  if (expr.kind == Kind::Constant) return Integers::literal(64, expr.number);
  if (expr.kind == Kind::Operand) return operands[expr.number];
  const Expr a = apply_affine(expr.args[0], operands);
  const Expr b = apply_affine(expr.args[1], operands);
  if (expr.kind == Kind::Add || expr.kind == Kind::Mul)
    return integers_.wrapping(expr.kind == Kind::Add ? Op::Add : Op::Mul, a, b);
  if (as_integer(b).value_or(1) <= 0) throw refusal(where_, "an affine map may divide only by a positive number");
  give_role(b, Role::Step);
  return expr.kind == Kind::CeilDiv ? integers_.ceil_div(a, b)
                                    : integers_.as_signed(expr.kind == Kind::Mod ? Op::Mod : Op::Div, a, b);
}

Expr Importer::extremum(Op op, std::span<const Expr> values) {
  if (values.empty()) throw refusal(where_, "this map has no result");
  Expr result = values[0];
  for (const Expr& value : values.subspan(1)) result = integers_.as_signed(op, result, value);
  return result;
}

Expr Importer::apply_named(std::string_view name, const Expr& a, const Expr& b, Type type) {
  const std::vector<Expr> results = compute({name, {a, b}, type, type}, integers_);
  if (results.empty()) throw refusal(where_, "Stepwell cannot combine values with '{}'", name);
  return results[0];
}

std::vector<Expr> Importer::mixed_list(const Attribute& list, Ids operands) const {
  std::vector<Expr> values;
  values.reserve(list.items.size());
  auto next = operands.begin();
  for (const Attribute& item : list.items)
    values.push_back(item.integer == dynamic ? scalar(*next++) : Integers::literal(64, item.integer));
  return values;
}

Type Importer::type_of(ValueId id) const {
  const Value& value = module_.values[id];
  if (!is_supported(value.type)) {
    throw refusal(value.where.known() ? value.where : where_, "Stepwell does not read values of type {}",
                  value.type.text)
        .help(remedy_for_type(value.type));
  }
  return value.type.kind == ValueType::Kind::Float ? Type{TypeKind::Float, static_cast<uint8_t>(value.type.bits)}
                                                   : signed_type(value.type.bits);
}

std::string Importer::name_of(ValueId id, const char* otherwise) const {
  return identifier(module_.values[id].name, otherwise);
}

std::string identifier(std::string name, const char* otherwise) {
  for (size_t i = 0; i < name.size(); ++i) {
    const bool is_inner_dot = name[i] == '.' && i > 0 && i + 1 < name.size() && name[i + 1] != '.';
    if (!is_inner_dot && std::isalnum(static_cast<unsigned char>(name[i])) == 0) name[i] = '_';
  }
  const bool is_reserved = std::isdigit(static_cast<unsigned char>(name[0])) != 0 || name == "true" ||
                           name == "false" || name.starts_with("block.") || name.starts_with("thread.");
  return name.empty() ? otherwise : is_reserved ? "_" + name : name;
}

std::string take_name(const std::string& wanted, std::set<std::string>& taken) {
  std::string name = wanted;
  for (int count = 2; !taken.insert(name).second; ++count) name = fmt::format("{}_{}", wanted, count);
  return name;
}

const Expr& Importer::scalar(ValueId id) const {
  if (meanings_[id].scalar) return meanings_[id].scalar;
  throw refusal(where_, "a value of type {} is carried or chosen here at run time, which only a scalar can be",
                module_.values[id].type.text)
      .help("Stepwell must know which buffer each access touches: unroll the loop by two, or copy between the buffers");
}

std::vector<Expr> Importer::scalars(Ids ids) const {
  std::vector<Expr> values;
  values.reserve(ids.size());
  for (const ValueId id : ids) values.push_back(scalar(id));
  return values;
}

void Importer::define(ValueId id, const Expr& value) {
  constexpr int largest_unnamed = 40;
  const bool is_unbounded = value->type == types::i32 && !integers_.fits(value);
  const bool is_index = !value->type.is_float() && !value->has_load && (!is_data(value) || is_unbounded);
  const bool is_plain = value->args.empty() && !value->has_load;
  if (inlines_all_ || is_plain || (is_index && value->size <= largest_unnamed)) {
    if (value->size > limits::nesting * 10) throw refusal(where_, "this combiner is too long to be one expression");
    meanings_[id] = {value};
    return;
  }
  const Expr whole = is_unbounded ? integers_.stored(value, 64) : value;
  meanings_[id] = {named(name_of(id, "v"), whole, integers_.range(whole))};
}

bool Importer::is_data(const Expr& value) const {
  return value->has_load || any_var(value, [&](const Var& var) { return data_.contains(var); });
}

Expr Importer::named(const std::string& name, const Expr& value, ConstantRange range) {
  if (inlines_all_) return value;
  const Var var(name, value->type);
  if (value->type.is_integer()) integers_.declare(var, range);
  if (is_data(value)) data_.insert(var);
  if (launch_) launch_->inner.insert(var);
  emit(Let{var, value});
  return var;
}

Expr Importer::literal(Type type, const Attribute& value) {
  return type.is_float() ? constant(Scalar::from_real(type, value.real)) : Integers::literal(type.bits, value.integer);
}

Expr Importer::stored(const Expr& value, Type type) {
  return type.is_float() ? value : simplify(cast(type, integers_.stored(value, type.bits)));
}

}  // namespace stepwell::ml
