#include "core/run/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stepwell {

double estimate_cost(const Profile& profile) {
  // Round figures for one multiprocessor and one cycle of a recent GPU.
  constexpr double multiprocessors = 100;
  constexpr double instructions = 4;
  constexpr double shared_bytes = 128;
  constexpr double sectors = 2;
  constexpr double memory_bytes = 12;
  constexpr double warps_that_hide_latency = 32;
  constexpr double cycles_of_a_launch = 3000;
  constexpr double cycles_of_a_barrier = 20;
  double total = 0;
  for (const KernelProfile& kernel : profile.kernels) {
    if (!kernel.work) continue;
    const Counters& counted = kernel.work->counters;
    const auto real = [](int64_t count) { return static_cast<double>(count); };
    // Multiplies fuse with adds, in floats and in addresses alike.
    const double operations = real(counted.float_operations + counted.integer_operations) / 2;
    const double spills =
        kernel.resources ? kernel.resources->spill_bytes / 4.0 / std::max(kernel.resources->registers, 1) : 0;
    const std::array cycles = {(operations / Architecture::warp_size / std::max(counted.active_share(), 0.01) +
                                real(counted.shared_requests + counted.global_requests)) *
                                       (1 + spills) / instructions +
                                   real(counted.barriers) * cycles_of_a_barrier,
                               std::max(real(counted.shared_requests), real(counted.shared_bytes) / shared_bytes) +
                                   real(counted.bank_conflicts),
                               real(counted.global_sectors) / sectors, real(kernel.work->memory_bytes) / memory_bytes};
    // The busiest unit sets the pace, and the others overlap with it imperfectly.
    const double busy = 0.75 * std::ranges::max(cycles) + 0.25 * std::accumulate(cycles.begin(), cycles.end(), 0.0);
    const double blocks = real(kernel.grid[0].value_or(1) * kernel.grid[1].value_or(1) * kernel.grid[2].value_or(1));
    double warps = warps_that_hide_latency;
    if (const std::optional<Occupancy> occupancy = profile.occupancy_of(kernel); occupancy && occupancy->blocks > 0)
      warps = occupancy->warps * std::min(std::ceil(blocks / multiprocessors) / occupancy->blocks, 1.0);
    total += busy / std::clamp(blocks, 1.0, multiprocessors) /
                 std::sqrt(std::clamp(warps / warps_that_hide_latency, 0.01, 1.0)) +
             real(kernel.launches) * cycles_of_a_launch;
  }
  return total;
}

}  // namespace stepwell
