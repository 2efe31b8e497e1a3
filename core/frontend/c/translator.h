#pragma once

#include <span>

#include "core/frontend/c/variables.h"

namespace stepwell::c {

/// One attempt at turning a function into loops. Its result counts only if it added nothing to the lessons.
class Translator {
 public:
  Translator(const Function& function, Lessons& lessons, const Cancellation& cancellation);

  CFunction run();

 private:
  // statements.cpp
  void enter_function();
  void explain_first_value(const Variable& global);
  void statement(const Node& node, bool ends_function = false);
  void statements(std::span<const Node> nodes, bool ends_function);
  void branch(const Node& node, bool ends_function);
  void region(const Node& node, bool ends_function);
  void outside_statement(const Node& node, bool ends_function);
  /// If that is refused, the next translation leaves the statement out.
  void try_outside(const Node& node, FunctionRef<void()> translate);
  void declare(const Variable& variable, const Node& initialiser);
  void initialise(const Place& place, const Node& initialiser);
  void evaluate_extents(const CType& type);
  /// Translates into a block of its own, after which what `node` assigns is no longer known.
  Block nested(const Node& node, FunctionRef<void()> translate);
  /// Calls `action` for each number in a struct or an array, inside loops over the arrays if `in_loops`.
  void for_each_number(const Place& place, bool in_loops, FunctionRef<void(const Place&)> action);

  // loops.cpp
  class LoopTranslator;
  void loop(const Node& node);

  // expressions.cpp
  Expr value(const Node& node);
  Expr condition(const Node& node);
  void evaluate_for_effects(const Node& node);
  Expr binary_operation(Op op, const Expr& left, const Expr& right);
  Expr call(const Node& node);
  void warn_of_half_precision(const Node& node);
  /// `test ? then : otherwise`, which reads only what C would.
  Expr choose(const Node& node, const Expr& test, FunctionRef<Expr()> then, FunctionRef<Expr()> otherwise);
  Expr assignment(const Node& node, bool is_used);
  void assign_whole(const Place& target, const Node& source);
  void assign_struct(const Place& target, const Node& source);
  /// The numbers that a struct's initialiser gives, all read before any is written.
  void read_list(const Place& target, const Node& list, std::vector<std::pair<Place, Expr>>& values);
  /// `memset(p, 0, bytes)`; false for any other call.
  bool clear_memory(const Node& call);

  // places.cpp
  Place place(const Node& node);
  /// Refuses a place that holds no number.
  Place number_place(const Node& node);
  /// Of the left side of an assignment.
  Place written(const Node& node, Place place);
  Place pointee(const Node& node);
  /// With what its subscripts read kept in lets, so that it stays the same place when memory changes.
  Place pinned(Place place);
  Place first_element(const Place& whole, SourceRange where);

  template <class Fields>
  void emit(Fields fields) {
    out_.emplace_back(origin(), std::move(fields));
  }
  [[nodiscard]] Origin origin() const { return source_origin(where_); }

  const Function& function_;
  Lessons& lessons_;
  const Cancellation& cancellation_;
  CFunction result_;
  Variables variables_;
  Block out_;
  /// Of the statement being translated.
  SourceRange where_;
  bool in_region_ = false;
  bool has_half_arithmetic_ = false;
  bool after_region_ = false;
  /// Of arrays, as they were where each was declared.
  std::map<const CType*, Expr> extents_;
};

/// "a call to printf is not supported in a loop nest", with what to do instead.
Error unsupported(SourceRange where, const std::string& name);
/// `test ? a : b`, as a minimum or a maximum where it is one.
Expr selection(const Expr& test, const Expr& a, const Expr& b);
/// A constant is converted at once.
Expr converted(Type type, const Expr& value);

}  // namespace stepwell::c
