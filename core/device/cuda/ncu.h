#pragma once

#include "core/device/bundle.h"

namespace stepwell::cuda {

/// Runs the bundle once more under Nsight Compute, and gives each kernel its measured conflicts and sectors.
/// Returns why it could not, or nothing if it did or if there is no ncu. This process must have closed the GPU.
std::optional<std::string> profile_with_ncu(const Bundle& bundle, const Program& program, int gpu, double seconds,
                                            std::vector<KernelRun>& kernels);

}  // namespace stepwell::cuda
