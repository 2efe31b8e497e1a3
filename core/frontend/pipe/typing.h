#pragma once

// Halide's typing rules, and the built-in functions, in terms of the IR's operations.

#include <optional>
#include <string>
#include <vector>

#include "core/ir/expr.h"
#include "core/support/error.h"

namespace stepwell::pipe_frontend {

struct Value {
  Expr expr;
  SourceRange where;
  /// An integer literal, which takes the type of whatever it meets. It is held as an i64, or a u64 if larger.
  bool is_literal = false;

  /// On its own a literal is an i32.
  [[nodiscard]] Expr settled() const;
  /// A literal must fit the type; anything else is cast.
  [[nodiscard]] Expr as(Type type) const;
  /// An integer, as an i32. `what` names it in the error.
  [[nodiscard]] Expr as_index(std::string_view what) const;
  [[nodiscard]] Expr as_condition() const;
};

Value parse_number(std::string_view text, SourceRange where);
/// Also by its C name: `float`, `uint8_t`.
std::optional<Type> find_type(std::string_view name);
Type expect_type(std::string_view name, SourceRange where);

Value apply_prefix(Op op, const Value& a, SourceRange where);
Value apply_infix(Op op, const Value& a, const Value& b, SourceRange where);
Value apply_cast(Type type, const std::vector<Value>& args, SourceRange where);

const std::vector<std::string>& builtin_names();
Value apply_builtin(std::string_view name, const std::vector<Value>& args, SourceRange where);

}  // namespace stepwell::pipe_frontend
