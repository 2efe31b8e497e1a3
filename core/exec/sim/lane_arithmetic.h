#pragma once

// Operations on all lanes of a frame at once. None can trap, so they need no mask: idle lanes compute values that
// nothing uses.

#include "core/exec/code.h"

namespace stepwell::exec {

/// For a unary or binary operation, a cast or a select, with these operands. Null if there is none for this mix of
/// varying and uniform operands; there is always one for operands that all vary.
Operation find_lane_operation(Op wanted, Type result, std::span<const Value> operands);

/// Gives every lane the value of a uniform operand.
Operation find_broadcast(Type type);

}  // namespace stepwell::exec
