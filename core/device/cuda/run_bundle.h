#pragma once

#include "core/device/bundle.h"
#include "core/device/protocol.h"

namespace stepwell::cuda {

/// The GPU works, but is older than the bundle's architecture, or has too little shared memory for it.
struct GpuTooSmall : Error {
  explicit GpuTooSmall(Error error) : Error(std::move(error)) {}
};

/// Runs the bundle on the first GPU, in this process, and throws what goes wrong. Only stepwell-run should call it.
///
/// The first run gives the outputs and warms the GPU up. The whole program then runs again from its inputs, so that
/// kernels which work in place always see the same data, up to `most_repeats` times or for about a second.
/// Each kernel, launch and copy gets the median, least and greatest of its times in those repeats.
Reply run_bundle(const Bundle& bundle, const Budget& budget, int most_repeats = 21);

}  // namespace stepwell::cuda
