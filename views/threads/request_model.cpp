#include "views/threads/request_model.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/exec/sim/memory_costs.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr int warp_size = Architecture::warp_size;

auto active_lanes(const WarpRequest& request) {
  return std::views::iota(0, warp_size) |
         std::views::filter([&request](int lane) { return request.elements[lane] != WarpRequest::idle; });
}

/// The units of `size` bytes that lanes `first` to `end` touch, by address.
std::vector<ServedRequest::Unit> units_of(const WarpRequest& request, int size, int first, int end) {
  std::map<int64_t, ServedRequest::Unit> units;
  for (const int lane : active_lanes(request)) {
    if (lane < first || lane >= end) continue;
    for (int64_t byte = request.address(lane); byte < request.address(lane) + request.bytes_moved; ++byte) {
      ServedRequest::Unit& unit = units[byte / size];
      unit.address = byte / size * size;
      unit.bytes |= 1U << (byte % size);
      unit.lanes |= 1U << lane;
    }
  }
  const auto values = units | std::views::values;
  return {values.begin(), values.end()};
}

/// A wide access is served half or a quarter of the warp at a time, and each part takes as many cycles as its fullest
/// bank has words.
void serve_by_banks(ServedRequest& request) {
  const int together = warp_size / std::max(request.lanes.bytes_moved / exec::bank_bytes, 1);
  for (int first = 0, start = 0; first < warp_size; first += together) {
    std::array<int, exec::bank_count> queues = {};
    for (ServedRequest::Unit unit : units_of(request.lanes, exec::bank_bytes, first, first + together)) {
      const int waits = queues[unit.address / exec::bank_bytes % exec::bank_count]++;
      unit.cycle = start + waits;
      unit.is_late = waits > 0;
      request.units.push_back(unit);
    }
    start += std::ranges::max(queues);
    request.ideal += std::ranges::max(queues) > 0 ? 1 : 0;
  }
  request.cost = request.ideal + static_cast<int>(exec::count_bank_conflicts(request.lanes).actual);
}

void serve_by_sectors(ServedRequest& request) {
  request.units = units_of(request.lanes, exec::sector_bytes, 0, warp_size);
  const exec::Cost cost = exec::count_sectors(request.lanes);
  request.cost = static_cast<int>(cost.actual);
  request.ideal = static_cast<int>(cost.ideal);
}

}  // namespace

std::string ServedRequest::title() const {
  int32_t low = INT32_MAX;
  int32_t high = 0;
  for (const int lane : active_lanes(lanes)) {
    low = std::min(low, lanes.elements[lane]);
    high = std::max(high, lanes.elements[lane] + lanes.bytes_moved / lanes.element_bytes - 1);
  }
  const char* verb = is_atomic ? "update" : is_store ? "write" : "read";
  return low == high ? fmt::format("{} {}[{}]", verb, buffer, low)
                     : fmt::format("{} {}[{}…{}]", verb, buffer, low, high);
}

std::string ServedRequest::cost_text() const {
  return count_of(cost, in_shared_memory ? "cycle" : "sector");
}

std::string ServedRequest::verdict() const {
  if (!in_shared_memory) {
    return is_wasteful() ? fmt::format("{}, where {} would hold these bytes", cost_text(), ideal)
                         : cost_text() + ", the fewest that hold these bytes";
  }
  const std::string estimate = lanes.bytes_moved > exec::bank_bytes ? " (an estimate, for a wide access)" : "";
  if (!is_wasteful()) return cost_text() + ", with no bank conflict" + estimate;
  return fmt::format("{}, where {} would do: {}{}", cost_text(), ideal, count_of(cost - ideal, "bank conflict"),
                     estimate);
}

std::vector<ServedRequest> requests_of(const Recording& recording, const Recording::Step& step, int warp) {
  std::vector<ServedRequest> requests;
  for (const Recording::Access& access : step.accesses) {
    const Recording::Storage& storage = recording.buffers[access.buffer];
    if (storage.space == Recording::Space::Private || access.bytes_moved == 0) continue;
    ServedRequest request{storage.name,
                          storage.space == Recording::Space::Shared,
                          access.is_store,
                          access.is_atomic,
                          {{}, storage.type.bytes(), access.bytes_moved, storage.offset.value_or(0)}};
    request.lanes.elements.fill(WarpRequest::idle);
    for (size_t i = 0; i < access.elements.size(); ++i) {
      const int thread = (*access.threads)[i];
      if (thread / warp_size == warp) request.lanes.elements[thread % warp_size] = access.elements[i];
    }
    if (active_lanes(request.lanes).empty()) continue;
    (request.in_shared_memory ? serve_by_banks : serve_by_sectors)(request);
    requests.push_back(std::move(request));
  }
  return requests;
}

}  // namespace stepwell
