#pragma once

#include <string>

#include "core/codegen/generated_text.h"
#include "core/trace/trace.h"

namespace stepwell {

/// The trace's lowered program as one file of CUDA C++: its kernels, and a function that runs it on host arrays.
/// With `only_kernel`, just that kernel and the helpers that it calls. Needs no CUDA Toolkit, and is safe on any
/// thread. Throws the trace's failure, and refuses a program that has not been through insert-copies.
GeneratedText generate_cuda_source(const Trace& trace, const std::string& only_kernel = {});

/// The name of the function that runs the program: `run_blur` for samples/blur.pipe. It takes the parameters, then the
/// arrays, each in the order of their declarations.
std::string cuda_launcher_name(const Trace& trace);

}  // namespace stepwell
