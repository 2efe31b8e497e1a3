#pragma once

// Pass options that a source file keeps for itself, in a comment: `// stepwell: --option tile.sizes=16`.

#include <map>
#include <span>

#include "core/trace/pass.h"

namespace stepwell {

using PassOptions = std::map<std::string, std::string>;

/// Refuses anything but options of these passes, and any that would read a file.
PassOptions read_source_options(const SourceFile& source, std::span<const Pass> route);

/// The text with these options too. A new comment goes at the end, so that no line moves.
std::string with_source_options(const SourceFile& source, std::span<const Pass> route, PassOptions options);

}  // namespace stepwell
