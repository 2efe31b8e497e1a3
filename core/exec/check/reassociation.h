#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/exec/compare.h"

namespace stepwell::exec {

/// The tolerance of each output, by name, that is computed from floats whose order a schedule may change.
/// All other outputs are exact.
std::map<std::string, Tolerance> reassociated_outputs(const Program& source, const Bindings& params);

/// A program of Pipeline::as_written, whose updates may reassociate where those that were made from them may.
/// Nothing if the schedule has rewritten no definition.
std::optional<Program> as_written(const Program& source);

}  // namespace stepwell::exec
