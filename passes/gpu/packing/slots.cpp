// The strategies `none` and `slots`. A slot is a range of bytes that buffers take whole, in turn.

#include <algorithm>
#include <numeric>
#include <queue>
#include <tuple>

#include "passes/gpu/packing/arena.h"

namespace stepwell::packing {
namespace {

using Loss = LostCandidate::Loss;

/// As large as its largest tenant, and aligned for the widest.
struct Slot {
  Bytes bytes;
  int alignment = 1;
  /// The latest so far.
  int tenant = 0;
  Expr offset;
};

class SlotAllocator {
 public:
  SlotAllocator(const Arena& arena, bool reuses) : arena_(arena), reuses_(reuses) {}

  Layout run() {
    for (int tenant = 0; std::cmp_less(tenant, arena_.tenants.size()); ++tenant) admit(tenant);
    layout_.bytes = lay_out_slots();
    for (const int slot : slot_of_) layout_.offsets.push_back(slots_[slot].offset);
    for (const Loser& loser : losers_) {
      layout_.decisions[loser.tenant].misses.push_back({slots_[loser.slot].offset, loser.loss, loser.rival});
    }
    return std::move(layout_);
  }

 private:
  /// Slots have no offsets until all tenants are in.
  struct Loser {
    int tenant;
    int slot;
    Loss loss;
    int rival;
  };

  [[nodiscard]] int last_stage(int slot) const { return arena_.tenants[slots_[slot].tenant].live.last; }

  void admit(int index) {
    const Tenant& tenant = arena_.tenants[index];
    for (; !busy_.empty() && busy_.top().first < tenant.live.first; busy_.pop()) free_.push_back(busy_.top().second);
    int chosen = static_cast<int>(slots_.size());
    if (free_.empty()) {
      const char* reason =
          reuses_ ? "a new slot, since none is free by then" : "bytes of its own, with reuse switched off";
      layout_.decisions.push_back({index, reason});
    } else {
      chosen = take_best_fit(tenant);
      layout_.decisions.push_back({index, reason_to_take(chosen, tenant)});
    }
    if (reuses_) note_losers(index, chosen);
    Slot& slot = std::cmp_less(chosen, slots_.size()) ? slots_[chosen] : slots_.emplace_back();
    slot = {arena_.larger(slot.bytes, tenant.bytes), std::max(slot.alignment, tenant.alignment), index};
    slot_of_.push_back(chosen);
    if (reuses_) busy_.emplace(tenant.live.last, chosen);
  }

  /// The free slot nearest in size or, for a size known only at run time, the like slot that was freed last.
  /// The runners-up are left at the front of the free list.
  int take_best_fit(const Tenant& tenant) {
    const Size wanted = as_integer(tenant.bytes.value);
    const auto misfit = [&](int slot) {
      const Size size = as_integer(slots_[slot].bytes.value);
      const bool unlike = wanted.has_value() != size.has_value();
      return std::tuple(unlike, wanted && size ? std::abs(*wanted - *size) : 0, -last_stage(slot), -slot);
    };
    std::ranges::partial_sort(free_, free_.begin() + std::min(free_.size(), Decision::most_misses + 1), {}, misfit);
    const int best = free_.front();
    free_.erase(free_.begin());
    return best;
  }

  [[nodiscard]] std::string reason_to_take(int slot, const Tenant& tenant) const {
    const bool is_fixed = as_integer(tenant.bytes.value).has_value();
    const bool is_alike = is_fixed == as_integer(slots_[slot].bytes.value).has_value();
    const char* why = free_.empty() ? "the only one free"
                      : !is_alike   ? "the last to be freed"
                      : is_fixed    ? "the nearest in size of those free"
                                    : "the last of run-time size to be freed";
    return fmt::format("the slot that {} leaves after stage {}, {}", arena_.name_of(slots_[slot].tenant),
                       last_stage(slot), why);
  }

  void note_losers(int index, int chosen) {
    const size_t limit = losers_.size() + Decision::most_misses;
    for (size_t i = 0; i < free_.size() && losers_.size() < limit; ++i) {
      losers_.push_back({index, free_[i], Loss::WorseFit, -1});
    }
    for (int slot = static_cast<int>(slots_.size()); slot-- > 0 && losers_.size() < limit;) {
      const bool is_busy = slot != chosen && last_stage(slot) >= arena_.tenants[index].live.first;
      if (is_busy) losers_.push_back({index, slot, Loss::StillLive, slots_[slot].tenant});
    }
  }

  /// Widest elements first, so that alignment seldom costs padding.
  Expr lay_out_slots() {
    std::vector<int64_t> narrowness;
    narrowness.reserve(slots_.size());
    for (const Slot& slot : slots_) narrowness.push_back(-slot.alignment);
    Bytes end;
    for (const int index : ascending(narrowness)) {
      Slot& slot = slots_[index];
      const Bytes offset = arena_.aligned(end, slot.alignment);
      slot.offset = offset.value;
      end = arena_.sum(offset, slot.bytes);
    }
    return end.value;
  }

  const Arena& arena_;
  bool reuses_;
  std::vector<Slot> slots_;
  std::vector<int> slot_of_;
  std::vector<int> free_;
  /// The last stage of its tenant, and the slot; the first to be freed is on top.
  std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> busy_;
  std::vector<Loser> losers_;
  Layout layout_;
};

}  // namespace

Layout lay_out_apart(const Arena& arena) {
  return SlotAllocator(arena, false).run();
}

Layout lay_out_in_slots(const Arena& arena) {
  return SlotAllocator(arena, true).run();
}

}  // namespace stepwell::packing
