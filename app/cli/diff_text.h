#pragma once

#include "app/cli/console.h"
#include "core/trace/diff.h"

namespace stepwell::cli {

/// In unified form, with `context` unchanged lines around each change.
std::string diff_text(const Listing& before, const Listing& after, const Diff& change, int context,
                      const Console& console);

}  // namespace stepwell::cli
