#pragma once

#include "core/ir/program.h"

namespace stepwell {

/// Refuses a program that breaks the IR's rules of scope, type or placement, at the offending statement.
void verify(const Program& program);

}  // namespace stepwell
