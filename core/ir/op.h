#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace stepwell {

/// What an expression node computes. core/ir/arithmetic.h defines each operation.
/// Every operand is always evaluated: Select, And and Or do not short-circuit.
// clang-format off
enum class Op : uint8_t {
  Const, Var, Load, BlockIndex, ThreadIndex, Cast, Bitcast, Select,
  // Between lanes of a vector, and between lanes of a warp. core/ir/expr.h describes them.
  Ramp, AlignedRamp, Broadcast, Shuffle,
  // Two operands of one type, and a result of that type.
  Add, Sub, Mul, Div, Mod, DivTrunc, ModTrunc, Min, Max, BitAnd, BitOr, BitXor, Shl, Shr, And, Or,
  Pow, Atan2, Hypot, Fmod, CopySign,
  // Two operands of one type, and a bool result.
  Eq, Ne, Lt, Le, Gt, Ge,
  // One operand, and a result of its type.
  Neg, Not, BitNot, Abs, Floor, Ceil, Round, Sqrt,
  Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Cbrt, Erf, Erfc,
  Sin, Cos, Tan, Asin, Acos, Atan, Asinh, Acosh, Atanh, Sinh, Cosh, Tanh,
};
// clang-format on

constexpr bool is_binary(Op op) {
  return op >= Op::Add && op <= Op::Ge;
}
constexpr bool is_comparison(Op op) {
  return op >= Op::Eq && op <= Op::Ge;
}
constexpr bool is_unary(Op op) {
  return op >= Op::Neg;
}

/// Whether it is the function of that name in C's maths library, and no instruction.
constexpr bool is_library_call(Op op) {
  return (op >= Op::Pow && op <= Op::CopySign) || op >= Op::Exp;
}

/// Whether `op` may combine a store with the element that it replaces: any order of such stores is as good.
constexpr bool is_atomic_op(Op op) {
  return op == Op::Add || op == Op::Mul || (op >= Op::Min && op <= Op::BitXor) || op == Op::And || op == Op::Or;
}

/// The operand types that an operation accepts.
enum class Operands : uint8_t { Any, Numbers, Integers, Floats, Bools };

struct OpInfo {
  Op op;
  std::string_view spelling;
  /// C's order for infix and prefix operators, higher binding tighter; 0 for those written as calls.
  int precedence;
  Operands operands;
};

constexpr int prefix_precedence = 11;

/// For unary and binary operations.
const OpInfo& op_info(Op op);
std::optional<Op> find_infix_op(std::string_view spelling);
std::optional<Op> find_prefix_op(std::string_view spelling);
std::optional<Op> find_called_op(std::string_view name);

}  // namespace stepwell
