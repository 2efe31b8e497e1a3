#pragma once

#include "core/ir/program.h"
#include "core/support/source.h"

namespace stepwell {

/// Reads and verifies a `.loop` file. Each statement's origin is its place in that file.
Program parse_loop(const SourceFile& source);

}  // namespace stepwell
