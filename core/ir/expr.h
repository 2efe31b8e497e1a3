#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/ir/op.h"
#include "core/ir/scalar.h"
#include "core/ir/symbol.h"

namespace stepwell {

struct ExprNode;

/// A shared, immutable expression, or null. `same_as` compares nodes and `equal` compares structure.
class Expr {
 public:
  Expr() = default;
  Expr(int value);
  Expr(const Var& var);
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}

  const ExprNode* operator->() const { return node_.get(); }
  [[nodiscard]] const ExprNode* get() const { return node_.get(); }
  explicit operator bool() const { return node_ != nullptr; }
  [[nodiscard]] bool same_as(const Expr& other) const { return node_ == other.node_; }

 private:
  std::shared_ptr<const ExprNode> node_;
};

struct ExprNode {
  Op op = Op::Const;
  Type type;
  /// Op::BlockIndex and Op::ThreadIndex, which exist only in kernels: 0, 1 or 2 for x, y or z.
  uint8_t axis = 0;
  bool has_load = false;
  /// Of the tree, counting a shared node each time it appears. `size` saturates.
  int depth = 1;
  int size = 1;
  size_t hash = 0;
  Scalar value;   ///< Op::Const
  Var var;        ///< Op::Var
  Buffer buffer;  ///< Op::Load
  /// Operands. A load's are i32 coordinates, the contiguous one first; a select's are condition, then, else.
  std::vector<Expr> args;
};

Expr constant(Scalar value);
Expr constant(Type type, int64_t value);
Expr boolean(bool value);
Expr load(const Buffer& buffer, std::vector<Expr> indices);
Expr block_index(int axis);
Expr thread_index(int axis);
/// Returns `value` itself if it has that type already.
Expr cast(Type type, const Expr& value);
Expr select(const Expr& condition, const Expr& then_value, const Expr& else_value);
Expr unary(Op op, const Expr& a);
Expr binary(Op op, const Expr& a, const Expr& b);
/// The same operation on other operands.
Expr with_args(const Expr& expr, std::vector<Expr> args);

// These build nodes and fold nothing. Both operands must have one type; a plain int is an i32.
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
Expr clamp(const Expr& value, const Expr& low, const Expr& high);
Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);
/// `a && b`, where a null operand stands for true.
Expr both(const Expr& a, const Expr& b);

bool equal(const Expr& a, const Expr& b);
bool equal(const std::vector<Expr>& a, const std::vector<Expr>& b);
/// The value of an integer or bool constant, if it fits.
std::optional<int64_t> as_integer(const Expr& expr);
bool is_constant(const Expr& expr, int64_t value);
/// Whether `op`, unary or binary, is defined on operands of this type.
bool accepts(Op op, Type type);

/// For hash tables keyed by structure.
struct ExprHash {
  size_t operator()(const Expr& expr) const noexcept { return expr->hash; }
};
struct ExprEqual {
  bool operator()(const Expr& a, const Expr& b) const { return equal(a, b); }
};

/// The half-open range `begin..end`. It is empty, not an error, when end <= begin.
struct Range {
  Expr begin;
  Expr end;
};

}  // namespace stepwell
