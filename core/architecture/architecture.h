#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace stepwell {

/// What one generation of NVIDIA GPUs allows.
struct Architecture {
  std::string_view name;
  /// Compute capability, as 10 × major + minor.
  int capability;
  int threads_per_sm;
  int blocks_per_sm;
  int shared_bytes_per_sm;
  int shared_bytes_per_block;
  int reserved_shared_bytes_per_block;
  /// The oldest PTX version that has this target, as 10 × major + minor.
  int lowest_ptx;

  static constexpr int warp_size = 32;
  static constexpr int threads_per_block = 1024;
  static constexpr std::array<int64_t, 3> max_block = {1024, 1024, 64};
  static constexpr std::array<int64_t, 3> max_grid = {INT32_MAX, 65535, 65535};
  /// More than this must be dynamic shared memory.
  static constexpr int static_shared_bytes = 49152;
  /// A thread's stack frame, where private arrays go when they do not fit in registers.
  static constexpr int local_bytes_per_thread = 512 * 1024;
};

/// Oldest first.
std::span<const Architecture> architectures();
const Architecture& default_architecture();
/// Refuses an unknown name, and lists the known ones.
const Architecture& find_architecture(std::string_view name);

}  // namespace stepwell
