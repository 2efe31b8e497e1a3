#pragma once

// A `.loop` file may have been edited, and it passes by the checks of the passes before the one that it names.

#include <set>
#include <span>

#include "core/ir/program.h"
#include "core/trace/pass.h"

namespace stepwell {

/// Refuses a program that the rest of `route` would lower wrongly, and warns where it cannot tell.
std::vector<Remark> check_resumed(const Program& program, std::span<const Pass> route,
                                  const std::set<std::string>& skipped);

}  // namespace stepwell
