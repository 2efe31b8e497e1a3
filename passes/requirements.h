#pragma once

#include <string>

#include "core/ir/evaluate.h"
#include "core/support/error.h"

namespace stepwell {

/// Throws the requirement's message if the parameters' current values already break it.
void refuse_if_broken(const Require& require, const Bindings& bindings, SourceRange where, std::string help);

/// The parameters, and the top-level lets of `body` that follow from them.
Bindings host_bindings(const Program& program, const Block& body);

}  // namespace stepwell
