#pragma once

#include "passes/polyhedral/model/model.h"

namespace stepwell::poly {

/// How a reference's element moves when one loop steps, and all the others stand.
enum class Stride { None, Adjacent, Far };

/// `member` is a point loop of the kernel that starts at `root`.
Stride stride_along(const State& state, const Tree& root, const Member& member, const Reference& reference);

}  // namespace stepwell::poly
