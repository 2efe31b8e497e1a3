#pragma once

// What each variable of a C function becomes: a let, a param, an argument or an allocation.

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/analysis/prover.h"
#include "core/frontend/c/syntax.h"

namespace stepwell::c {

/// A variable, or one field of it: `points` and ".x". Each field of an array of structs is an array of its own.
using Slot = std::pair<const Variable*, std::string>;

/// An object that an expression names, or that a pointer points to.
struct Place {
  struct Subscript {
    Expr index;
    /// Null if it is not declared.
    Expr extent;
  };
  Slot slot;
  /// In C's order.
  std::vector<Subscript> subscripts;
  const CType* type = nullptr;
  /// Whether the last subscript picks it from among its neighbours, so that a pointer to it may be moved.
  bool is_element = false;

  [[nodiscard]] std::string name() const { return slot.first->name + slot.second; }
  [[nodiscard]] Place field(const CType::Field& field) const {
    return {{slot.first, slot.second + "." + field.name}, subscripts, field.type};
  }
};

/// What one translation finds out too late, and so tells the next. It only grows.
struct Lessons {
  std::set<const Variable*> written_in_region;
  /// Scalars whose value is not always known where it is read.
  std::set<Slot> in_memory;
  /// Scalars and structs that are written through a pointer. The text does not show where they change.
  std::set<Slot> aliased;
  /// Scalars of wide types that size a loop or an array. They become i32 params.
  std::set<Slot> sizes;
  /// Pointers to structs that are not only used with `->`.
  std::set<Slot> subscripted;
  /// Pointers that are assigned to.
  std::set<Slot> repointed;
  /// Statements outside the region that cannot be translated, with the reason.
  std::map<const Node*, Diagnostic> left_out;
  /// Locals and initialised globals that those may change before the region, and so are inputs; and that those use
  /// after it, outputs.
  std::set<const Variable*> inputs;
  std::set<const Variable*> outputs;
  /// Those that only left-out code uses need not be understood.
  std::set<const Variable*> used_globals;
  /// Globals that the function changes, and so are outputs.
  std::set<const Variable*> changed;

  [[nodiscard]] size_t size() const;
};

/// Whether `part` is `whole` or one of its fields.
bool is_part_of(const Slot& part, const Slot& whole);
/// The variable and fields that an assignment to this node changes; nothing if it changes an element.
std::optional<Slot> scalar_named_by(const Node& node);
/// The scalars, structs and pointers that are assigned or declared in it.
std::set<Slot> assigned_in(const Node& node);

class Variables {
 public:
  /// What is known at one point of the function.
  struct Known {
    std::map<Slot, Expr> values;
    std::map<Slot, Place> pointers;
  };

  Variables(Lessons& lessons, CFunction& result) : lessons_(lessons), result_(result) {}

  /// Whether its first value is the caller's.
  [[nodiscard]] bool comes_from_caller(const Variable& variable) const;
  /// Whether the caller provides the storage of this place, and sees what is written there.
  [[nodiscard]] bool is_argument(const Place& place) const;
  [[nodiscard]] bool is_in_memory(const Place& place) const;
  [[nodiscard]] bool is_aliased(const Slot& slot) const;
  /// Whether it reads memory, itself or through lets.
  [[nodiscard]] bool is_data(const Expr& value) const;

  /// Of a number.
  Expr read(const Place& place);
  /// The value has the place's type.
  void write(const Place& place, const Expr& value, const Origin& origin, Block& out);
  /// Storage for a number or an array of numbers, if it needs some.
  void declare(const Place& place, const Origin& origin, Block& out);
  /// Makes it a param or an argument even if nothing uses it, so that a value or a file may be given.
  void expose(const Place& place);
  void forget(const std::set<Slot>& slots);
  /// A let, unless the value is too simple to need one.
  Expr named(const std::string& name, const Expr& value, const Origin& origin, Block& out);

  /// What a let that reads no memory stands for; null for any other variable.
  [[nodiscard]] Expr definition_of(const Var& var) const;
  /// Without lets; null if it depends on more than params.
  [[nodiscard]] Expr in_params(const Expr& value) const;
  /// Asks for a wide param to be an i32 in the next translation.
  void use_as_size(const Var& var);
  /// For a loop's counter or a size, which are i32s here: the type that it has in C, which holds all its values.
  [[nodiscard]] std::optional<Type> type_in_c(const Var& var) const;
  void add_index(const Var& var, Type type_in_c) { indices_[var] = type_in_c; }
  [[nodiscard]] std::vector<Buffer> buffers_of(const std::vector<std::string>& names) const;
  [[nodiscard]] bool was_assigned(const Slot& slot) const;
  [[nodiscard]] bool was_repointed(const Slot& slot) const { return lessons_.repointed.contains(slot); }

  Known known;
  /// Knows the lets, the loops and the branches around the statement being translated.
  Prover prover;
  /// Goes in front of the function's statements.
  Block preamble;
  /// Whether the globals have their first values.
  bool is_initialised = false;

 private:
  const Buffer& buffer_for(const Place& place);
  Expr param_for(const Place& place);
  [[nodiscard]] Expr without_lets(const Expr& value) const;
  [[nodiscard]] std::string external_name(const Place& place) const;

  Lessons& lessons_;
  CFunction& result_;
  std::map<Slot, Buffer> buffers_;
  std::map<Slot, Var> params_;
  std::set<Slot> assigned_;
  std::unordered_map<Var, Expr> definitions_;
  std::unordered_set<Var> data_;
  std::unordered_map<Var, Type> indices_;
};

}  // namespace stepwell::c
