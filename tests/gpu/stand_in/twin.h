#pragma once

#include <string>

#include "core/trace/trace.h"

namespace stepwell::stand_in {

/// Builds the twin of the trace's kernels in `folder`, under the hash of their PTX. It is the NVPTX module after
/// optimisation, compiled for the CPU, with the C library in the place of libdevice.
void build_twin(const Trace& trace, const std::string& folder);

/// A launcher that gives stepwell-run the stand-in driver, and the twins in `folder`.
std::string launcher(const std::string& folder);

}  // namespace stepwell::stand_in
