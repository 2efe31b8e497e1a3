#include "core/architecture/occupancy.h"

#include <algorithm>

#include "core/support/text.h"

namespace stepwell {
namespace {

/// A multiprocessor has four schedulers, each with its own quarter of the registers.
constexpr int partitions = 4;
constexpr int registers_per_partition = 16384;
/// A warp's registers are given out in units of this many.
constexpr int register_unit = 256;

int64_t round_up(int64_t value, int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

Occupancy::Occupancy(const Architecture& architecture, const BlockNeeds& needs)
    : by_blocks(architecture.blocks_per_sm) {
  const int most_warps = architecture.threads_per_sm / Architecture::warp_size;
  const int own_warps = (std::max(needs.threads, 1) + Architecture::warp_size - 1) / Architecture::warp_size;
  by_warps = needs.threads > Architecture::threads_per_block ? 0 : most_warps / own_warps;
  if (needs.registers > 0) {
    const int64_t for_warp = round_up(int64_t{needs.registers} * Architecture::warp_size, register_unit);
    by_registers = static_cast<int>(registers_per_partition / for_warp * partitions / own_warps);
  }
  const int64_t bytes = round_up(needs.shared_bytes + architecture.reserved_shared_bytes_per_block,
                                 architecture.capability < 80 ? 256 : 128);
  if (bytes > 0) by_shared_memory = static_cast<int>(architecture.shared_bytes_per_sm / bytes);
  blocks = std::min({by_warps, by_registers, by_shared_memory, by_blocks});
  warps = blocks * own_warps;
  share = static_cast<double>(warps) / most_warps;
}

std::string Occupancy::limiter() const {
  std::vector<std::string> names;
  for (const auto& [most, name] : {std::pair(by_warps, "warps"),
                                   {by_registers, "registers"},
                                   {by_shared_memory, "shared memory"},
                                   {by_blocks, "blocks"}}) {
    if (most == blocks) names.emplace_back(name);
  }
  return join(names, " and ");
}

}  // namespace stepwell
