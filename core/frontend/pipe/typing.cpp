#include "core/frontend/pipe/typing.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

Type unsigned_like(Type type) {
  return {TypeKind::UInt, type.bits};
}

/// Float wins over integer, signed over unsigned, and wide over narrow.
Type common_type(const Value& a, const Value& b) {
  if (a.is_literal || b.is_literal) {
    const Type other = (a.is_literal ? b : a).expr->type;
    return (a.is_literal && b.is_literal) || other.is_bool() ? types::i32 : other;
  }
  const Type x = a.expr->type;
  const Type y = b.expr->type;
  if (x.is_float() != y.is_float()) return x.is_float() ? x : y;
  if (x.is_bool() || y.is_bool()) return x.is_bool() ? y : x;
  return {x.kind == y.kind ? x.kind : TypeKind::Int, std::max(x.bits, y.bits)};
}

void check_operand(Op op, Type type, SourceRange where) {
  if (accepts(op, type)) return;
  throw refusal(where, "'{}' is not defined for {}", op_info(op).spelling, to_string(type))
      .help(op_info(op).operands == Operands::Bools ? "compare it first, as in x != 0"
                                                    : "convert it first, as in i32(x)");
}

Expr as_float(const Value& value) {
  return value.as(value.expr->type.is_float() ? value.expr->type : types::f32);
}

/// Literals combine to a literal, so that `2 * 128` adapts as `256` does.
std::optional<Value> fold_literals(Op op, const Value& a, const Value& b, SourceRange where) {
  if (!a.is_literal || !b.is_literal || !accepts(op, types::i64)) return std::nullopt;
  const Scalar x = a.as(types::i64)->value;
  const Scalar y = b.as(types::i64)->value;
  const bool shift = op == Op::Shl || op == Op::Shr;
  if (shift && y.integer() < 0) return std::nullopt;
  const Scalar result = apply(op, x, y);
  int64_t ignored = 0;
  if ((op == Op::Add && __builtin_add_overflow(x.integer(), y.integer(), &ignored)) ||
      (op == Op::Sub && __builtin_sub_overflow(x.integer(), y.integer(), &ignored)) ||
      (op == Op::Mul && __builtin_mul_overflow(x.integer(), y.integer(), &ignored)) ||
      (op == Op::Shl && apply(Op::Shr, result, y) != x)) {
    throw refusal(where, "this constant does not fit in 64 bits");
  }
  return Value{constant(result), where, !is_comparison(op)};
}

/// The left operand keeps its signedness, and a negative count shifts the other way.
Expr shift(Op op, const Value& a, const Value& count, SourceRange where) {
  Type type = common_type(a, count);
  check_operand(op, type, where);
  if (!a.is_literal && !a.expr->type.is_bool()) type.kind = a.expr->type.kind;
  const Op opposite = op == Op::Shl ? Op::Shr : Op::Shl;
  const Expr value = a.as(type);
  if (const std::optional<int64_t> known = as_integer(count.expr)) {
    const int64_t distance = std::abs(std::clamp<int64_t>(*known, -type.bits, type.bits));
    return binary(*known < 0 ? opposite : op, value, constant(type, distance));
  }
  Expr forwards = binary(op, value, cast(type, count.expr));
  if (!count.expr->type.is_signed()) return forwards;
  const Expr backwards =
      binary(opposite, value, cast(type, unary(Op::Neg, cast({TypeKind::Int, type.bits}, count.expr))));
  return select(less(count.expr, constant(count.expr->type, 0)), backwards, forwards);
}

Expr choose(const std::vector<Value>& args, SourceRange where) {
  if (args.size() < 3 || args.size() % 2 == 0) {
    throw refusal(where, "select takes pairs of a condition and a value, then the value otherwise");
  }
  Value typed = args.back();
  for (size_t i = 1; i < args.size(); i += 2) {
    if (!args[i].is_literal) typed = {constant(common_type(typed, args[i]), 0)};
  }
  const Type type = typed.is_literal ? types::i32 : typed.expr->type;
  Expr result = args.back().as(type);
  for (size_t i = args.size() - 1; i > 0; i -= 2)
    result = select(args[i - 2].as_condition(), args[i - 1].as(type), result);
  return result;
}

/// The result is unsigned, so that the distance between any two integers fits.
Expr absolute_difference(const Value& a, const Value& b, SourceRange where) {
  const Type type = common_type(a, b);
  check_operand(Op::Abs, type, where);
  const Expr x = a.as(type);
  const Expr y = b.as(type);
  if (type.is_float()) return unary(Op::Abs, x - y);
  return cast(unsigned_like(type), max(x, y) - min(x, y));
}

/// A small whole exponent multiplies, and keeps the base's type.
Expr power(const Value& base, const Value& exponent) {
  constexpr int64_t most_factors = 64;
  const std::optional<int64_t> count = exponent.expr->type.is_signed() ? as_integer(exponent.expr) : std::nullopt;
  if (!count || *count < -most_factors || *count > most_factors || base.expr->type.is_bool()) {
    const Expr x = as_float(base);
    return binary(Op::Pow, x, exponent.as(x->type));
  }
  const Expr x = base.settled();
  const Expr one = constant(x->type, 1);
  Expr result;
  for (int bit = 6; bit >= 0; --bit) {
    if (result) result = result * result;
    if ((std::abs(*count) >> bit & 1) != 0) result = result ? result * x : x;
  }
  return !result ? one : *count < 0 ? one / result : result;
}

/// Integers are interpolated exactly, with the weight scaled to their own range and the result rounded to nearest.
Expr interpolate_integers(const Expr& zero, const Expr& one, const Expr& weight) {
  const Type type = zero->type;
  const Type narrow = unsigned_like(type);
  const Type wide = type.bits == 32 ? types::u64 : types::u32;
  const int64_t full = (int64_t{1} << type.bits) - 1;
  Expr scaled;
  if (weight->type.is_float()) {
    const Type real = type.bits == 32 ? types::f64 : weight->type == types::f16 ? types::f32 : weight->type;
    scaled = cast(narrow, cast(real, weight) * constant(real, full));
  } else if (weight->type.bits > type.bits) {
    const int64_t ratio = ((int64_t{1} << weight->type.bits) - 1) / full;
    scaled = weight / constant(weight->type, ratio);
  } else {
    scaled = cast(narrow, weight) * constant(narrow, full / ((int64_t{1} << weight->type.bits) - 1));
  }
  const Expr bias = constant(narrow, type.is_signed() ? full / 2 + 1 : 0);
  const auto widen = [&](const Expr& value) { return cast(wide, cast(narrow, value) + bias); };
  const Expr total = widen(zero) * (constant(wide, full) - cast(wide, scaled)) + widen(one) * cast(wide, scaled);
  return cast(type, cast(narrow, (total + constant(wide, full / 2)) / constant(wide, full)) - bias);
}

Expr interpolate(const std::vector<Value>& args, SourceRange where) {
  const Type type = common_type(args[0], args[1]);
  Expr weight = args[2].is_literal ? as_float(args[2]) : args[2].expr;
  if (!weight->type.is_float() && (!weight->type.is_unsigned() || weight->type.bits == 64)) {
    throw refusal(args[2].where, "lerp's weight is a float in [0, 1], or a u8, u16 or u32 over its whole range");
  }
  if (type.is_integer() && type.bits <= 32) return interpolate_integers(args[0].as(type), args[1].as(type), weight);
  if (!type.is_float())
    throw refusal(where, "lerp is not defined for {}", to_string(type)).help("convert to f64 first");
  if (!weight->type.is_float()) {
    // The largest u16 is past the largest f16.
    const Type real = type == types::f16 && weight->type.bits > 8 ? types::f32 : type;
    weight = cast(real, weight) / constant(real, (int64_t{1} << weight->type.bits) - 1);
  }
  weight = cast(type, weight);
  return args[0].as(type) * (constant(type, 1) - weight) + args[1].as(type) * weight;
}

/// Of a built-in function but `select`; for `min` and `max`, the fewest.
size_t operands_of(std::string_view name) {
  if (const std::optional<Op> op = find_called_op(name)) return is_unary(*op) ? 1 : 2;
  return name == "absd" ? 2 : 3;
}

}  // namespace

Expr Value::settled() const {
  return is_literal ? as(types::i32) : expr;
}

Expr Value::as(Type type) const {
  if (!is_literal) return cast(type, expr);
  const Scalar converted = convert(type, expr->value);
  if (!type.is_float() && (converted.bits != expr->value.bits || (converted.real() < 0) != (expr->value.real() < 0))) {
    throw refusal(where, "{} does not fit in {}", to_string(expr->value), to_string(type))
        .note("an integer literal takes the type of the other operand, or else i32")
        .help(fmt::format("convert to a wider type first, as in {}(…)", type.bits < 32 ? "i32" : "i64"));
  }
  return constant(converted);
}

Expr Value::as_index(std::string_view what) const {
  if (!expr->type.is_integer()) {
    throw refusal(where, "{} must be an integer, but this is {}", what, to_string(expr->type))
        .help("convert it with i32(…)");
  }
  return as(types::i32);
}

Expr Value::as_condition() const {
  if (expr->type.is_bool()) return expr;
  throw refusal(where, "a condition must be a bool, but this is {}", to_string(settled()->type))
      .help("compare it, as in x != 0");
}

Value parse_number(std::string_view text, SourceRange where) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (!hexadecimal && text.find_first_of(".eEfF") != std::string_view::npos) {
    const bool wide = text.ends_with("f64");
    const size_t suffix = wide ? 3 : text.ends_with('f') || text.ends_with('F') ? 1 : 0;
    const std::optional<Scalar> value =
        parse_scalar(wide ? types::f64 : types::f32, text.substr(0, text.size() - suffix));
    if (!value) throw refusal(where, "'{}' is not a number that fits in {}", text, wide ? "f64" : "f32");
    return {constant(*value), where};
  }
  if (!hexadecimal && text.size() > 1 && text[0] == '0') {
    throw refusal(where, "'{}' has a leading zero, which C would read as octal", text).help("drop the zero");
  }
  const std::string_view digits = text.substr(hexadecimal ? 2 : 0);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, hexadecimal ? 16 : 10);
  if (error == std::errc::result_out_of_range) throw refusal(where, "{} does not fit in 64 bits", text);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    throw refusal(where, "'{}' is not a number", text).help("give a number a type with a cast, as in u8(3)");
  }
  return {constant(Scalar{value > INT64_MAX ? types::u64 : types::i64, value}), where, true};
}

std::optional<Type> find_type(std::string_view name) {
  if (name == "float16_t") return types::f16;
  if (name == "float" || name == "double") return name == "float" ? types::f32 : types::f64;
  if (name == "int" || name == "unsigned") return name == "int" ? types::i32 : types::u32;
  if ((name.starts_with("int") || name.starts_with("uint")) && name.ends_with("_t")) {
    const size_t digits = name[0] == 'u' ? 4 : 3;
    return parse_type(name[0] + std::string(name.substr(digits, name.size() - digits - 2)));
  }
  return parse_type(name);
}

Type expect_type(std::string_view name, SourceRange where) {
  if (const std::optional<Type> type = find_type(name)) return *type;
  throw refusal(where, "unknown type '{}'", name).help("the types are bool, i8 to i64, u8 to u64, f16, f32 and f64");
}

Value apply_prefix(Op op, const Value& a, SourceRange where) {
  if (a.is_literal && op != Op::Not) {
    const bool least = op == Op::Neg && a.expr->value == Scalar{types::u64, uint64_t{1} << 63};
    return {least ? constant(types::i64, INT64_MIN) : constant(apply(op, a.as(types::i64)->value)), where, true};
  }
  const Expr operand = a.settled();
  if (op == Op::BitNot && operand->type.is_bool()) op = Op::Not;
  check_operand(op, operand->type, where);
  return {operand->op == Op::Const ? constant(apply(op, operand->value)) : unary(op, operand), where};
}

Value apply_infix(Op op, const Value& a, const Value& b, SourceRange where) {
  if (const std::optional<Value> folded = fold_literals(op, a, b, where)) return *folded;
  if (op == Op::And || op == Op::Or) return {binary(op, a.as_condition(), b.as_condition()), where};
  if (op == Op::Shl || op == Op::Shr) return {shift(op, a, b, where), where};
  const Type type = common_type(a, b);
  const Expr x = a.as(type);
  const Expr y = b.as(type);
  if (type.is_bool()) op = op == Op::BitAnd ? Op::And : op == Op::BitOr ? Op::Or : op == Op::BitXor ? Op::Ne : op;
  if (op == Op::Mod && type.is_float()) return {x - y * unary(Op::Floor, x / y), where};
  check_operand(op, type, where);
  return {binary(op, x, y), where};
}

Value apply_cast(Type type, const std::vector<Value>& args, SourceRange where) {
  if (args.size() != 1) throw refusal(where, "a cast takes one value");
  const Expr& value = args[0].expr;
  return {value->op == Op::Const ? constant(convert(type, value->value)) : cast(type, value), where};
}

const std::vector<std::string>& builtin_names() {
  static const std::vector<std::string> names = {
      "select", "min", "max", "clamp", "abs",  "absd", "lerp", "floor", "ceil",  "round", "sqrt", "exp",  "log",
      "pow",    "sin", "cos", "tan",   "asin", "acos", "atan", "atan2", "hypot", "sinh",  "cosh", "tanh", "erf"};
  return names;
}

Value apply_builtin(std::string_view name, const std::vector<Value>& args, SourceRange where) {
  if (name == "select") return {choose(args, where), where};
  const bool variadic = name == "min" || name == "max";
  const size_t needed = operands_of(name);
  if (args.size() < needed || (args.size() > needed && !variadic)) {
    throw refusal(where, "{} takes {}{}, not {}", name, variadic ? "at least " : "", count_of(needed, "argument"),
                  args.size());
  }
  if (variadic) {
    Value result = args[0];
    for (size_t i = 1; i < args.size(); ++i) result = apply_infix(*find_called_op(name), result, args[i], where);
    return result;
  }
  if (name == "clamp") return apply_infix(Op::Max, apply_infix(Op::Min, args[0], args[2], where), args[1], where);
  if (name == "absd") return {absolute_difference(args[0], args[1], where), where};
  if (name == "lerp") return {interpolate(args, where), where};
  if (name == "pow") return {power(args[0], args[1]), where};
  if (needed == 2)
    return apply_infix(*find_called_op(name), {as_float(args[0]), args[0].where}, {as_float(args[1]), args[1].where},
                       where);
  if (name != "abs") return {unary(*find_called_op(name), as_float(args[0])), where};
  const Expr value = args[0].settled();
  check_operand(Op::Abs, value->type, where);
  if (value->type.is_unsigned()) return {value, where};
  return {cast(value->type.is_float() ? value->type : unsigned_like(value->type), unary(Op::Abs, value)), where};
}

}  // namespace stepwell::pipe_frontend
