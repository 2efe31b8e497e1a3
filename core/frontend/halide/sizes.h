#pragma once

// Halide's statement takes buffers of any size, and a run needs one.

#include <unordered_set>

#include "core/ir/program.h"

namespace stepwell::halide {

/// A first coordinate or an extent of a buffer, that nothing constrains.
struct FreeField {
  Var param;
  int dimension = 0;
  bool is_extent = false;
  bool is_input = false;
  /// A let of the body with what Halide's bounds query asks of it; may be null.
  Var required;
};

/// Gives each param that is not pinned a value: the smallest with which every loop that grows with it runs three times
/// or more, as far as the program's requirements allow. Buffers then take the bounds that Halide asks for.
void choose_sizes(Program& program, const std::vector<FreeField>& fields, const std::unordered_set<Var>& pinned);

}  // namespace stepwell::halide
