#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/frontend/pipe/environment.h"

namespace stepwell::pipe_frontend {

/// Gives the expressions of one statement their meaning and types.
class ExpressionReader {
 public:
  /// `owner` is the function being defined. Without one, only consts and params may appear.
  explicit ExpressionReader(Environment& environment, std::string_view owner = {});

  /// Makes a name stand for a pure variable of this definition.
  Var declare_variable(const Syntax& name);
  [[nodiscard]] bool is_variable(std::string_view name) const;

  Value read(const Syntax& syntax);
  /// The components of a tuple, or a single value.
  std::vector<Value> read_tuple(const Syntax& syntax);
  /// The number in `f(x)[number]`, for a tuple of `count` components.
  size_t read_component(const Syntax& index, size_t count);
  /// An integer of consts and params, simplified.
  Expr read_size(const Syntax& syntax, std::string_view what);
  /// The reduction domain that the expressions read so far have used, if any.
  std::optional<ReductionDomain> take_domain();
  /// Where that domain was first used.
  [[nodiscard]] SourceRange domain_where() const { return reductions_.back().where; }

 private:
  /// The definition, or an inline reduction in it. Each binds at most one domain.
  struct Reduction {
    const Rdom* rdom = nullptr;
    bool is_inline = false;
    /// As in `sum(r, …)`: it takes this domain wherever it appears, and passes others outwards.
    bool is_named = false;
    std::vector<Var> vars;
    SourceRange where;
  };

  std::vector<Value> dispatch(const Syntax& syntax);
  std::vector<Value> read_all(const std::vector<Syntax>& list);
  Value name(const Syntax& syntax);
  Value member(const Syntax& syntax);
  std::vector<Value> call(const Syntax& syntax);
  std::vector<Value> choice(const Syntax& syntax);
  std::vector<Value> elements(const Syntax& syntax, const std::vector<Buffer>& components, size_t rank);
  Value reduction_variable(Rdom& rdom, size_t dimension, SourceRange where);
  std::vector<Value> inline_reduction(const Syntax& syntax, Op op);
  static void bind(Reduction& reduction, Rdom& rdom, SourceRange where);

  Environment& environment_;
  std::string owner_;
  std::vector<Var> variables_;
  std::vector<Reduction> reductions_;
};

}  // namespace stepwell::pipe_frontend
