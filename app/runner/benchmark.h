#pragma once

#include <string>

#include "core/support/function_ref.h"

namespace stepwell::runner {

/// Times blur, transpose, sum and sgemm from the folder's NAME.bundle, each beside NAME.nvcc.bundle, and beside a copy
/// or cuBLAS. Returns whether every result was right and no target was missed. A peer that is absent is skipped.
bool run_benchmark(const std::string& folder, int gpu, int most_repeats, FunctionRef<void(std::string_view)> say);

}  // namespace stepwell::runner
