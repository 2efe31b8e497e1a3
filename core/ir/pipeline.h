#pragma once

// A `.pipe` program as written: functions defined over all integer coordinates, and a schedule for each.
// A call is an Op::Load of the function's buffer. Borders, inline reductions, wrappers and rfactor's intermediates are
// functions like any other.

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

/// What a split does with a last tile that is only partly needed.
enum class Tail {
  Guard,         ///< skips the iterations past the end
  RoundUp,       ///< runs them, and so computes more than is needed
  ShiftInwards,  ///< moves the tile back until it fits, and so computes some points twice
};

/// A split of `whole` into `outer` and `inner`, a fusion of the two into `whole`, or a renaming of `whole` to `outer`.
struct LoopTransform {
  enum class Kind { Split, Fuse, Rename };
  /// Keeps a range that is rounded up to whole tiles inside 32 bits.
  static constexpr int largest_factor = 1 << 24;

  Kind kind = Kind::Split;
  Var whole;
  Var outer;
  Var inner;
  /// Splits only: the extent of `inner`.
  Expr factor;
  SourceRange where;
  Tail tail = Tail::Guard;
};

/// An update of one component, in the form `f(indices) = f(indices) op operand`.
struct Accumulation {
  Op op = Op::Add;
  Expr operand;
};

/// `f(indices) = values`, for every value of the pure variables and, in order, every point of the domain.
struct Definition {
  std::vector<Expr> indices;
  /// One for each component. All are evaluated before any is stored.
  std::vector<Expr> values;
  /// For each dimension, the variable that stands alone as its index, or null. Every call to the function itself in
  /// this definition has that variable in that place, so slices with different values of it are independent.
  std::vector<Var> pure_vars;
  std::optional<ReductionDomain> domain;
  Origin origin;

  // The schedule, which never changes the result unless it says `may_reassociate`.
  std::vector<LoopTransform> transforms;
  /// Innermost first.
  std::vector<ScheduledLoop> loops;
  /// Variables of extent 1 that the schedule has put around the others, as `gpu_single_thread` does.
  std::vector<Var> unit_vars;
  /// If iterations that run in parallel may meet at one element: `values`, as indivisible steps.
  std::vector<Accumulation> atomic;
  /// `atomic` or `rfactor` has allowed its float sums and products any order.
  bool may_reassociate = false;
  std::vector<std::pair<PrefetchRequest, SourceRange>> prefetches;
};

/// A place in the loop nest.
struct LoopLevel {
  enum class Kind { Inline, Root, At };
  /// As `loop`: just outside all the loops of a definition.
  static constexpr const char* outermost = "__outermost";

  Kind kind = Kind::Inline;
  /// Kind::At: inside each loop of this function that the schedule calls `loop`.
  Buffer function;
  std::string loop;
  SourceRange where;
};

/// As the user wrote it, for printing and for warnings.
struct WrittenDirective {
  std::string text;
  Origin origin;
  bool asks_for_inlining = false;
};

struct Function {
  std::string name;
  /// Its values, or a tuple's first component and then the others.
  Buffer buffer;
  std::vector<Buffer> siblings;
  /// The pure definition, then the updates in order. The result is the function's values after the last.
  std::vector<Definition> definitions;

  LoopLevel compute;
  /// Where not given, storage is at the compute level.
  std::optional<LoopLevel> store;
  /// From `bound`: for each dimension, the range to compute, or nulls.
  std::vector<Range> bounds;
  SourceRange bounds_where;
  /// For its Allocate, with the last directive that set either.
  Memory wanted = Memory::Auto;
  std::vector<StoredDimension> layout;
  std::optional<SourceRange> storage_where;
  /// Where `async` was asked for.
  std::optional<SourceRange> async;
  std::vector<WrittenDirective> directives;

  [[nodiscard]] std::vector<Buffer> components() const {
    std::vector<Buffer> all = {buffer};
    all.insert(all.end(), siblings.begin(), siblings.end());
    return all;
  }
};

struct Pipeline {
  /// Each function comes after all others that it calls. An output's function shares its Argument's buffer.
  /// Inputs are not functions.
  std::vector<Function> functions;
  /// Where `rfactor` or `in` has rewritten the definitions: the functions as they were before. Otherwise empty.
  std::vector<Function> as_written;
};

}  // namespace stepwell
