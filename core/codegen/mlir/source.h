#pragma once

#include "core/codegen/generated_text.h"
#include "core/trace/trace.h"

namespace stepwell {

/// The trace's lowered program as one MLIR function, with a `gpu.launch` for each launch. Throws the trace's failure,
/// and refuses a program that has not been through insert-copies.
GeneratedText generate_mlir(const Trace& trace);

}  // namespace stepwell
