#pragma once

// Halide's statement text as a tree, for its releases from 14 on.

#include <optional>
#include <string>
#include <vector>

#include "core/ir/type.h"
#include "core/support/error.h"
#include "core/support/function_ref.h"

namespace stepwell::halide {

struct Node {
  enum class Kind {
    // Expressions.
    Number,
    String,
    Name,
    Call,   ///< also an operator, by its spelling
    Load,   ///< parts: the index, and perhaps a predicate
    LetIn,  ///< parts: the value, and the body
    // Statements.
    Let,       ///< parts: the value
    Assert,    ///< parts: the condition, and the error
    Loop,      ///< `word` is its kind; parts: its two bounds
    Allocate,  ///< `word` is its memory, if it has one; parts: its extents; body: a custom_new's value
    If,        ///< parts: the condition; body: one or two groups
    Group,     ///< produce, consume, or a side of an if
    Atomic,
    Store,  ///< parts: the index, the value, and perhaps a predicate
    Evaluate,
    Broken,  ///< it could not be read, for the reason in `word`
  };

  [[nodiscard]] bool is_call(std::string_view name) const { return kind == Kind::Call && text == name; }

  Kind kind = Kind::Number;
  std::string_view text;
  SourceRange where;
  /// Of one lane, where the text gives it.
  std::optional<Type> type;
  int lanes = 1;
  std::string word;
  std::vector<Node> parts;
  std::vector<Node> body;
};

/// The nodes point into the text. A statement that cannot be read costs only itself.
std::vector<Node> parse(std::string_view text);

/// "uint8" or "float32x4".
std::optional<Type> parse_type_name(std::string_view name, int& lanes);

/// Parents first, in the order of the text.
void for_each_node(const Node& node, FunctionRef<void(const Node&)> action);

}  // namespace stepwell::halide
