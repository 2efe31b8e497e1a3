#pragma once

// Two accesses race if the program does not order them, whichever the simulator happens to make first.
//
// Block and thread loops fork and join, so what has run forms a tree. Blocks run one after another, and a clock tells
// whether an earlier access belongs to another iteration of a block loop that is still open. Threads run side by
// side, so each gets a "strand" that points to the strand of the enclosing thread loop's iteration.
// Two readers and two writers for each element are enough, if they are the two that part highest in the tree.

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "core/exec/meter.h"

namespace stepwell::exec {

/// Zero-based, by axis.
using Position = std::array<int32_t, 3>;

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
  /// Earlier records are of an earlier use of this shadow, which therefore never needs clearing.
  uint32_t born = 0;
  bool in_shared_memory = false;
};

class RaceDetector {
 public:
  explicit RaceDetector(Meter& meter) : meter_(meter), tables_(meter) {}

  /// Moves the clock on, and returns it.
  uint32_t tick();
  /// The shadow with this number, without any record and with room for `cells`.
  Shadow make_shadow(size_t number, size_t cells, bool with_readers, bool in_shared_memory);

  void begin_launch();
  void enter_block_loop();
  void begin_block(Position block);
  void leave_block_loop() { block_loops_.pop_back(); }

  /// A thread loop or a thread body.
  void enter_threads();
  /// Strands are numbered in the order in which they are added.
  [[nodiscard]] uint32_t next_strand() const { return static_cast<uint32_t>(strands_.size()); }
  void add_strand(uint32_t parent, Position thread);
  void leave_threads();
  void barrier(bool fences_shared, bool fences_global);

  /// These record an access, and return an earlier one that races with it, or null. A write returns a read if it can,
  /// because a race between two writes may be harmless.
  const AccessRecord* read(const Shadow& shadow, size_t cell, uint32_t strand, uint32_t site);
  const AccessRecord* write(const Shadow& shadow, size_t cell, uint32_t strand, uint32_t site);

  /// Who made a conflicting access: a thread of this block, or else another block.
  [[nodiscard]] std::optional<Position> thread_of(const AccessRecord& record) const;
  [[nodiscard]] Position block_of(const AccessRecord& record) const;

 private:
  struct BlockLoop {
    uint32_t start = 0;
    uint32_t iteration_start = 0;
  };
  struct Strand {
    uint32_t parent = 0;
    uint32_t depth = 0;
    Position thread = {};
  };
  struct Block {
    uint32_t start = 0;
    Position position = {};
  };
  struct ShadowMemory {
    Bytes writers;
    Bytes readers;
  };
  static constexpr int ordered = 0;

  /// The depth, from 1, of the open loop in different iterations of which the record and `strand` lie; or `ordered`.
  [[nodiscard]] int parting(const AccessRecord& record, const Shadow& shadow, uint32_t strand) const;
  [[nodiscard]] int thread_parting(uint32_t earlier, uint32_t strand) const;
  [[nodiscard]] const AccessRecord* unordered(const RecordPair& pair, const Shadow& shadow, uint32_t strand) const;
  /// Records the access, and returns an earlier one of the pair that is not ordered before it.
  const AccessRecord* remember(RecordPair& pair, const Shadow& shadow, AccessRecord record) const;
  void charge_tables();

  Meter& meter_;
  Charge tables_;
  uint32_t now_ = 0;
  /// For global and for shared memory: every access that this block made before then is ordered before the present.
  std::array<uint32_t, 2> joined_until_ = {UINT32_MAX, UINT32_MAX};
  std::vector<BlockLoop> block_loops_;
  std::vector<Block> blocks_;
  /// Since the outermost open thread loop began.
  std::vector<Strand> strands_;
  /// Of each open thread loop.
  std::vector<uint32_t> first_strands_;
  std::deque<ShadowMemory> shadows_;
};

}  // namespace stepwell::exec
