#pragma once

#include "core/ir/stmt.h"

namespace stepwell::poly {

/// The loop as a statement. If its body is some lets and one guard, the conditions that are the same in every iteration
/// are tested once, around it.
Block with_guard_outside(const Origin& origin, For loop);

}  // namespace stepwell::poly
