#pragma once

#include "core/device/cuda/open_gpu.h"

namespace stepwell::runner {

/// cuBLAS's time for an FP32 product of two square matrices of random data, without TF32.
/// Throws ErrorKind::Missing if there is no such library, or it fails.
std::optional<Timing> time_cublas_sgemm(cuda::OpenGpu& gpu, int side);

}  // namespace stepwell::runner
