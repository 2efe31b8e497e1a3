#include "core/ir/op.h"

#include <cstddef>
#include <iterator>

namespace stepwell {
namespace {

using enum Operands;

constexpr OpInfo table[] = {
    {Op::Add, "+", 9, Numbers},
    {Op::Sub, "-", 9, Numbers},
    {Op::Mul, "*", 10, Numbers},
    {Op::Div, "/", 10, Numbers},
    {Op::Mod, "%", 10, Integers},
    {Op::DivTrunc, "div_trunc", 0, Integers},
    {Op::ModTrunc, "mod_trunc", 0, Integers},
    {Op::Min, "min", 0, Numbers},
    {Op::Max, "max", 0, Numbers},
    {Op::BitAnd, "&", 5, Integers},
    {Op::BitOr, "|", 3, Integers},
    {Op::BitXor, "^", 4, Integers},
    {Op::Shl, "<<", 8, Integers},
    {Op::Shr, ">>", 8, Integers},
    {Op::And, "&&", 2, Bools},
    {Op::Or, "||", 1, Bools},
    {Op::Pow, "pow", 0, Floats},
    {Op::Atan2, "atan2", 0, Floats},
    {Op::Hypot, "hypot", 0, Floats},
    {Op::Fmod, "fmod", 0, Floats},
    {Op::CopySign, "copysign", 0, Floats},
    {Op::Eq, "==", 6, Any},
    {Op::Ne, "!=", 6, Any},
    {Op::Lt, "<", 7, Numbers},
    {Op::Le, "<=", 7, Numbers},
    {Op::Gt, ">", 7, Numbers},
    {Op::Ge, ">=", 7, Numbers},
    {Op::Neg, "-", prefix_precedence, Numbers},
    {Op::Not, "!", prefix_precedence, Bools},
    {Op::BitNot, "~", prefix_precedence, Integers},
    {Op::Abs, "abs", 0, Numbers},
    {Op::Floor, "floor", 0, Floats},
    {Op::Ceil, "ceil", 0, Floats},
    {Op::Round, "round", 0, Floats},
    {Op::Sqrt, "sqrt", 0, Floats},
    {Op::Exp, "exp", 0, Floats},
    {Op::Exp2, "exp2", 0, Floats},
    {Op::Expm1, "expm1", 0, Floats},
    {Op::Log, "log", 0, Floats},
    {Op::Log2, "log2", 0, Floats},
    {Op::Log10, "log10", 0, Floats},
    {Op::Log1p, "log1p", 0, Floats},
    {Op::Cbrt, "cbrt", 0, Floats},
    {Op::Erf, "erf", 0, Floats},
    {Op::Erfc, "erfc", 0, Floats},
    {Op::Sin, "sin", 0, Floats},
    {Op::Cos, "cos", 0, Floats},
    {Op::Tan, "tan", 0, Floats},
    {Op::Asin, "asin", 0, Floats},
    {Op::Acos, "acos", 0, Floats},
    {Op::Atan, "atan", 0, Floats},
    {Op::Asinh, "asinh", 0, Floats},
    {Op::Acosh, "acosh", 0, Floats},
    {Op::Atanh, "atanh", 0, Floats},
    {Op::Sinh, "sinh", 0, Floats},
    {Op::Cosh, "cosh", 0, Floats},
    {Op::Tanh, "tanh", 0, Floats},
};

constexpr size_t row_of(Op op) {
  return static_cast<size_t>(op) - static_cast<size_t>(Op::Add);
}

constexpr bool in_enum_order() {
  for (size_t i = 0; i < std::size(table); ++i) {
    if (row_of(table[i].op) != i) return false;
  }
  return true;
}
static_assert(in_enum_order());

std::optional<Op> find(std::string_view spelling, int lowest, int highest) {
  for (const OpInfo& info : table) {
    if (info.precedence >= lowest && info.precedence <= highest && info.spelling == spelling) return info.op;
  }
  return std::nullopt;
}

}  // namespace

const OpInfo& op_info(Op op) {
  return table[row_of(op)];
}
std::optional<Op> find_infix_op(std::string_view spelling) {
  return find(spelling, 1, prefix_precedence - 1);
}
std::optional<Op> find_prefix_op(std::string_view spelling) {
  return find(spelling, prefix_precedence, prefix_precedence);
}
std::optional<Op> find_called_op(std::string_view name) {
  return find(name, 0, 0);
}

}  // namespace stepwell
