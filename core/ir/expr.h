#pragma once

#include <initializer_list>
#include <optional>
#include <span>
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
  explicit Expr(Ref<ExprNode> node) : node_(std::move(node)) {}

  const ExprNode* operator->() const { return node_.get(); }
  [[nodiscard]] const ExprNode* get() const { return node_.get(); }
  explicit operator bool() const { return get() != nullptr; }
  [[nodiscard]] bool same_as(const Expr& other) const { return node_ == other.node_; }

 private:
  Ref<ExprNode> node_;
};

/// A view of some expressions. One made from a braced list lasts only for the call that it is passed to.
struct Exprs : std::span<const Expr> {
  using std::span<const Expr>::span;
  Exprs(std::initializer_list<Expr> list) : span(list.begin(), list.size()) {}
  operator std::vector<Expr>() const { return {begin(), end()}; }
};

struct ExprNode : Counted {
  Op op = Op::Const;
  Type type;
  /// Op::BlockIndex and Op::ThreadIndex, which exist only in kernels: 0, 1 or 2 for x, y or z.
  uint8_t axis = 0;
  /// Whether it reads memory or another lane, so that its value depends on when and by whom it is evaluated.
  bool has_load = false;
  /// Of the tree, counting a shared node each time it appears. Both saturate.
  int16_t depth = 1;
  int size = 1;
  size_t hash = 0;
  Scalar value;   ///< Op::Const
  Var var;        ///< Op::Var
  Buffer buffer;  ///< Op::Load
  /// Operands, which lie just after the node. A load's are i32 coordinates, the contiguous one first; a select's are
  /// condition, then, else.
  Exprs args;

  static void destroy(const ExprNode* node);
};

Expr constant(Scalar value);
Expr constant(Type type, int64_t value);
Expr boolean(bool value);
/// A vector of elements if the index, which must then be the only one, is a vector.
Expr load(const Buffer& buffer, Exprs indices);
Expr block_index(int axis);
Expr thread_index(int axis);
/// Keeps the lanes of `value`, and returns `value` itself if it has that type already.
Expr cast(Type type, const Expr& value);
/// The same bits, read as another type of the same width. It is never folded, for a constant keeps no NaN's payload.
Expr bitcast(Type type, const Expr& value);
Expr select(const Expr& condition, const Expr& then_value, const Expr& else_value);
Expr unary(Op op, const Expr& a);
Expr binary(Op op, const Expr& a, const Expr& b);
/// The same operation on other operands.
Expr with_args(const Expr& expr, Exprs args);

// All other operations work lane by lane, on operands with equal numbers of lanes.
/// The i32 vector `base`, `base + stride`, `base + 2*stride`, …
Expr ramp(const Expr& base, const Expr& stride, int lanes);
/// `ramp(base, 1, lanes)`, as the index of an access that moves all its elements at once. `lanes` is a power of two,
/// and the program promises that the first element's address is a multiple of `access_alignment`.
Expr aligned_ramp(const Expr& base, int lanes);
/// The scalar `value` in every lane; `value` itself for one lane.
Expr broadcast(const Expr& value, int lanes);
/// In a thread body or a kernel: the scalar `value`, as the thread in place `lane % 32` of this warp evaluates it.
/// All 32 threads of the warp must reach it together.
Expr shuffle(const Expr& value, const Expr& lane);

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
bool equal(Exprs a, Exprs b);
/// The value of a scalar integer or bool constant, if it fits.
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
