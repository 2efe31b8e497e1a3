#pragma once

// MLIR's operations as plain data, which is all that Stepwell sees of MLIR's library.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/support/source.h"

namespace stepwell::ml {

/// A size, stride or offset that is known only at run time, as MLIR writes it in attributes.
constexpr int64_t dynamic = INT64_MIN;

struct ValueType {
  enum class Kind { Index, Integer, Float, Token, Other };
  enum class Space { Global, Workgroup, Private };

  /// Of a memref: its element's.
  Kind kind = Kind::Other;
  int bits = 0;
  bool is_unsigned = false;
  bool is_memref = false;
  /// The outermost dimension first.
  std::vector<int64_t> shape;
  bool has_identity_layout = true;
  /// Empty for a layout that is not strided.
  std::vector<int64_t> strides;
  Space space = Space::Global;
  std::string text;
};

struct AffineExpr {
  enum class Kind { Constant, Operand, Add, Mul, Mod, FloorDiv, CeilDiv };
  Kind kind = Kind::Constant;
  /// A constant, or a place among the dimensions followed by the symbols.
  int64_t number = 0;
  std::vector<AffineExpr> args;
};

struct Attribute {
  /// An integer, a bool, an enum's number, or how many operands a map takes.
  int64_t integer = 0;
  double real = 0;
  /// A string, a symbol's name, or else as MLIR prints it.
  std::string text;
  /// An array's items, the elements of a dense attribute (one for a splat), or a mapping's map and bound.
  std::vector<Attribute> items;
  /// A map's results, or a set's constraints. A set's `items` say which of those are equalities.
  std::vector<AffineExpr> affine;
  /// The operation itself does not define it.
  bool is_discardable = false;
};

struct Value {
  ValueType type;
  /// As written, without the `%`; may be empty.
  std::string name;
  SourceRange where;
  bool is_used = false;
  /// Of a function's argument.
  std::map<std::string, Attribute> attributes;
};

/// A place in Module::values.
using ValueId = size_t;

struct Operation;

/// The first block of a region.
struct Region {
  std::vector<ValueId> arguments;
  std::vector<Operation> operations;
};

struct Operation {
  std::string name;
  SourceRange where;
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  std::map<std::string, Attribute> attributes;
  std::vector<Region> regions;
  /// What its symbol refers to, as a place in Module::symbols.
  std::optional<size_t> target;
};

/// A function as MLIR prints it, and for each line the operation in the source that it stands for.
struct PrintedFunction {
  std::string text;
  std::vector<SourceRange> lines;
};

struct Problem {
  SourceRange where;
  std::string message;
  std::vector<std::string> notes;
};

struct FunctionName {
  std::string name;
  SourceRange where;
  bool is_called = false;
  bool has_loops = false;
};

/// One part of a file.
struct Module {
  std::optional<Problem> problem;
  /// Those with a body.
  std::vector<FunctionName> functions;
  /// The function that was asked for, and then what it refers to. Their linalg operations have become loops.
  std::vector<Operation> symbols;
  std::vector<Value> values;
  /// Before that conversion, and after it if it changed anything.
  std::vector<PrintedFunction> printed;
};

/// The module's one entry point. `choose` is given Module::functions, and returns the place of the one to read, or
/// nothing. The text starts on line `first_line` of its file.
using Chooser = std::optional<size_t> (*)(const std::vector<FunctionName>& functions, void* data);
using ReadModule = void (*)(const std::string& text, int first_line, Chooser choose, void* data, Module& result);
constexpr const char* read_module_symbol = "stepwell_read_mlir";

}  // namespace stepwell::ml
