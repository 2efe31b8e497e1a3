#pragma once

#include "core/device/bundle.h"
#include "core/device/protocol.h"

namespace stepwell::cuda {

/// The GPU works, but is older than the bundle's architecture, or has too little shared memory for it.
struct GpuTooSmall : Error {
  explicit GpuTooSmall(Error error) : Error(std::move(error)) {}
};

/// Runs the bundle on a GPU, in this process, and throws what goes wrong. Only stepwell-run should call it.
///
/// The first run gives the outputs. The whole program then runs again and again from its inputs, so that kernels which
/// work in place always see the same data: first to warm up, and then until each kernel's time has settled.
Reply run_bundle(const Bundle& bundle, const Budget& budget, int gpu, const TimingOptions& timing);

}  // namespace stepwell::cuda
