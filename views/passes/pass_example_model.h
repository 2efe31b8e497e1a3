#pragma once

#include "core/trace/driver.h"

namespace stepwell {

/// Of the tiny programs in resources/examples, the one that this pass changes least; for a pass that only reports, one
/// that it has something to say of. The real pass then makes the example, which cannot go out of date.
std::optional<SourceFile> example_for(const std::string& pass, const Compiler& compile);

}  // namespace stepwell
