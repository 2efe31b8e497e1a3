#pragma once

// From a schedule tree to loops. The loops outside a kernel's stages are made here one at a time, each with simple
// bounds, so that a kernel appears once and its blocks form a box. isl generates what is inside, exactly.

#include "passes/polyhedral/model/model.h"

namespace stepwell::poly {

/// The function's body, with the region's loops generated from the state.
Block generate_body(const State& state);

}  // namespace stepwell::poly
