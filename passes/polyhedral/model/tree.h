#pragma once

// A schedule tree, as isl has them, with a name, an origin and a role for each loop.

#include "core/ir/polyhedral.h"
#include "passes/polyhedral/model/scop.h"

namespace stepwell::poly {

/// One loop of a band. Instances run in the order of their values.
struct Member {
  Late<isl::union_pw_aff> value;
  std::string name;
  Origin origin;
  LoopRole role = LoopRole::Sequential;
  int axis = 0;
};

struct Tree {
  /// Those that reach this node. A leaf has one statement's.
  Late<isl::union_set> instances;
  /// A band has members and one child. A sequence has none and several; a leaf has neither.
  std::vector<Member> members;
  std::vector<Tree> children;
  bool is_permutable = false;
  /// The index of the kernel that starts here, or -1.
  int kernel = -1;

  [[nodiscard]] bool is_band() const { return !members.empty(); }
  [[nodiscard]] bool has_parallel_member() const;
  /// Whether this node or one below passes the test.
  [[nodiscard]] bool any(FunctionRef<bool(const Tree&)> test) const;
  [[nodiscard]] bool has_kernel() const;
  /// In the order of the text.
  [[nodiscard]] std::vector<int> statements() const;
};

/// Instances of a statement, or of something that stands for it under another name.
struct Placed {
  int statement = 0;
  isl::set instances;
};

/// The order of the source, with a band for each perfect nest. The items come in the order of the text.
Tree written_order(const Scop& scop, std::span<const Placed> items);
Tree written_order(const Scop& scop);

/// For the part of the tree's instances that are among these.
isl::schedule to_isl(const Tree& tree, const isl::union_set& instances);
/// Members get no names yet. Nothing if it has nodes other than bands, sequences, sets and marks.
std::optional<Tree> from_isl(const isl::schedule& schedule);

/// The members above a statement's leaf, outermost first.
std::vector<const Member*> members_around(const Tree& tree, const Statement& statement);
/// A member as a function of one statement's instances.
isl::pw_aff value_in(const Member& member, const Statement& statement);
/// The same as an expression of its iterators.
Expr expr_in(const Scop& scop, const Member& member, const Statement& statement);
/// The one in the most loops; of several, the last.
const Statement& deepest_statement(const Scop& scop, const Tree& tree);

/// The pairs on which the member is equal, or on which the first has the smaller or the greater value.
isl::union_map equal_on(const isl::union_map& pairs, const Member& member);
isl::union_map rising_on(const isl::union_map& pairs, const Member& member);
isl::union_map falling_on(const isl::union_map& pairs, const Member& member);

}  // namespace stepwell::poly
