#pragma once

#include <optional>

#include "core/ir/program.h"
#include "core/support/error.h"

namespace stepwell {

/// Why a GPU cannot run this program, if it cannot: it has not been through insert-copies.
std::optional<Error> why_not_cuda(const Program& program);

}  // namespace stepwell
