#pragma once

#include "core/ir/program.h"

namespace stepwell::ml {

/// Sets Argument::overwritten where the first nest that touches an array plainly fills it.
void mark_overwritten(Program& program);

}  // namespace stepwell::ml
