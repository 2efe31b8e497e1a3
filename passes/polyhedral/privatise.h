#pragma once

#include "passes/polyhedral/model/dependences.h"

namespace stepwell::poly {

/// Gives each iteration a copy of its own of the locals through which no value passes from one iteration to another.
/// That removes their anti and output dependences. Returns whether it changed any.
bool privatise(Scop& scop, const Flow& flow, PassContext& context);

}  // namespace stepwell::poly
