#include "views/memory/lane_model.h"

#include <algorithm>

namespace stepwell {
namespace {

bool share_bytes(const TimelineBuffer& a, const TimelineBuffer& b) {
  return a.bottom < b.bottom + b.height && b.bottom < a.bottom + a.height;
}

int64_t bytes_ever_held(const std::vector<TimelineBuffer>& buffers) {
  std::vector<std::pair<int64_t, int64_t>> spans;
  spans.reserve(buffers.size());
  for (const TimelineBuffer& buffer : buffers) spans.emplace_back(buffer.bottom, buffer.bottom + buffer.height);
  std::ranges::sort(spans);
  int64_t held = 0;
  int64_t reached = 0;
  for (const auto& [begin, end] : spans) {
    held += std::max<int64_t>(0, end - std::max(begin, reached));
    reached = std::max(reached, end);
  }
  return held;
}

}  // namespace

bool overlap(const Lifetime& a, const Lifetime& b) {
  return a.first <= b.last && b.first <= a.last;
}

void MemoryLane::place_by_offset(bool has_offsets, Size arena_bytes) {
  packed = has_offsets;
  to_scale = true;
  top = 0;
  int64_t largest = 1;
  for (const TimelineBuffer& buffer : buffers) {
    largest = std::max(largest, buffer.facts.bytes.value_or(0));
    if (!buffer.facts.bytes || (packed && !buffer.facts.offset)) to_scale = false;
  }
  for (TimelineBuffer& buffer : buffers) {
    buffer.height = buffer.facts.bytes.value_or(largest);
    buffer.bottom = packed && to_scale ? *buffer.facts.offset : top;
    top = std::max(top, buffer.bottom + buffer.height);
  }
  if (packed && to_scale) top = std::max(top, arena_bytes.value_or(0));
}

void MemoryLane::place_in_rows() {
  std::ranges::sort(buffers, {},
                    [](const TimelineBuffer& each) { return std::pair(each.facts.live.first, each.allocation); });
  std::vector<int> busy_until;
  for (TimelineBuffer& buffer : buffers) {
    const auto free = std::ranges::find_if(busy_until, [&](int last) { return last < buffer.facts.live.first; });
    buffer.bottom = free - busy_until.begin();
    buffer.height = 1;
    if (free == busy_until.end()) busy_until.emplace_back();
    busy_until[buffer.bottom] = buffer.facts.live.last;
  }
  top = std::ssize(busy_until);
}

void MemoryLane::find_reuse() {
  if (!packed || !to_scale) return;
  padding = top - bytes_ever_held(buffers);
  std::vector<const TimelineBuffer*> last_to_die_first;
  last_to_die_first.reserve(buffers.size());
  for (const TimelineBuffer& buffer : buffers) last_to_die_first.push_back(&buffer);
  std::ranges::sort(last_to_die_first, {}, [](const auto* each) { return std::pair(-each->facts.live.last, each); });
  for (TimelineBuffer& buffer : buffers) {
    const auto dead = std::ranges::partition_point(
        last_to_die_first, [&](const auto* each) { return each->facts.live.last >= buffer.facts.live.first; });
    std::vector<const TimelineBuffer*> tenants;
    for (auto earlier = dead; earlier != last_to_die_first.end(); ++earlier) {
      const auto succeeds = [&](const TimelineBuffer* tenant) { return share_bytes(*tenant, **earlier); };
      if (!share_bytes(buffer, **earlier) || std::ranges::any_of(tenants, succeeds)) continue;
      tenants.push_back(*earlier);
      buffer.reuses.push_back((*earlier)->facts.name);
    }
  }
}

}  // namespace stepwell
