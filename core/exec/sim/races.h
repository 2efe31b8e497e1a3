#pragma once

// Two accesses race if the program does not order them, whichever the simulator happens to make first.
//
// Block and thread loops fork and join, so what has run forms a tree. Blocks run one after another, and a clock tells
// whether an earlier access belongs to another iteration of a block loop that is still open. Threads run side by
// side, so each gets a "strand" that points to the strand of the enclosing thread loop's iteration.
// Two readers and two writers for each element are enough, if they are the two that part highest in the tree.
// Atomic stores are a third kind of access: like reads they do not race each other, but they race both other kinds.

#include <array>
#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "core/exec/actor.h"
#include "core/exec/meter.h"

namespace stepwell::exec {

struct AccessRecord {
  /// 0 for none.
  uint32_t time = 0;
  uint32_t strand = 0;
  uint32_t site = 0;
};

using RecordPair = std::array<AccessRecord, 2>;

/// The accesses to remember for each element of some memory.
struct Shadow {
  RecordPair* writers = nullptr;
  /// Null if nothing reads it.
  RecordPair* readers = nullptr;
  /// Null if nothing updates it atomically.
  RecordPair* updaters = nullptr;
  /// The last write whose value a different one has replaced. Equal stores are harmless only if that is ordered.
  AccessRecord* replaced = nullptr;
  /// Earlier records are of an earlier use of this shadow, which therefore never needs clearing.
  uint32_t born = 0;
  bool in_shared_memory = false;
};

/// One iteration of a thread loop, or one thread of a thread body.
struct Strand {
  static constexpr uint32_t none = UINT32_MAX;

  uint32_t parent = none;
  /// Its ancestor in the outermost thread loop, or itself.
  uint32_t root = 0;
  uint32_t depth = 0;
  Position thread = {};
};

/// Settles, in a few comparisons, the accesses that plainly race with nothing, which is nearly all of them.
/// It is good for the lanes of one load or store.
struct Shortcut {
  /// True if the access is dealt with. Otherwise nothing has changed, and the RaceDetector must look at it.
  [[nodiscard, gnu::always_inline]] bool settles(bool is_store, size_t cell, uint32_t strand) const {
    if (shadow.updaters != nullptr) return false;
    RecordPair& writers = shadow.writers[cell];
    if (!is_before(writers[0], strand) || !is_before(writers[1], strand)) return false;
    if (!is_store) return settles_read(shadow.readers[cell], strand);
    if (shadow.readers != nullptr) {
      const RecordPair& readers = shadow.readers[cell];
      if (!is_before(readers[0], strand) || !is_before(readers[1], strand)) return false;
    }
    writers[0] = {now, strand, site};
    return true;
  }

  [[nodiscard]] bool settles_read(RecordPair& readers, uint32_t strand) const {
    for (AccessRecord& reader : readers) {
      if (!is_before(reader, strand)) continue;
      reader = {now, strand, site};
      return true;
    }
    // A third reader adds nothing to two that part as high in the tree as it parts from them.
    if (readers[0].time < block_start || readers[1].time < block_start) return false;
    const uint32_t a = readers[0].strand;
    const uint32_t b = readers[1].strand;
    if (strands[a].root != strands[b].root) return true;
    const uint32_t parent = strands[strand].parent;
    return a != b && a >= loop_start && b >= loop_start && strands[a].parent == parent && strands[b].parent == parent;
  }

  [[nodiscard]] bool is_before(const AccessRecord& record, uint32_t strand) const {
    return record.time < shadow.born ||
           (record.time >= block_start && (record.time < joined_until || record.strand == strand));
  }

  Shadow shadow;
  const Strand* strands = nullptr;
  uint32_t site = 0;
  uint32_t now = 0;
  uint32_t block_start = 0;
  uint32_t joined_until = 0;
  /// The first strand of the innermost open thread loop.
  uint32_t loop_start = 0;
};

/// What a shadow must be ready for, besides plain stores.
struct ShadowUse {
  bool loads = false;
  bool atomic_stores = false;
  bool in_shared_memory = false;
};

class RaceDetector {
 public:
  /// One that `sees_all_blocks` remembers the threads of earlier blocks too.
  RaceDetector(Meter& meter, bool sees_all_blocks) : meter_(meter), tables_(meter), sees_all_blocks_(sees_all_blocks) {}

  /// Moves the clock on, and returns it.
  uint32_t tick();
  /// The shadow with this number, without any record and with room for `cells`.
  Shadow make_shadow(size_t number, size_t cells, ShadowUse use);

  void begin_launch();
  void enter_block_loop();
  void begin_block(Position block);
  void leave_block_loop() { block_loops_.pop_back(); }

  void enter_thread_loop();
  /// Strands are numbered in the order in which they are added.
  [[nodiscard]] uint32_t next_strand() const { return static_cast<uint32_t>(strands_.size()); }
  void add_strand(uint32_t parent, Position thread);
  /// Its threads are the strands from 0 on, with x running fastest.
  void enter_thread_body(Position extents);
  void leave_threads();
  void barrier(bool fences_shared, bool fences_global);

  /// It changes whenever all the block's accesses to that memory so far are ordered before its next.
  [[nodiscard]] uint32_t epoch(bool in_shared_memory) const { return joined_until_[in_shared_memory ? 1 : 0]; }

  [[nodiscard]] Shortcut shortcut(const Shadow& shadow, uint32_t site) const;
  /// These record an access, and return an earlier one that races with it, or null. A write returns another write only
  /// if it must, because a race between two writes may be harmless.
  const AccessRecord* read(const Shadow& shadow, size_t cell, uint32_t strand, uint32_t site);
  const AccessRecord* write(const Shadow& shadow, size_t cell, uint32_t strand, uint32_t site);
  const AccessRecord* update(const Shadow& shadow, size_t cell, uint32_t strand, uint32_t site);

  [[nodiscard]] bool is_ordered(const AccessRecord& record, const Shadow& shadow, uint32_t strand) const {
    return parting(record, shadow, strand) == ordered;
  }

  /// Who made a conflicting access. There is no thread for a block's own statement.
  [[nodiscard]] bool is_of_this_block(const AccessRecord& record) const;
  [[nodiscard]] std::optional<Position> thread_of(const AccessRecord& record) const;
  [[nodiscard]] Position block_of(const AccessRecord& record) const;

 private:
  struct BlockLoop {
    uint32_t start = 0;
    uint32_t iteration_start = 0;
  };
  struct Block {
    uint32_t start = 0;
    Position position = {};
  };
  /// An outermost thread loop or a thread body that has ended.
  struct PastThreads {
    uint32_t start = 0;
    uint32_t end = 0;
    /// By strand.
    const std::vector<Position>* threads = nullptr;
  };
  struct ShadowMemory {
    Bytes writers;
    Bytes readers;
    Bytes updaters;
    Bytes replaced;
  };
  static constexpr int ordered = 0;

  /// The depth, from 1, of the open loop in different iterations of which the record and `strand` lie; or `ordered`.
  [[nodiscard]] int parting(const AccessRecord& record, const Shadow& shadow, uint32_t strand) const;
  [[nodiscard]] int thread_parting(uint32_t earlier, uint32_t strand) const;
  /// One of the cell's `records`, which may be null, that is not ordered before `strand`; or null.
  [[nodiscard]] const AccessRecord* unordered(const RecordPair* records, size_t cell, const Shadow& shadow,
                                              uint32_t strand) const;
  /// Records the access, and returns an earlier one of the pair that is not ordered before it.
  const AccessRecord* remember(RecordPair& pair, const Shadow& shadow, AccessRecord record) const;
  void charge_tables();

  Meter& meter_;
  Charge tables_;
  bool sees_all_blocks_;
  uint32_t now_ = 0;
  uint32_t threads_start_ = 0;
  /// For global and for shared memory: every access that this block made before then is ordered before the present.
  std::array<uint32_t, 2> joined_until_ = {UINT32_MAX, UINT32_MAX};
  std::vector<BlockLoop> block_loops_;
  std::vector<Block> blocks_;
  /// Since the outermost open thread loop began.
  std::vector<Strand> strands_;
  /// If they are those of a thread body, its extents. The next block's are then the same, and need not be made again.
  std::optional<Position> body_;
  /// Of each open thread loop.
  std::vector<uint32_t> first_strands_;
  std::deque<ShadowMemory> shadows_;
  std::vector<PastThreads> past_threads_;
  /// Most blocks have the same.
  std::set<std::vector<Position>> thread_lists_;
  size_t thread_list_bytes_ = 0;
};

}  // namespace stepwell::exec
