#pragma once

// Expressions as MLIR's operations. Where MLIR leaves a result undefined and the IR does not, as for a zero divisor,
// the operations spell the IR's rule out.

#include <set>
#include <unordered_map>

#include "core/analysis/prover.h"
#include "core/codegen/generated_text.h"
#include "core/support/function_ref.h"

namespace stepwell::codegen::ml {

/// MLIR's integers have no sign.
std::string type_text(Type type);
/// As an attribute: "3 : i32".
std::string literal_text(Scalar value);

/// A flat memref that stands for a buffer.
struct Memref {
  std::string name;
  std::string type;
  /// For accesses that are not flat.
  std::vector<Range> shape;
  /// Added to each offset; may be null.
  Expr start;
};

class ValueWriter {
 public:
  void line(const std::string& own);
  /// Values that `body` computes are forgotten at its end.
  void nest(FunctionRef<void()> body);

  /// A name, with its `%`, that no other value has.
  std::string fresh(const std::string& wanted);
  /// Writes `%name = operation`, and returns that name.
  std::string define(const std::string& operation, const std::string& wanted = "");
  void bind(const Var& var, const std::string& name) { names_[var] = name; }
  /// A vector has a value for each lane.
  void let(const Var& var, const Expr& expr);

  /// Of a scalar.
  std::string value(const Expr& expr, const std::string& wanted = "");
  std::string index(const Expr& expr);
  Expr lane(const Expr& expr, int lane) const;
  /// "%a[%3] : memref<?xf32>".
  std::pair<std::string, std::string> element(const Buffer& buffer, Exprs indices);

  GeneratedText text;
  SourceRange where;
  Prover prover;
  std::unordered_map<Buffer, Memref> buffers;
  /// Indices, in a launch.
  std::array<std::string, 3> block_ids;
  std::array<std::string, 3> thread_ids;

 private:
  std::string compute(const Expr& expr, const std::string& wanted);
  /// A variable for the result of one of MLIR's own operations.
  Expr primitive(const std::string& operation, Type type, Exprs operands, const std::string& wanted = "");
  Expr held(const Expr& expr);
  Expr converted(const Expr& operand, Type to, const std::string& wanted);
  Expr saturated(const Expr& operand, Type to);
  Expr on_floats(const Expr& expr, const std::string& wanted);
  Expr on_integers(const Expr& expr, const std::string& wanted);
  Expr divided(const Expr& expr, const std::string& wanted);
  Expr shuffled(const Expr& expr);

  std::unordered_map<Var, std::string> names_;
  std::unordered_map<Var, std::vector<Expr>> lanes_;
  /// What has been computed in the regions that are open, by expression or by the text of the operation.
  std::unordered_map<std::string, std::string> known_;
  std::vector<std::string> known_order_;
  std::set<std::string> taken_;
  std::unordered_map<std::string, int> counts_;
  int depth_ = 0;
};

}  // namespace stepwell::codegen::ml
