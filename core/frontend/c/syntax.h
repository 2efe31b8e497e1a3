#pragma once

// A C function once Clang has checked it: macros, typedefs and parentheses are gone, and every conversion is written.

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/frontend/c/c.h"

namespace stepwell::c {

struct CType;
struct Variable;

struct Node {
  enum class Kind {
    Number,       ///< `value`
    Name,         ///< `variable`
    Field,        ///< the field `text` of child 0
    Dereference,  ///< `*p`; `a[i]` is `*(a + i)`
    Address,      ///< `&x`
    Convert,      ///< to `type`
    Unary,        ///< `op`
    Binary,       ///< `op`; a pointer is the first operand
    And,
    Or,
    Conditional,
    Assign,
    Update,  ///< `x op= y`, worked out in `operation_type`; `++` and `--` too
    Comma,
    Call,  ///< of the library function `text`
    List,  ///< an initialiser, without the zeros at its end
    Empty,
    Block,
    Region,   ///< as Block, between `#pragma scop` and `#pragma endscop`
    Declare,  ///< `variable`, with its initialiser if it has one
    If,       ///< condition, then, else
    Loop,     ///< initialiser, condition, step, body; `text` is "for" or "while"
    Return,
    Unsupported,  ///< `text` names it; the children show which variables it uses
  };

  Kind kind = Kind::Empty;
  SourceRange where;
  const CType* type = nullptr;
  std::vector<Node> children;
  std::string text;
  Op op = Op::Add;
  Scalar value;
  const Variable* variable = nullptr;
  Type operation_type;
  /// `x++`.
  bool yields_old_value = false;
  /// For Kind::Unsupported: a call to one of the file's own functions, or through a pointer.
  bool is_other_call = false;
  /// For a loop: the pragma that calls it independent, and the names in its clauses.
  std::string pragma;
  std::vector<std::string> clause_names;

  const Node& operator[](size_t index) const { return children[index]; }
};

struct CType {
  enum class Kind { Number, Array, Pointer, Struct, Void, Other };
  struct Field {
    std::string name;
    const CType* type;
  };

  Kind kind = Kind::Other;
  Type number;
  const CType* element = nullptr;
  /// Of an array, if it is declared.
  std::optional<Node> extent;
  std::vector<Field> fields;
  /// As the source has it.
  std::string spelling;

  [[nodiscard]] bool has_elements() const { return kind == Kind::Array || kind == Kind::Pointer; }
};

struct Variable {
  enum class Kind { Parameter, Local, Global };

  std::string name;
  Kind kind = Kind::Local;
  /// A parameter that is declared as an array has that type here.
  const CType* type = nullptr;
  SourceRange where;
  bool is_const = false;
  /// Of a global or a static local.
  std::optional<Node> initialiser;
  /// The constant that a call passes or that it starts with, and where that is.
  std::optional<Scalar> suggested;
  std::string suggested_by;
};

struct Function {
  std::string name;
  std::vector<const Variable*> parameters;
  /// Those it uses, each after any that its initialiser uses.
  std::vector<const Variable*> globals;
  /// Null if it returns nothing of interest.
  const Variable* result = nullptr;
  /// Holds exactly one Region.
  Node body;
  std::vector<Remark> remarks;

  /// What the pointers above point into.
  std::deque<Variable> variables;
  std::deque<CType> types;
};

/// Every node, parents first, except below one for which `action` returns false.
void walk(const Node& node, FunctionRef<bool(const Node&)> action);
bool holds_region(const Node& node);

/// Runs Clang, and refuses with its first error.
/// It is in stepwell-clang.so, and reached only through clang/entry.cpp.
void parse(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice, Function& function);

}  // namespace stepwell::c
