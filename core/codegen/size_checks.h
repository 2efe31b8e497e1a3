#pragma once

// Lowering checks that sizes fit in 32 bits only for the params' values of the time. A launcher is given others.

#include <unordered_map>
#include <vector>

#include "core/ir/program.h"

namespace stepwell::codegen {

/// That an i32 of the params lies within ±limits::largest_index. The checks before it make its operands safe to
/// compute.
struct SizeCheck {
  Expr size;
  /// The same, with its last operation in 64 bits.
  Expr exact;
  /// The conditions in a kernel under which it is computed; may be null.
  Expr guard;
};

/// For what the params alone decide of extents, grids, requirements and the bounds of loops, in kernels too.
struct SizeChecks {
  std::vector<SizeCheck> of_arguments;
  /// By the identity of the host's statement that they must precede.
  std::unordered_map<const void*, std::vector<SizeCheck>> before;
};

/// Leaves out what follows from earlier checks, and from those of the arguments' numbers of elements.
SizeChecks find_size_checks(const Program& program);

/// The program with all those checks as requirements, and those of its arguments' extents and elements.
Program with_size_checks(const Program& program);

/// The elements of an array with these extents.
Expr product(const std::vector<Expr>& extents);

}  // namespace stepwell::codegen
