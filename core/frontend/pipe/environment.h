#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/frontend/pipe/syntax.h"
#include "core/frontend/pipe/typing.h"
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
  /// When it was last defined or updated. Callees are always earlier.
  int finished = 0;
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
  NamedFunction& add_function(const Buffer& buffer, Definition first);
  void add_update(NamedFunction& target, Definition update);
  /// The function with this name; refuses anything else.
  [[nodiscard]] NamedFunction& function(const Syntax& name) const;

  /// Names that the file declares further down, and `also`, are candidates for the suggestion too.
  [[nodiscard]] Error unknown(const Syntax& name, std::string_view kind, std::vector<std::string> also = {}) const;

  // Deques, because meanings point into them.
  std::deque<Argument> inputs;
  std::deque<Rdom> rdoms;
  std::deque<NamedFunction> functions;
  std::unordered_set<Var> params;

 private:
  std::unordered_map<std::string_view, Meaning> meanings_;
  std::vector<std::pair<std::string_view, SourceRange>> all_names_;
  int definitions_ = 0;
};

/// Lists the definition's loops in Halide's default order: reduction variables innermost, then pure ones.
Definition with_default_loops(Definition definition);
/// `f(vars…) = value`.
Definition pure_definition(const std::vector<Var>& vars, const Expr& value, SourceRange where);

}  // namespace stepwell::pipe_frontend
