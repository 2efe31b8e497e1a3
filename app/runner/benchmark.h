#pragma once

#include <array>
#include <string>

#include "core/support/function_ref.h"

namespace stepwell::runner {

constexpr std::array<const char*, 4> benchmark_names = {"blur", "transpose", "sum", "sgemm"};

/// Times one of the kit's programs beside its peers, and says a line for each. Returns whether it meets its targets.
bool run_benchmark(const std::string& folder, const std::string& name, int gpu, int most_repeats,
                   FunctionRef<void(std::string_view)> say);

}  // namespace stepwell::runner
