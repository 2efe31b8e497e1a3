#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/frontend/pipe/syntax.h"
#include "core/frontend/pipe/typing.h"
#include "core/ir/evaluate.h"
#include "core/ir/pipeline.h"
#include "core/ir/program.h"

namespace stepwell::pipe_frontend {

struct Rdom {
  std::string name;
  std::vector<Range> ranges;
  /// Kept as written, because they may use the pure variables of whichever definition uses the domain.
  std::vector<const Syntax*> conditions;
  bool is_used = false;

  /// `r` in one dimension, else `r.x`, `r.y`, …
  [[nodiscard]] std::string var_name(size_t dimension) const {
    return ranges.size() == 1 ? name : name + '.' + "xyzw"[dimension];
  }
};

struct NamedFunction {
  Function function;
  /// The first other function that calls it, after which it may not be updated.
  std::string caller;
  /// When it was last defined or updated.
  int finished = 0;
  /// For an inline reduction or an intermediate: the function that it was written as a part of.
  std::string part_of;

  [[nodiscard]] size_t rank() const { return function.bounds.size(); }
};

/// What a top-level name stands for. Exactly one of the last four is set.
struct Meaning {
  SourceRange where;
  /// A const or a param.
  Value scalar;
  const Argument* input = nullptr;
  Rdom* rdom = nullptr;
  NamedFunction* function = nullptr;
};

/// Everything that a `.pipe` file has declared so far.
class Environment {
 public:
  /// Looks ahead, only to tell "defined further down" from "unknown".
  explicit Environment(const std::vector<Statement>& statements);

  [[nodiscard]] const Meaning* find(std::string_view name) const;
  void declare(std::string_view name, Meaning meaning);
  /// Its components take their types from the definition's values.
  NamedFunction& add_function(const std::string& name, Definition first);
  void add_update(NamedFunction& target, Definition update);
  /// Leaves the environment without functions. Each comes after those that it calls.
  std::vector<Function> take_functions();

  /// Names that the file declares further down, and `also`, are candidates for the suggestion too.
  [[nodiscard]] Error unknown(const Syntax& name, std::string_view kind, std::vector<std::string> also = {}) const;

  // Deques, because meanings point into them.
  std::deque<Argument> inputs;
  std::deque<Rdom> rdoms;
  std::deque<NamedFunction> functions;
  /// With their present values.
  Bindings params;

 private:
  std::unordered_map<std::string_view, Meaning> meanings_;
  /// The statements that give something a name.
  std::vector<std::pair<std::string_view, const Statement*>> all_names_;
  int definitions_ = 0;
};

/// Lists the definition's loops in Halide's default order: reduction variables innermost, then pure ones.
Definition with_default_loops(Definition definition);
/// `f(vars…) = values`.
Definition pure_definition(const std::vector<Var>& vars, std::vector<Expr> values, SourceRange where);
/// New variables with the same names.
std::vector<Var> twins(const std::vector<Var>& vars);
/// A call to each component.
std::vector<Expr> calls_to(const std::vector<Buffer>& components, const std::vector<Expr>& indices);

}  // namespace stepwell::pipe_frontend
