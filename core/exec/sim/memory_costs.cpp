#include "core/exec/sim/memory_costs.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/exec/code.h"

namespace stepwell::exec {
namespace {

/// The pieces of memory, sectors or words, that the threads of one warp, or part of one, touch.
struct Units {
  std::array<uint32_t, warp_size> values;
  int count = 0;

  /// Sorts them, and drops repeats.
  void make_distinct() {
    std::sort(values.begin(), values.begin() + count);
    count = static_cast<int>(std::unique(values.begin(), values.begin() + count) - values.begin());
  }
};

/// Calls `action` with the units, of 2^unit_bits bytes, that each group of 2^group_bits threads touches.
template <class Action>
void for_each_group(const LaneAccess& access, int group_bits, int unit_bits, Action action) {
  const int element_bits = std::countr_zero(static_cast<unsigned>(access.element_bytes));
  const auto first_element = static_cast<uint32_t>(access.base >> element_bits);
  const int shift = unit_bits - element_bits;
  const auto group_of = [&](size_t place) { return access.threads[access.lanes[place]] >> group_bits; };
  for (size_t first = 0; first < access.lanes.size();) {
    size_t end = std::min(first + (size_t{1} << group_bits), access.lanes.size());
    while (group_of(end - 1) != group_of(first)) --end;
    const uint16_t* lanes = &access.lanes[first];
    Units units;
    units.count = static_cast<int>(end - first);
    if (lanes[units.count - 1] - lanes[0] == units.count - 1) {
      const int32_t* offsets = access.offsets + lanes[0];
      for (int i = 0; i < units.count; ++i) units.values[i] = (first_element + offsets[i]) >> shift;
    } else {
      for (int i = 0; i < units.count; ++i) units.values[i] = (first_element + access.offsets[lanes[i]]) >> shift;
    }
    action(units);
    first = end;
  }
}

int distinct_count(Units& units) {
  int changes = 0;
  int descents = 0;
  for (int i = 1; i < units.count; ++i) {
    changes += static_cast<int>(units.values[i] != units.values[i - 1]);
    descents += static_cast<int>(units.values[i] < units.values[i - 1]);
  }
  if (descents == 0) return changes + 1;
  // Rows of a tile that read the same columns go back over a short stretch, which a set of bits covers.
  const uint32_t start = units.values[0] - 32;
  uint64_t seen = 0;
  uint32_t distances = 0;
  for (int i = 0; i < units.count; ++i) {
    distances |= units.values[i] - start;
    seen |= uint64_t{1} << ((units.values[i] - start) % 64);
  }
  if (distances < 64) return std::popcount(seen);
  units.make_distinct();
  return units.count;
}

int extra_cycles(Units& units, uint32_t banks) {
  // Words that all lie within one row of banks from the first cannot conflict.
  uint32_t distances = 0;
  for (int i = 0; i < units.count; ++i) distances |= units.values[i] - units.values[0];
  if (distances < banks) return 0;

  std::array<uint32_t, warp_size> word_in_bank;
  for (int i = 0; i < units.count; ++i) word_in_bank[units.values[i] & (banks - 1)] = units.values[i];
  uint32_t others = 0;
  for (int i = 0; i < units.count; ++i) others |= word_in_bank[units.values[i] & (banks - 1)] ^ units.values[i];
  if (others == 0) return 0;

  units.make_distinct();
  std::array<int, warp_size> words = {};
  for (int i = 0; i < units.count; ++i) ++words[units.values[i] & (banks - 1)];
  return std::ranges::max(words) - 1;
}

Cost cost_of(const WarpRequest& request, Cost (*count)(const LaneAccess&)) {
  std::array<int32_t, warp_size> threads = {};
  std::vector<uint16_t> lanes;
  for (uint16_t lane = 0; lane < warp_size; ++lane) {
    threads[lane] = lane;
    if (request.elements[lane] != WarpRequest::idle) lanes.push_back(lane);
  }
  return count(
      {lanes, threads.data(), request.elements.data(), request.element_bytes, request.bytes_moved, request.base});
}

}  // namespace

Cost count_sectors(const LaneAccess& access) {
  Cost cost;
  for_each_group(access, warp_bits, std::countr_zero(unsigned{sector_bytes}), [&](Units& units) {
    const int packed = (units.count * access.bytes_moved + sector_bytes - 1) / sector_bytes;
    const int sectors = distinct_count(units);
    cost.actual += sectors;
    cost.ideal += std::min(sectors, packed);
  });
  return cost;
}

Cost count_bank_conflicts(const LaneAccess& access) {
  // A wide access fills a group of 2 or 4 banks, of which there are as many as threads that are served together.
  constexpr int word_bits = std::countr_zero(unsigned{bank_bytes});
  const int unit_bits = std::max(std::countr_zero(static_cast<unsigned>(access.bytes_moved)), word_bits);
  const int group_bits = warp_bits - (unit_bits - word_bits);
  Cost cost;
  for_each_group(access, group_bits, unit_bits,
                 [&](Units& units) { cost.actual += extra_cycles(units, 1U << group_bits); });
  return cost;
}

Cost count_sectors(const WarpRequest& request) {
  return cost_of(request, count_sectors);
}

Cost count_bank_conflicts(const WarpRequest& request) {
  return cost_of(request, count_bank_conflicts);
}

WarpRequest take_first_request(LaneAccess& access) {
  WarpRequest request{.element_bytes = access.element_bytes, .bytes_moved = access.bytes_moved, .base = access.base};
  request.elements.fill(WarpRequest::idle);
  const int32_t warp = access.threads[access.lanes[0]] >> warp_bits;
  for (; !access.lanes.empty() && access.threads[access.lanes[0]] >> warp_bits == warp;
       access.lanes = access.lanes.subspan(1)) {
    request.elements[access.threads[access.lanes[0]] & (warp_size - 1)] = access.offsets[access.lanes[0]];
  }
  return request;
}

}  // namespace stepwell::exec
