#pragma once

#include <set>
#include <string>
#include <utility>

#include "core/ir/program.h"

namespace stepwell::exec {

/// A statement, and the name of a buffer that it touches.
using AccessKey = std::pair<const OriginNode*, std::string>;

/// The accesses whose index may depend on the contents of these inputs.
std::set<AccessKey> accesses_steered_by(const Program& program, const std::set<std::string>& inputs);

}  // namespace stepwell::exec
