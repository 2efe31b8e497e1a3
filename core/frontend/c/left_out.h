#pragma once

// Code around the region is run too, where it can be translated. What cannot be, such as a call to printf or malloc,
// is left out with a warning, and the locals that it shares with the rest become inputs and outputs.

#include "core/frontend/c/variables.h"

namespace stepwell::c {

void leave_out(const Node& statement, const Diagnostic& reason, bool is_after_region, Lessons& lessons);

std::set<const Variable*> written_in_region(const Function& function);

}  // namespace stepwell::c
