#pragma once

// Vectors, for code that would rather think of one lane at a time.

#include <algorithm>

#include "core/ir/expr.h"
#include "core/support/function_ref.h"

namespace stepwell {

/// The widest access that a GPU thread can make. A longer vector moves in pieces of this size.
constexpr int widest_access_bytes = 16;

/// The bytes that an access moves at once, and of which its address is a multiple.
inline int access_alignment(const Buffer& buffer, Exprs indices) {
  const int lanes = indices.size() == 1 && indices[0]->op == Op::AlignedRamp ? indices[0]->type.lanes : 1;
  return std::min(lanes * buffer.type().bytes(), widest_access_bytes);
}

/// One lane of an expression, as a scalar expression. `of_var` gives that lane of a vector variable.
Expr lane_of(const Expr& expr, int lane, FunctionRef<Expr(const Var&, int lane)> of_var);

/// `offset + index*scale` for a scalar or a vector index, with scalar `offset` and `scale`. A ramp stays a ramp.
Expr scaled_index(const Expr& index, const Expr& scale, const Expr& offset);

}  // namespace stepwell
