#pragma once

// The operations of `arith`, `math` and `index`, as expressions.

#include <string_view>
#include <vector>

#include "core/frontend/mlir/integers.h"

namespace stepwell::ml {

struct ScalarOperation {
  /// Without its dialect, and as `arith` or `math` spells it: "addi", "sqrt". A comparison's predicate follows its
  /// name: "cmpi slt".
  std::string_view name;
  std::vector<Expr> operands;
  /// Of its last operand and of its first result; an integer type is signed, and `index` is i64.
  Type from;
  Type to;
  /// It has the flag `nsw`.
  bool cannot_overflow = false;
};

/// Empty if there is no such operation.
std::vector<Expr> compute(const ScalarOperation& operation, Integers& integers);

/// Those whose last operand is a float, and `fpowi`. Null if there is no such operation.
Expr compute_on_floats(const ScalarOperation& operation, Integers& integers);

/// "addi" for `index.add`; what follows the dot for any other.
std::string_view scalar_name(std::string_view operation);

}  // namespace stepwell::ml
