#include "core/codegen/cuda/expressions.h"

#include <algorithm>
#include <cmath>

#include "core/codegen/contraction.h"
#include "core/ir/stmt.h"
#include "core/support/error.h"

namespace stepwell::codegen::cu {
namespace {

constexpr int conditional_precedence = 0;

bool is_narrow(Type type) {
  return type.is_integer() && type.bits < 32;
}

/// Without the `f` of its version for floats.
std::string_view maths_function(Op op) {
  switch (op) {
    case Op::Min: return "fmin";
    case Op::Max: return "fmax";
    case Op::Abs: return "fabs";
    case Op::Round: return "rint";
    default: return op_info(op).spelling;
  }
}

}  // namespace

Rounding rounding_of_operands(const Expr& expr, Rounding rounding) {
  return may_contract(expr->type) ? rounding : Rounding::Exact;
}

std::string ExprWriter::type_name(Type type) {
  if (type.is_bool()) return "bool";
  if (type.element() == types::f16) helpers_.include("cuda_fp16.h");
  if (type.is_float()) return type.bits == 16 ? "__half" : type.bits == 32 ? "float" : "double";
  if (type.bits == 32) return type.is_signed() ? "int" : "unsigned";
  // CUDA's atomics and vectors know these, and not int64_t, which may be a long.
  if (type.bits == 64) return type.is_signed() ? "long long" : "unsigned long long";
  helpers_.include("cstdint");
  return fmt::format("{}int{}_t", type.is_signed() ? "" : "u", type.bits);
}

std::string ExprWriter::write_typed(const Expr& expr, Rounding rounding) {
  const Code value = code(expr, rounding);
  return value.promoted && expr->op != Op::Const ? converted(expr->type, value).text : value.text;
}

bool ExprWriter::at_least(const Expr& expr, int least) const {
  return prover_.range(expr).low >= least || (expr->type == types::i32 && prover_.less_equal(least, expr));
}

ExprWriter::Code ExprWriter::code(const Expr& expr, Rounding rounding) {
  const Op op = expr->op;
  switch (op) {
    case Op::Const: return literal(expr->value);
    case Op::Var: return {names_.use(expr->var)};
    case Op::Load: return {fmt::format("{}[{}]", names_.use(expr->buffer), write(expr->args[0]))};
    case Op::BlockIndex: return {fmt::format("int(blockIdx.{})", axis_names[expr->axis])};
    case Op::ThreadIndex: return {fmt::format("int(threadIdx.{})", axis_names[expr->axis])};
    case Op::Cast: return conversion(expr, rounding);
    case Op::Bitcast:
      return call(fmt::format("{}<{}>", helpers_.use("bits_as"), type_name(expr->type)),
                  {{write_typed(expr->args[0], Rounding::Exact)}});
    default: break;
  }
  const Type type = expr->args[0]->type;
  if (op == Op::Div && type.is_float() && expr->args[1]->op == Op::Const && expr->args[1]->value.real() == 0) {
    // nvcc warns of a division by a literal zero. The product with an infinity is the same for every value.
    return code(expr->args[0] * constant(apply(Op::Div, Scalar::from_real(type, 1), expr->args[1]->value)), rounding);
  }
  const bool in_float = type == types::f16 && op != Op::Shuffle;
  std::vector<Code> operands;
  for (const Expr& arg : expr->args) {
    operands.push_back(in_float ? widened_half(arg) : code(arg, rounding_of_operands(expr, rounding)));
  }
  if (op == Op::Select) {
    return {
        fmt::format("{} ? {} : {}", bracketed_below(1, operands[0]), bracketed_below(1, operands[1]), operands[2].text),
        conditional_precedence, is_narrow(expr->type)};
  }
  if (op == Op::Shuffle) {
    const Code received = call("__shfl_sync", {{"0xffffffff"}, operands[0], operands[1]});
    return type.is_bool() || is_narrow(type) ? converted(type, received) : received;
  }
  if (is_comparison(op) || type.is_bool()) return with_operator(op, operands);
  if (in_float) return converted(type, float_operation(op, types::f32, operands, Rounding::MayFuse));
  return type.is_float() ? float_operation(op, type, operands, rounding) : integer_operation(expr, std::move(operands));
}

ExprWriter::Code ExprWriter::literal(Scalar value) {
  const Type type = value.type;
  if (type == types::f16) return converted(type, literal(convert(types::f32, value)));
  std::string text = to_string(value);
  const int precedence = text.starts_with('-') ? prefix_precedence : Code::atom;
  if (type.is_float() && !std::isfinite(value.real())) {
    helpers_.include("cmath");
    const Code single = {std::isnan(value.real()) ? "NAN" : value.real() < 0 ? "-INFINITY" : "INFINITY", precedence};
    return type == types::f32 ? single : converted(type, single);
  }
  if (type.is_float()) {
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    return {type == types::f32 ? text + "f" : text, precedence};
  }
  if (type.is_exact() && value.integer() == (type.bits == 32 ? INT32_MIN : INT64_MIN)) {
    // C++ has no negative literals, and the positive one would not fit.
    helpers_.include("climits");
    return {type.bits == 32 ? "INT_MIN" : "LLONG_MIN"};
  }
  if (type.bits == 64) text += type.is_signed() ? "LL" : "ULL";
  if (type == types::u32) text += "u";
  return {text, precedence, is_narrow(type)};
}

ExprWriter::Code ExprWriter::conversion(const Expr& expr, Rounding rounding) {
  const Expr& operand = expr->args[0];
  const Type to = expr->type;
  const Type from = operand->type;
  Code value = from == types::f16 ? widened_half(operand) : code(operand, rounding_of_operands(expr, rounding));
  if (to.is_bool()) return with_operator(Op::Ne, {value, {"0"}});
  if (from.is_float() && to.is_integer()) {
    return call(fmt::format("{}<{}>", helpers_.use("saturating_cast"), type_name(to)), {value});
  }
  if (from == types::f16 && to == types::f32) return value;
  if (to == types::f16 && !from.is_float()) value = converted(types::f32, value);
  return converted(to, value);
}

ExprWriter::Code ExprWriter::converted(Type type, const Code& value) {
  const std::string name = type_name(type);
  return call(name.find(' ') == std::string::npos ? name : fmt::format("static_cast<{}>", name), {value});
}

/// CUDA's own operators on __half may fuse, and its division is not correctly rounded.
ExprWriter::Code ExprWriter::widened_half(const Expr& expr) {
  if (expr->op == Op::Const) return literal(convert(types::f32, expr->value));
  return converted(types::f32, code(expr, Rounding::Exact));
}

ExprWriter::Code ExprWriter::float_operation(Op op, Type type, const std::vector<Code>& operands, Rounding rounding) {
  if (op == Op::Mul && rounding == Rounding::Exact) {
    if (side_ == Side::Host) return call(helpers_.use("unfused"), {with_operator(op, operands)});
    return call(type.bits == 32 ? "__fmul_rn" : "__dmul_rn", operands);
  }
  if (op_info(op).precedence > 0) return with_operator(op, operands);
  helpers_.include("cmath");
  return call(fmt::format("{}{}", maths_function(op), type.bits == 32 ? "f" : ""), operands);
}

ExprWriter::Code ExprWriter::integer_operation(const Expr& expr, std::vector<Code> operands) {
  const Type type = expr->type;
  const Op op = expr->op == Op::DivTrunc ? Op::Div : expr->op == Op::ModTrunc ? Op::Mod : expr->op;
  if (const std::string_view helper = helper_for(expr); !helper.empty()) {
    return call(helpers_.use(helper) + (is_narrow(type) ? fmt::format("<{}>", type_name(type)) : ""), operands);
  }
  if (op == Op::Abs) return operands[0];
  const bool wraps = is_narrow(type) && may_wrap(expr);
  // As ints, two u16s may overflow.
  if (wraps && op == Op::Mul && type == types::u16) operands[0] = converted(types::u32, operands[0]);
  Code result = op == Op::Min || op == Op::Max ? call(op_info(op).spelling, operands) : with_operator(op, operands);
  result.promoted = is_narrow(type);
  return wraps ? converted(type, result) : result;
}

/// Empty where C++ provably agrees with the IR.
std::string_view ExprWriter::helper_for(const Expr& expr) const {
  const Op op = expr->op;
  const Type type = expr->type;
  const Expr& a = expr->args[0];
  const Expr& b = expr->args.back();
  const auto is_valid_count = [&] { return prover_.range(b).within(0, type.bits - 1); };
  switch (op) {
    case Op::Div:
    case Op::Mod:
      if (!at_least(a, 0)) return op == Op::Div ? "div_euclid" : "mod_euclid";
      [[fallthrough]];
    case Op::DivTrunc:
    case Op::ModTrunc: return at_least(b, 1) ? "" : op == Op::Div || op == Op::DivTrunc ? "div_trunc" : "mod_trunc";
    case Op::Shl:
      return is_valid_count() && (type.is_unsigned() || (at_least(a, 0) && !may_wrap(expr))) ? "" : "shift_left";
    case Op::Shr: return is_valid_count() ? "" : "shift_right";
    case Op::Abs: return at_least(a, 0) ? "" : "abs_wrapping";
    default: return "";
  }
}

/// Whether the mathematical result may lie outside the type.
bool ExprWriter::may_wrap(const Expr& expr) const {
  const Op op = expr->op;
  if (op == Op::BitNot) return expr->type.is_unsigned();
  if (op != Op::Add && op != Op::Sub && op != Op::Mul && op != Op::Neg && op != Op::Shl) return false;
  return !result_range(op, types::i64, prover_.range(expr->args[0]), prover_.range(expr->args.back())).fits(expr->type);
}

ExprWriter::Code ExprWriter::call(std::string_view function, const std::vector<Code>& operands) {
  std::string text(function);
  for (const Code& operand : operands) text += (&operand == operands.data() ? "(" : ", ") + operand.text;
  return {text + ")"};
}

ExprWriter::Code ExprWriter::with_operator(Op op, const std::vector<Code>& operands) {
  const OpInfo& info = op_info(op);
  if (is_unary(op)) return {std::string(info.spelling) + bracketed_below(Code::atom, operands[0]), prefix_precedence};
  // Brackets go wherever C's order surprises readers, as they do in the IR's text.
  int lowest = info.precedence;
  if (op >= Op::BitAnd && op <= Op::Shr) lowest = prefix_precedence;
  if (op == Op::Eq || op == Op::Ne) lowest = op_info(Op::Add).precedence;
  const auto operand = [&](const Code& code, int precedence) {
    const bool is_and_in_or = op == Op::Or && code.precedence == op_info(Op::And).precedence;
    return bracketed_below(is_and_in_or ? Code::atom : precedence, code);
  };
  const char* space = op == Op::Mul || op == Op::Div ? "" : " ";
  return {fmt::format("{}{}{}{}{}", operand(operands[0], lowest), space, info.spelling, space,
                      operand(operands[1], std::max(lowest, info.precedence + 1))),
          info.precedence};
}

std::string ExprWriter::bracketed_below(int precedence, const Code& code) {
  return code.precedence < precedence ? "(" + code.text + ")" : code.text;
}

}  // namespace stepwell::codegen::cu
