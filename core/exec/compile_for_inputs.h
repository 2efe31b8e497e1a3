#pragma once

// Link stepwell_files.

#include "core/exec/input_files.h"
#include "core/trace/driver.h"

namespace stepwell {

/// Compiles, and compiles again if the input files imply other sizes; `options` gains those. Throws if the source or
/// the files cannot be read. A failed pass is left in the trace.
Trace compile_for_inputs(const Compiler& compile, const SourceFile& source, CompileOptions& options,
                         const InputRequest& request);

}  // namespace stepwell
