#pragma once

// A `.pipe` program as written: functions defined over all integer coordinates, and a schedule for each.
// A call is an Op::Load of the function's buffer. Borders and inline reductions are functions like any other.

#include <optional>
#include <string>
#include <vector>

#include "core/ir/stmt.h"

namespace stepwell {

/// The points that an update visits, with `vars[0]` changing fastest.
struct ReductionDomain {
  std::string name;
  std::vector<Var> vars;
  /// Expressions of the parameters.
  std::vector<Range> ranges;
  /// Points where this is false are left out; may be null. It may use the update's pure variables, and call functions.
  Expr predicate;
};

/// One loop of a definition, after the schedule's splits and fusions.
struct ScheduledLoop {
  Var var;
  LoopKind kind = LoopKind::Serial;
  /// The directive that last shaped this loop, or else the definition.
  SourceRange where;
  bool on_lanes = false;
};

/// A split of `whole` into `outer` and `inner`, or a fusion of the two into `whole`.
struct LoopTransform {
  enum class Kind { Split, Fuse };
  /// Keeps a range that is rounded up to whole tiles inside 32 bits.
  static constexpr int largest_factor = 1 << 24;

  Kind kind = Kind::Split;
  Var whole;
  Var outer;
  Var inner;
  /// Splits only: the extent of `inner`.
  Expr factor;
  SourceRange where;
};

/// `f(indices) = value`, for every value of the pure variables and, in order, every point of the domain.
struct Definition {
  std::vector<Expr> indices;
  Expr value;
  /// For each dimension, the variable that stands alone as its index, or null. Every call to the function itself in
  /// this definition has that variable in that place, so slices with different values of it are independent.
  std::vector<Var> pure_vars;
  std::optional<ReductionDomain> domain;
  Origin origin;

  // The schedule, which never changes the result.
  std::vector<LoopTransform> transforms;
  /// Innermost first.
  std::vector<ScheduledLoop> loops;
};

/// A place in the loop nest.
struct LoopLevel {
  enum class Kind { Inline, Root, At };
  Kind kind = Kind::Inline;
  /// Kind::At: inside each loop of this function that the schedule calls `loop`.
  Buffer function;
  std::string loop;
  SourceRange where;
};

struct Function {
  Buffer buffer;
  /// The pure definition, then the updates in order. The result is the function's values after the last.
  std::vector<Definition> definitions;

  LoopLevel compute;
  /// Where not given, storage is at the compute level.
  std::optional<LoopLevel> store;
  /// From `bound`: for each dimension, the range to compute, or nulls.
  std::vector<Range> bounds;
  SourceRange bounds_where;
  /// The directives as the user wrote them, for printing.
  std::vector<std::pair<std::string, Origin>> directives;
};

struct Pipeline {
  /// Each function comes after all others that it calls. An output's function shares its Argument's buffer.
  /// Inputs are not functions.
  std::vector<Function> functions;
};

}  // namespace stepwell
