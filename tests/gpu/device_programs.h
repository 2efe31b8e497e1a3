#pragma once

// Kernels that each use one part of the IR to the full, as `.loop` text for `trace_of`. Every way of generating code
// is held to the simulator's results on them.

#include <string>
#include <vector>

#include "core/ir/type.h"

namespace stepwell::test {

/// Every atomic operation of the type, contended for in global memory, shared memory and the pool, and on registers.
std::string atomics_of(Type type);
/// Aligned vectors of each length in every memory, dense and strided ramps, gathers, and scatters that collide.
std::string vectors_of(Type type);
/// A butterfly and a rotation on values of every type, in a block of two dimensions.
std::string shuffles();
/// Two buffers in the pool of a grid of three dimensions, whose sizes are known only at run time.
std::string pooled(bool with_offsets = true);
/// Shared buffers of four types, which take over one another's bytes.
extern const char* const reused_bytes;

/// A body for `kernel_program`, with prefetches of registers and shared memory, and one that is still a request.
constexpr const char* idle_prefetches =
    "shared s: f32[64]\nregister r: f32[]\nprefetch s[thread.x]\nprefetch r[]\n"
    "prefetch in from thread.x ahead 1 clamped\nout[thread.x] = in[thread.x]";

struct DeviceProgram {
  std::string name;
  std::string text;
};
/// All of the above, for every type.
std::vector<DeviceProgram> device_programs();

/// Names that are keywords, macros, CUDA's or the generated code's own, or that become one in C++.
extern const char* const awkward_names;
/// Loops, storage of two dimensions, vectors, atomics and a requirement on the host, around a launch that may be empty.
extern const char* const host_stages;

}  // namespace stepwell::test
