#pragma once

#include "core/ir/program.h"

namespace stepwell {

/// Refuses a program that breaks the IR's rules of scope, type or placement, at the offending statement.
/// One that is only too deep or too large gives ErrorKind::Budget.
void verify(const Program& program);

}  // namespace stepwell
