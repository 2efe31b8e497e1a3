#pragma once

#include <map>
#include <string>

#include "core/exec/compare.h"

namespace stepwell::exec {

/// The tolerance of each output, by name, that is computed from floats whose order a schedule may change.
/// All other outputs are exact.
std::map<std::string, Tolerance> reassociated_outputs(const Program& source, const Bindings& params);

}  // namespace stepwell::exec
