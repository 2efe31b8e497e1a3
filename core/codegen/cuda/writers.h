#pragma once

#include "core/codegen/cuda/function_writer.h"
#include "core/trace/facts.h"

namespace stepwell::codegen::cu {

/// The function that runs the host program. It fills in how each of File::kernels is launched, so it comes first.
std::vector<Line> write_launcher(File& file, const std::string& name);

/// `facts`, if not null, give the barriers their reasons.
std::vector<Line> write_kernel(File& file, const Kernel& kernel, const KernelFacts* facts);

}  // namespace stepwell::codegen::cu
