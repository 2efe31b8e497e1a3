#include "core/codegen/mlir/values.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/analysis/simplify.h"
#include "core/ir/vectors.h"
#include "core/support/error.h"
#include "core/support/text.h"

namespace stepwell::codegen::ml {
namespace {

std::string number_text(Scalar value) {
  const Type type = value.type;
  if (type.is_bool()) return to_string(value);
  if (type.is_integer()) return to_string(convert({TypeKind::Int, type.bits}, value));
  if (!std::isfinite(value.real())) {
    const int fraction = type == types::f16 ? 10 : type == types::f32 ? 23 : 52;
    const uint64_t sign = uint64_t{1} << (type.bits - 1);
    const uint64_t infinity = (sign - 1) >> fraction << fraction;
    return fmt::format("0x{:X}", infinity | (std::isnan(value.real()) ? uint64_t{1} << (fraction - 1)
                                             : value.real() < 0       ? sign
                                                                      : 0));
  }
  std::string text = to_string(type == types::f16 ? convert(types::f32, value) : value);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

std::string predicate_of(Op op, Type type) {
  if (op == Op::Eq) return type.is_float() ? "oeq" : "eq";
  if (op == Op::Ne) return type.is_float() ? "une" : "ne";
  const char* relation = op == Op::Lt ? "lt" : op == Op::Le ? "le" : op == Op::Gt ? "gt" : "ge";
  return fmt::format("{}{}", type.is_float() ? 'o' : type.is_signed() ? 's' : 'u', relation);
}

Expr is_equal(const Expr& a, int64_t b) {
  return binary(Op::Eq, a, constant(a->type, b));
}

}  // namespace

std::string type_text(Type type) {
  return fmt::format("{}{}", type.is_float() ? 'f' : 'i', type.bits);
}

std::string literal_text(Scalar value) {
  return value.type.is_bool() ? number_text(value) : number_text(value) + " : " + type_text(value.type);
}

void ValueWriter::line(const std::string& own) {
  text.text += std::string(static_cast<size_t>(2) * depth_, ' ') + own + '\n';
  text.sources.push_back(where);
}

void ValueWriter::nest(FunctionRef<void()> body) {
  const size_t mark = known_order_.size();
  const SourceRange outer = where;
  ++depth_;
  body();
  --depth_;
  where = outer;
  for (; known_order_.size() > mark; known_order_.pop_back()) known_.erase(known_order_.back());
}

std::string ValueWriter::fresh(const std::string& wanted) {
  std::string stem = wanted;
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  if (!stem.empty() && std::isdigit(static_cast<unsigned char>(stem[0])) != 0) stem.insert(0, "_");
  for (int& count = counts_[stem];; ++count) {
    std::string name = stem.empty() ? fmt::format("%{}", count)
                       : count == 0 ? "%" + stem
                                    : fmt::format("%{}_{}", stem, count + 1);
    if (taken_.insert(name).second) return name;
  }
}

std::string ValueWriter::define(const std::string& operation, const std::string& wanted) {
  const bool is_pure = operation.starts_with("arith.") || operation.starts_with("math.");
  if (const auto found = known_.find(operation); found != known_.end()) return found->second;
  std::string name = fresh(wanted);
  line(name + " = " + operation);
  if (is_pure) known_order_.push_back(known_.emplace(operation, name).first->first);
  return name;
}

void ValueWriter::let(const Var& var, const Expr& expr) {
  if (!var.type().is_vector()) return bind(var, value(expr, var.name()));
  std::vector<Expr> elements;
  for (int i = 0; i < var.type().lanes; ++i) {
    const Var element(fmt::format("{}.{}", var.name(), i), var.type().element());
    let(element, lane(expr, i));
    elements.emplace_back(element);
  }
  lanes_[var] = std::move(elements);
}

Expr ValueWriter::lane(const Expr& expr, int lane) const {
  return lane_of(expr, lane, [&](const Var& var, int own) { return lanes_.at(var)[own]; });
}

std::string ValueWriter::index(const Expr& expr) {
  if (const std::optional<int64_t> fixed = as_integer(expr))
    return define(fmt::format("arith.constant {} : index", *fixed), fmt::format("i{}", *fixed));
  return define(fmt::format("arith.index_cast {} : i32 to index", value(expr)));
}

std::pair<std::string, std::string> ValueWriter::element(const Buffer& buffer, Exprs indices) {
  const Memref& memref = buffers.at(buffer);
  Expr offset = indices.empty() ? 0 : indices[0];
  if (indices.size() == memref.shape.size() &&
      (indices.size() > 1 || (!indices.empty() && !is_constant(memref.shape[0].begin, 0)))) {
    offset = 0;
    for (size_t d = indices.size(); d-- > 0;)
      offset = offset * extent_of(memref.shape[d]) + (indices[d] - memref.shape[d].begin);
  }
  return {fmt::format("{}[{}]", memref.name, index(memref.start ? memref.start + offset : offset)), memref.type};
}

std::string ValueWriter::value(const Expr& expr, const std::string& wanted) {
  if (expr->op == Op::Var) return names_.at(expr->var);
  if (expr->op != Op::Const) return compute(expr, wanted);
  const Type type = expr->type;
  const std::string name = type.is_float() ? "cst"
                           : type.is_bool()
                               ? number_text(expr->value)
                               : "c" + number_text(expr->value) + (type == types::i32 ? "" : "_" + type_text(type));
  return define("arith.constant " + literal_text(expr->value), name);
}

std::string ValueWriter::compute(const Expr& expr, const std::string& wanted) {
  const Exprs args = expr->args;
  switch (expr->op) {
    case Op::BlockIndex:
    case Op::ThreadIndex:
      return define(fmt::format("arith.index_cast {} : index to i32",
                                (expr->op == Op::BlockIndex ? block_ids : thread_ids)[expr->axis]),
                    wanted);
    case Op::Load: {
      const auto [place, type] = element(expr->buffer, args);
      return define(fmt::format("memref.load {} : {}", place, type), wanted);
    }
    case Op::Select: return value(primitive("arith.select", expr->type, args, wanted));
    case Op::Shuffle: return value(shuffled(expr));
    case Op::Cast: return value(converted(args[0], expr->type, wanted), wanted);
    case Op::Bitcast:
      if (type_text(expr->type) == type_text(args[0]->type)) return value(args[0]);
      return value(primitive("arith.bitcast", expr->type, args, wanted));
    default: break;
  }
  const Type type = args[0]->type;
  if (!is_comparison(expr->op))
    return value(type.is_float() ? on_floats(expr, wanted) : on_integers(expr, wanted), wanted);
  return value(primitive(fmt::format("arith.cmp{} {},", type.is_float() ? 'f' : 'i', predicate_of(expr->op, type)),
                         expr->type, args, wanted));
}

Expr ValueWriter::primitive(const std::string& operation, Type type, Exprs operands, const std::string& wanted) {
  std::vector<std::string> names;
  names.reserve(operands.size());
  for (const Expr& operand : operands) names.push_back(value(operand));
  const Type from = operands.back()->type;
  const bool converts = type_text(from) != type_text(type) && !operation.starts_with("arith.cmp");
  const bool is_sum_or_product = operation == "arith.addi" || operation == "arith.subi" || operation == "arith.muli";
  const Var result("", type);
  bind(result, define(fmt::format("{} {}{} : {}{}", operation, join(names, ", "),
                                  is_sum_or_product && type.is_exact() ? " overflow<nsw>" : "", type_text(from),
                                  converts ? " to " + type_text(type) : ""),
                      wanted));
  return result;
}

Expr ValueWriter::held(const Expr& expr) {
  if (expr->args.empty()) return expr;
  const Var var("", expr->type);
  bind(var, value(expr));
  return var;
}

Expr ValueWriter::converted(const Expr& operand, Type to, const std::string& wanted) {
  const Type from = operand->type;
  if (to.is_bool()) return binary(Op::Ne, operand, constant(from, 0));
  if (from.is_float() && to.is_float())
    return primitive(to.bits > from.bits ? "arith.extf" : "arith.truncf", to, {operand}, wanted);
  if (from.is_float()) return saturated(held(from == types::f16 ? cast(types::f32, operand) : operand), to);
  if (to.is_float()) return primitive(from.is_signed() ? "arith.sitofp" : "arith.uitofp", to, {operand}, wanted);
  if (to.bits == from.bits) return bitcast(to, operand);
  return primitive(to.bits < from.bits ? "arith.trunci"
                   : from.is_signed()  ? "arith.extsi"
                                       : "arith.extui",
                   to, {operand}, wanted);
}

Expr ValueWriter::saturated(const Expr& operand, Type to) {
  const auto end = [&](double beyond) { return convert(to, Scalar::from_real(types::f64, beyond)); };
  const Scalar least = end(-INFINITY);
  const Scalar most = end(INFINITY);
  Expr result = primitive(to.is_signed() ? "arith.fptosi" : "arith.fptoui", to, {operand});
  result = select(less_equal(constant(convert(operand->type, most)), operand), constant(most), result);
  result = select(less_equal(operand, constant(convert(operand->type, least))), constant(least), result);
  return select(binary(Op::Ne, operand, operand), constant(to, 0), result);
}

Expr ValueWriter::on_floats(const Expr& expr, const std::string& wanted) {
  constexpr std::pair<Op, const char*> spelt_otherwise[] = {
      {Op::Add, "arith.addf"},    {Op::Sub, "arith.subf"},    {Op::Mul, "arith.mulf"},      {Op::Div, "arith.divf"},
      {Op::Min, "arith.minnumf"}, {Op::Max, "arith.maxnumf"}, {Op::Neg, "arith.negf"},      {Op::Fmod, "arith.remf"},
      {Op::Abs, "math.absf"},     {Op::Pow, "math.powf"},     {Op::Round, "math.roundeven"}};
  const Type type = expr->type;
  const Exprs args = expr->args;
  if (type == types::f16 && is_library_call(expr->op)) {
    const Expr first = cast(types::f32, args[0]);
    return cast(type, args.size() == 1 ? unary(expr->op, first) : binary(expr->op, first, cast(types::f32, args[1])));
  }
  if (expr->op == Op::Hypot) {
    // MLIR has none. Scaling by the longer side keeps the squares in range.
    const Expr a = held(unary(Op::Abs, cast(types::f64, args[0])));
    const Expr b = held(unary(Op::Abs, cast(types::f64, args[1])));
    const Expr longer = held(max(a, b));
    const Expr ratio = held(min(a, b) / longer);
    const Expr scaled = select(less(constant(types::f64, 0), ratio),
                               longer * unary(Op::Sqrt, constant(types::f64, 1) + ratio * ratio), a + b);
    return cast(type,
                select(binary(Op::Eq, longer, constant(Scalar::from_real(types::f64, INFINITY))), longer, scaled));
  }
  const auto* row = std::ranges::find(spelt_otherwise, expr->op, &std::pair<Op, const char*>::first);
  return primitive(row != std::end(spelt_otherwise) ? row->second : fmt::format("math.{}", op_info(expr->op).spelling),
                   type, args, wanted);
}

Expr ValueWriter::on_integers(const Expr& expr, const std::string& wanted) {
  const Type type = expr->type;
  const Exprs args = expr->args;
  const auto plain = [&](const char* name) { return primitive(name, type, args, wanted); };
  switch (expr->op) {
    case Op::Add: return plain("arith.addi");
    case Op::Sub: return plain("arith.subi");
    case Op::Mul: return plain("arith.muli");
    case Op::Min: return plain(type.is_signed() ? "arith.minsi" : "arith.minui");
    case Op::Max: return plain(type.is_signed() ? "arith.maxsi" : "arith.maxui");
    case Op::And:
    case Op::BitAnd: return plain("arith.andi");
    case Op::Or:
    case Op::BitOr: return plain("arith.ori");
    case Op::BitXor: return plain("arith.xori");
    case Op::Not:
    case Op::BitNot: return primitive("arith.xori", type, {args[0], constant(type, -1)}, wanted);
    case Op::Neg: return constant(type, 0) - args[0];
    case Op::Abs: return type.is_signed() ? plain("math.absi") : args[0];
    case Op::Shl:
    case Op::Shr: break;
    default: return divided(expr, wanted);
  }
  const char* name = expr->op == Op::Shl ? "arith.shli" : type.is_signed() ? "arith.shrsi" : "arith.shrui";
  if (prover.range(args[1]).within(0, type.bits - 1)) return plain(name);
  const Type bits{TypeKind::UInt, type.bits};
  const Expr count = held(cast(bits, args[1]));
  const Expr shifted = primitive(name, type, {args[0], cast(type, min(count, constant(bits, type.bits - 1)))});
  return expr->op == Op::Shr && type.is_signed()
             ? shifted
             : select(less(count, constant(bits, type.bits)), shifted, constant(type, 0));
}

Expr ValueWriter::divided(const Expr& expr, const std::string& wanted) {
  const Type type = expr->type;
  const bool is_quotient = expr->op == Op::Div || expr->op == Op::DivTrunc;
  const bool is_positive = prover.range(expr->args[1]).low > 0;
  const bool truncates = expr->op == Op::DivTrunc || expr->op == Op::ModTrunc || prover.range(expr->args[0]).low >= 0;
  const std::string suffix = type.is_signed() ? "si" : "ui";
  if (is_positive && truncates)
    return primitive((is_quotient ? "arith.div" : "arith.rem") + suffix, type, expr->args, wanted);
  if (is_positive && is_quotient) return primitive("arith.floordivsi", type, expr->args, wanted);

  const Expr a = held(expr->args[0]);
  const Expr b = held(expr->args[1]);
  const Expr zero = constant(type, 0);
  const Expr one = constant(type, 1);
  const Expr is_special = type.is_signed() ? binary(Op::Or, is_equal(b, 0), is_equal(b, -1)) : is_equal(b, 0);
  const Expr safe = is_positive ? b : held(select(is_special, one, b));
  if (!is_quotient) {
    const Expr rest = primitive("arith.rem" + suffix, type, {a, safe});
    return truncates ? rest : select(less(rest, zero), rest + (is_positive ? b : unary(Op::Abs, b)), rest);
  }
  Expr quotient = primitive("arith.div" + suffix, type, {a, safe});
  if (!truncates)
    quotient = select(less(primitive("arith.remsi", type, {a, safe}), zero),
                      quotient + select(less(zero, b), constant(type, -1), one), quotient);
  const Type bits{TypeKind::UInt, type.bits};
  if (type.is_signed()) quotient = select(is_equal(b, -1), cast(type, unary(Op::Neg, cast(bits, a))), quotient);
  return select(is_equal(b, 0), zero, quotient);
}

Expr ValueWriter::shuffled(const Expr& expr) {
  constexpr int warp_size = 32;
  const Type type = expr->type;
  const Type moved = type.bits >= 32 ? type : type.is_float() ? types::f32 : types::i32;
  const std::string operands = join(
      {value(cast(moved, expr->args[0])), value(binary(Op::BitAnd, expr->args[1], warp_size - 1)), value(warp_size)},
      ", ");
  const Var received("", moved);
  bind(received, fresh("received"));
  line(fmt::format("{}, {} = gpu.shuffle idx {} : {}", value(received), fresh("valid"), operands, type_text(moved)));
  return cast(type, received);
}

}  // namespace stepwell::codegen::ml
