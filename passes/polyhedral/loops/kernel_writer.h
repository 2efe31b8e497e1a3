#pragma once

#include "passes/polyhedral/loops/statement_writer.h"

namespace stepwell::poly {

/// The instances that are left inside some loops, and what those loops make true of the params.
struct Inside {
  isl::union_set instances;
  isl::set context;

  /// Enters a member's loop, whose variable is then `param`, and returns its range.
  Range enter(const Member& member, const std::string& param, const Parameters& names);
  /// The condition under which there are any instances; if not `is_exact`, a simpler one that it implies.
  Expr enter_guard(const Parameters& names, bool is_exact);
};

Block guarded(const Expr& condition, const Origin& origin, Block body);

/// One launch, as a GPU region of block loops, serial tile loops, and stages of thread loops.
Stmt write_kernel(const State& state, const Tree& node, const Inside& launch, StatementWriter& writer);

}  // namespace stepwell::poly
