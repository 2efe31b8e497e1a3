#pragma once

// Writes a sweep's winner into the source.

#include "core/run/sweep.h"

namespace stepwell {

/// Whether it is a pass option, or a const of a pipeline.
bool can_write_back(const Trace& trace, const Knob& knob);

/// The source with a const's value in its declaration, and options in a comment. It reads the text back with `compile`,
/// and refuses unless each const then has its value and its old type.
std::string with_values(const Trace& trace, const std::vector<Knob>& knobs, const std::vector<std::string>& values,
                        const Compiler& compile);

}  // namespace stepwell
