#include "core/ir/expr.h"

#include <algorithm>
#include <array>

namespace stepwell {
namespace {

size_t mix(size_t seed, size_t value) {
  const size_t mixed = (seed ^ value) * 0x9E3779B97F4A7C15ULL;
  return mixed ^ (mixed >> 29);
}

Expr finish(ExprNode node) {
  constexpr int largest_size = 1 << 29;
  size_t hash = mix(static_cast<size_t>(node.op) << 16 | node.type.bits << 8 | node.axis, node.value.bits);
  hash = mix(hash, std::hash<Var>()(node.var) + std::hash<Buffer>()(node.buffer));
  node.has_load = node.op == Op::Load;
  for (const Expr& arg : node.args) {
    hash = mix(hash, arg->hash);
    node.has_load |= arg->has_load;
    node.depth = std::max(node.depth, arg->depth + 1);
    node.size = std::min(node.size + arg->size, largest_size);
  }
  node.hash = hash;
  return Expr(std::make_shared<const ExprNode>(std::move(node)));
}

}  // namespace

Expr::Expr(int value) : Expr(constant(Scalar::from_native(types::i32, value))) {}
Expr::Expr(const Var& var) : Expr(finish({.op = Op::Var, .type = var.type(), .var = var})) {}

Expr constant(Scalar value) {
  const auto make = [](Scalar scalar) { return finish({.op = Op::Const, .type = scalar.type, .value = scalar}); };
  // Small indices are many of a program's nodes, and sharing them keeps a long one's snapshots in the cache.
  static const std::array<Expr, 65> small = [&] {
    std::array<Expr, 65> nodes;
    for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = make({types::i32, i});
    return nodes;
  }();
  return value.type == types::i32 && value.bits < small.size() ? small[value.bits] : make(value);
}
Expr constant(Type type, int64_t value) {
  return constant(Scalar::from_integer(type, value));
}
Expr boolean(bool value) {
  return constant(Scalar::from_native(types::boolean, value));
}
Expr load(const Buffer& buffer, std::vector<Expr> indices) {
  return finish({.op = Op::Load, .type = buffer.type(), .buffer = buffer, .args = std::move(indices)});
}
Expr block_index(int axis) {
  return finish({.op = Op::BlockIndex, .axis = static_cast<uint8_t>(axis)});
}
Expr thread_index(int axis) {
  return finish({.op = Op::ThreadIndex, .axis = static_cast<uint8_t>(axis)});
}
Expr cast(Type type, const Expr& value) {
  return value->type == type ? value : finish({.op = Op::Cast, .type = type, .args = {value}});
}
Expr select(const Expr& condition, const Expr& then_value, const Expr& else_value) {
  return finish({.op = Op::Select, .type = then_value->type, .args = {condition, then_value, else_value}});
}
Expr unary(Op op, const Expr& a) {
  return finish({.op = op, .type = a->type, .args = {a}});
}
Expr binary(Op op, const Expr& a, const Expr& b) {
  return finish({.op = op, .type = is_comparison(op) ? types::boolean : a->type, .args = {a, b}});
}

Expr with_args(const Expr& expr, std::vector<Expr> args) {
  if (std::ranges::equal(args, expr->args, [](const Expr& a, const Expr& b) { return a.same_as(b); })) return expr;
  return finish({.op = expr->op, .type = expr->type, .buffer = expr->buffer, .args = std::move(args)});
}

Expr operator+(const Expr& a, const Expr& b) {
  return binary(Op::Add, a, b);
}
Expr operator-(const Expr& a, const Expr& b) {
  return binary(Op::Sub, a, b);
}
Expr operator*(const Expr& a, const Expr& b) {
  return binary(Op::Mul, a, b);
}
Expr operator/(const Expr& a, const Expr& b) {
  return binary(Op::Div, a, b);
}
Expr operator%(const Expr& a, const Expr& b) {
  return binary(Op::Mod, a, b);
}
Expr min(const Expr& a, const Expr& b) {
  return binary(Op::Min, a, b);
}
Expr max(const Expr& a, const Expr& b) {
  return binary(Op::Max, a, b);
}
Expr clamp(const Expr& value, const Expr& low, const Expr& high) {
  return max(min(value, high), low);
}
Expr less(const Expr& a, const Expr& b) {
  return binary(Op::Lt, a, b);
}
Expr less_equal(const Expr& a, const Expr& b) {
  return binary(Op::Le, a, b);
}
Expr both(const Expr& a, const Expr& b) {
  return !a ? b : !b ? a : binary(Op::And, a, b);
}

bool equal(const Expr& a, const Expr& b) {
  if (a.same_as(b)) return true;
  if (!a || !b || a->hash != b->hash) return false;
  return a->op == b->op && a->type == b->type && a->axis == b->axis && a->value == b->value && a->var == b->var &&
         a->buffer == b->buffer && equal(a->args, b->args);
}

bool equal(const std::vector<Expr>& a, const std::vector<Expr>& b) {
  return std::ranges::equal(a, b, ExprEqual());
}

std::optional<int64_t> as_integer(const Expr& expr) {
  if (!expr || expr->op != Op::Const || expr->type.is_float()) return std::nullopt;
  if (expr->type == types::u64 && expr->value.integer() < 0) return std::nullopt;
  return expr->value.integer();
}

bool is_constant(const Expr& expr, int64_t value) {
  return as_integer(expr) == value;
}

bool accepts(Op op, Type type) {
  switch (op_info(op).operands) {
    case Operands::Numbers: return !type.is_bool();
    case Operands::Integers: return type.is_integer();
    case Operands::Floats: return type.is_float();
    case Operands::Bools: return type.is_bool();
    case Operands::Any: break;
  }
  return true;
}

}  // namespace stepwell
