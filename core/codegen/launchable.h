#pragma once

#include <optional>

#include "core/ir/program.h"
#include "core/support/error.h"

namespace stepwell {

/// Why a GPU cannot run this program, if it cannot: it has not been through insert-copies.
std::optional<Error> why_not_cuda(const Program& program);

/// As CUDA C++ and MLIR write it: on one host thread, and with a place for every shared buffer. Throws why_not_cuda.
Program as_one_launcher(const Program& lowered);

}  // namespace stepwell
