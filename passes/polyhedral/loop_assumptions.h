#pragma once

#include "core/frontend/c/c.h"
#include "passes/polyhedral/model/isl.h"

namespace stepwell::poly {

/// Drops each of the function's assumptions that always holds, and turns each that the params decide into a requirement
/// at the start of the program. The rest become warnings.
void settle_assumptions(const Isl& isl, CFunction& function, const Cancellation& cancellation);

}  // namespace stepwell::poly
