#include "core/ir/expr.h"

#include <algorithm>
#include <array>
#include <memory>

namespace stepwell {
namespace {

size_t mix(size_t seed, size_t value) {
  const size_t mixed = (seed ^ value) * 0x9E3779B97F4A7C15ULL;
  return mixed ^ (mixed >> 29);
}

/// The fields of a node that do not follow from its operands.
struct Head {
  Op op;
  Type type;
  uint8_t axis = 0;
  Scalar value;
  Var var;
  Buffer buffer;
};

Expr make(Head head, Exprs args = {}) {
  constexpr int largest_size = 1 << 29;
  auto* node = new (::operator new(sizeof(ExprNode) + args.size_bytes())) ExprNode{.op = head.op,
                                                                                   .type = head.type,
                                                                                   .axis = head.axis,
                                                                                   .value = head.value,
                                                                                   .var = std::move(head.var),
                                                                                   .buffer = std::move(head.buffer)};
  auto* operands = reinterpret_cast<Expr*>(node + 1);
  std::uninitialized_copy(args.begin(), args.end(), operands);
  node->args = Exprs(operands, args.size());
  node->has_load = head.op == Op::Load || head.op == Op::Shuffle;
  node->hash = mix(static_cast<size_t>(head.op) << 24 | head.type.lanes << 16 | head.type.bits << 8 | head.axis,
                   head.value.bits);
  node->hash = mix(node->hash, std::hash<Var>()(node->var) + std::hash<Buffer>()(node->buffer));
  for (const Expr& arg : args) {
    node->hash = mix(node->hash, arg->hash);
    node->has_load |= arg->has_load;
    node->depth = static_cast<int16_t>(std::clamp<int>(arg->depth + 1, node->depth, INT16_MAX));
    node->size = std::min(node->size + arg->size, largest_size);
  }
  return Expr(Ref(static_cast<const ExprNode*>(node)));
}

}  // namespace

void ExprNode::destroy(const ExprNode* node) {
  std::destroy(node->args.begin(), node->args.end());
  node->~ExprNode();
  ::operator delete(const_cast<ExprNode*>(node));
}

Expr::Expr(int value) : Expr(constant(Scalar::from_native(types::i32, value))) {}
Expr::Expr(const Var& var) : Expr(make({.op = Op::Var, .type = var.type(), .var = var})) {}

Expr constant(Scalar value) {
  const auto fresh = [](Scalar scalar) { return make({.op = Op::Const, .type = scalar.type, .value = scalar}); };
  // Small indices are many of a program's nodes, and sharing them keeps a long one's snapshots in the cache.
  static const std::array<Expr, 65> small = [&] {
    std::array<Expr, 65> nodes;
    for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = fresh({types::i32, i});
    return nodes;
  }();
  return value.type == types::i32 && value.bits < small.size() ? small[value.bits] : fresh(value);
}
Expr constant(Type type, int64_t value) {
  return broadcast(constant(Scalar::from_integer(type.element(), value)), type.lanes);
}
Expr boolean(bool value) {
  return constant(Scalar::from_native(types::boolean, value));
}
Expr load(const Buffer& buffer, Exprs indices) {
  const int lanes = indices.empty() ? 1 : indices[0]->type.lanes;
  return make({.op = Op::Load, .type = buffer.type().with_lanes(lanes), .buffer = buffer}, indices);
}
Expr block_index(int axis) {
  return make({.op = Op::BlockIndex, .axis = static_cast<uint8_t>(axis)});
}
Expr thread_index(int axis) {
  return make({.op = Op::ThreadIndex, .axis = static_cast<uint8_t>(axis)});
}
Expr cast(Type type, const Expr& value) {
  type.lanes = value->type.lanes;
  return value->type == type ? value : make({Op::Cast, type}, {value});
}
Expr bitcast(Type type, const Expr& value) {
  type.lanes = value->type.lanes;
  return value->type == type ? value : make({Op::Bitcast, type}, {value});
}
Expr select(const Expr& condition, const Expr& then_value, const Expr& else_value) {
  return make({Op::Select, then_value->type}, {condition, then_value, else_value});
}
Expr unary(Op op, const Expr& a) {
  return make({op, a->type}, {a});
}
Expr binary(Op op, const Expr& a, const Expr& b) {
  return make({op, is_comparison(op) ? types::boolean.with_lanes(a->type.lanes) : a->type}, {a, b});
}

Expr with_args(const Expr& expr, Exprs args) {
  if (std::ranges::equal(args, expr->args, [](const Expr& a, const Expr& b) { return a.same_as(b); })) return expr;
  const bool makes_vector = expr->op >= Op::Ramp && expr->op <= Op::Broadcast;
  const Type type = makes_vector || args.empty() ? expr->type : expr->type.with_lanes(args[0]->type.lanes);
  return make({.op = expr->op, .type = type, .buffer = expr->buffer}, args);
}

Expr ramp(const Expr& base, const Expr& stride, int lanes) {
  return make({Op::Ramp, base->type.with_lanes(lanes)}, {base, stride});
}
Expr aligned_ramp(const Expr& base, int lanes) {
  return make({Op::AlignedRamp, base->type.with_lanes(lanes)}, {base});
}
Expr broadcast(const Expr& value, int lanes) {
  return lanes == 1 ? value : make({Op::Broadcast, value->type.with_lanes(lanes)}, {value});
}
Expr shuffle(const Expr& value, const Expr& lane) {
  return make({Op::Shuffle, value->type}, {value, lane});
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

bool equal(Exprs a, Exprs b) {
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
