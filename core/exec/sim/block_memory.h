#pragma once

#include "core/exec/sim/deferred_reads.h"
#include "core/exec/sim/plan.h"
#include "core/exec/sim/races.h"
#include "core/support/function_ref.h"

namespace stepwell::exec {

class Worker;

/// Calls `action` with an integer of this many bytes, which may stand for an element of any type.
template <class Action>
void with_element_size(int bytes, Action action) {
  struct [[gnu::may_alias]] Two {
    uint16_t bits;
  };
  struct [[gnu::may_alias]] Four {
    uint32_t bits;
  };
  struct [[gnu::may_alias]] Eight {
    uint64_t bits;
  };
  switch (bytes) {
    case 1: return action(std::byte{});
    case 2: return action(Two{});
    case 4: return action(Four{});
    default: return action(Eight{});
  }
}

/// The buffers that one worker sees, and every access to them: its bounds, its cost, and what `check` looks for.
class BlockMemory {
 public:
  explicit BlockMemory(Worker& worker);

  void attach_host_buffers();
  void set_arena(ArenaKind kind, int64_t bytes);
  /// Nothing that the arenas hold belongs to the next block.
  void begin_block();
  /// `ends` are the ends of the plan's dimensions, from which this works out the extents.
  void allocate(size_t buffer, std::span<const Value> ends);
  void access(const Site& site);

 private:
  using Lanes = std::span<const uint16_t>;

  struct Arena {
    Bytes data;
    /// Only when checking: for each granule, the mark of the last store.
    Bytes marks;
    int64_t bytes = 0;
    Shadow shadow;
    DeferredReads deferred;
  };

  struct Storage {
    Bytes own_data;
    Bytes own_written;
    std::byte* data = nullptr;
    /// Its byte offset, if it is in an arena.
    std::optional<int64_t> arena_offset;
    Watch* watch = nullptr;

    // Only when checking.
    /// Null if every element has been.
    uint8_t* written = nullptr;
    /// For a buffer of the host's that the screen watches.
    uint64_t* screen_cells = nullptr;
    /// In the arena: the mark that its stores leave on their bytes, new for each allocation.
    uint32_t mark = 0;
    std::optional<Shadow> shadow;
  };

  /// Where a buffer's elements are in a shadow. In the arena a wide element covers several cells.
  struct Cells {
    size_t first = 0;
    size_t per_element = 1;
  };

  int64_t largest_copy(const BufferPlan& plan, std::span<const Value> ends) const;
  bool place_in_arena(const BufferPlan& plan, Storage& storage, int64_t bytes);
  void watch_for_races(size_t buffer, int64_t elements);

  /// Fills `offsets_`, and returns the lanes whose element exists.
  Lanes locate(const Site& site);
  void add_dimension(const Value& index, const Dimension& dimension, bool is_first);
  /// Moves `offsets_` into the copy that each lane's group of 2^group_bits threads has.
  void add_copy_of_group(const BufferPlan& plan, int group_bits);
  void check_alignment(const Site& site, Lanes lanes);
  void count(const Site& site, Lanes lanes);
  void transfer(const Site& site, Lanes lanes) const;
  void check(const Site& site, Lanes lanes);
  void screen(const Site& site, Lanes lanes) const;
  void note_writer(const Site& site, Lanes lanes) const;
  void check_marks(const Site& site, Lanes lanes, const Arena& arena, Cells cells);
  /// In a thread body. False if the access must be watched now; the reads that were put off have then been recorded.
  bool defer(const Site& site, Lanes lanes, Arena& arena, Cells cells);
  void check_owners(const Site& site, Lanes lanes);
  /// Whether the lane is about to store what the element holds already.
  [[nodiscard]] bool stores_what_is_there(const Site& site, int lane) const;
  void note_replaced_values(const Site& site, Lanes lanes, const Shadow& shadow, Cells cells) const;
  /// As `transfer`, looking for races.
  void transfer_watched(const Site& site, Lanes lanes, const Shadow& shadow, Cells cells);

  /// `explain` gives the second half of the message.
  void report(const Site& site, int lane, FindingKind kind, Severity severity,
              FunctionRef<std::string(Finding&)> explain);
  /// `describe` fills in the message and the help.
  void add_finding(const Site& site, int lane, FindingKind kind, Severity severity,
                   FunctionRef<void(Finding&)> describe);
  void report_out_of_bounds(const Site& site, int lane);
  void report_uninitialized(const Site& site, int lane, uint32_t mark);
  void report_race(const Site& site, int lane, const AccessRecord& other, bool harmless);
  /// Why the two accesses are not ordered.
  std::string_view explain_race(const Site& site, bool in_one_block, std::string& help) const;
  /// ", in the bytes of b", if an access past the end of a buffer in an arena would reach another.
  [[nodiscard]] std::string describe_neighbour(const Site& site, int lane) const;
  /// "bx[3, 4]".
  [[nodiscard]] std::string element_name(const Site& site, int lane) const;
  [[nodiscard]] Actor actor(const Site& site, int lane) const;

  Worker& worker_;
  const Plan& plan_;
  RaceDetector* races_;
  std::vector<Storage> storage_;
  /// By ArenaKind.
  std::vector<Arena> arenas_;
  /// By lane: the element that the present access touches, or -1.
  std::array<int32_t, most_lanes> offsets_;
  std::array<uint16_t, most_lanes> lanes_in_bounds_;
};

}  // namespace stepwell::exec
