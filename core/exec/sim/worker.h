#pragma once

#include <atomic>

#include "core/exec/sim/block_memory.h"
#include "core/exec/sim/findings_log.h"
#include "core/exec/sim/plan.h"
#include "core/exec/sim/race_screen.h"
#include "core/exec/sim/races.h"
#include "core/exec/sim/tally.h"

namespace stepwell::exec {

class Recorder;

/// What the workers of one launch share.
struct SharedLaunch {
  const Plan& plan;
  std::span<const Scalar> scalars;
  std::span<const BufferView* const> views;
  Meter& meter;
  /// Counted from 0 for each plan.
  int64_t number = 0;
  /// If set, it watches the host's buffers, and the workers' own detectors only what belongs to one block.
  RaceScreen* screen = nullptr;
  /// From the screen: the launch's number, and the cells of each view that is stored to.
  uint32_t screen_number = 0;
  std::vector<uint64_t*> screen_cells;
  /// If set, only the block that it chooses runs, on one worker.
  Recorder* recorder = nullptr;
  /// The first block that no worker has taken.
  std::atomic<int64_t> next_block = 0;
  std::atomic<bool> abandoned = false;
  /// If not 0, only this many of the blocks run.
  int64_t sampled_blocks = 0;
  int64_t all_blocks = 0;

  /// The number of the next block to run; past the last if there is none.
  int64_t take_block();
};

struct BlockLoop {
  Value var;
  Value begin;
  Value end;
  int axis = 0;
  /// Whether the workers share its iterations out. Each of them runs all the loops around it.
  bool shared_out = false;
  /// Whether one iteration is one block: it holds no block loop.
  bool innermost = false;
  Code body;
};

/// What runs on a level of its own.
struct LevelCode {
  struct Import {
    Value outer;
    Value inner;
  };
  /// The varying values of the level around it that the code uses.
  std::vector<Import> imports;
  Code code;
};

struct ThreadLoop {
  Value var;
  Value begin;
  Value end;
  /// None for a block loop inside a thread loop, which runs like one.
  std::optional<int> axis;
  LevelCode body;
};

struct WholeBlock {
  std::array<Value, 3> vars;
  std::array<Value, 3> extents;
  SourceRange where;
  LevelCode body;
};

struct Shuffle {
  Value value;
  /// The place in the warp of the thread whose value is taken.
  Value source;
  Value result;
  Origin origin;
};

/// Runs blocks, one at a time, each node for all its threads at once.
class Worker : public Frame {
 public:
  using Lanes = std::span<const uint16_t>;

  /// `races` is null unless checking.
  Worker(SharedLaunch& launch, RaceDetector* races);

  /// Runs the launch's code, and in it the blocks that other workers have not taken.
  void run();

  /// The lanes that are running, in rising order; never empty.
  [[nodiscard]] Lanes lanes() const { return lanes_; }
  [[nodiscard]] int32_t index_of(const Value& value, int lane) const {
    return at<int32_t>(value.slot)[value.varying ? lane : 0];
  }
  /// By lane: the thread's number in its block, or -1 if it lies outside the block's declared shape.
  [[nodiscard]] const int32_t* thread_numbers() const { return levels_[depth_].thread.data(); }
  [[nodiscard]] uint32_t strand(int lane) const { return levels_[depth_].first_strand + lane; }
  [[nodiscard]] bool in_thread_body() const { return levels_[depth_].extents.has_value(); }
  /// The threads in a block, if the region declares them.
  [[nodiscard]] std::optional<int64_t> block_size() const;
  /// The warps that have a running lane.
  [[nodiscard]] int running_warps();
  /// The axes of the open thread loops; all three in a thread body.
  [[nodiscard]] std::array<bool, 3> thread_axes() const;
  /// The lane, as it runs this statement.
  [[nodiscard]] Actor actor(int lane, const Origin& statement) const;
  [[nodiscard]] Coordinates thread_coordinates(Position thread) const;
  [[nodiscard]] Visit visit(AccessKind kind) const {
    return {launch.screen_number, screen_block_, races->epoch(false), kind};
  }

  void set_block_shape(Position shape, SourceRange where);
  /// Does nothing if there are no lanes.
  void run_on(Lanes lanes, const Code& code);
  void run_blocks(const BlockLoop& loop);
  void run_threads(const ThreadLoop& loop);
  void run_threads(const WholeBlock& block);
  void count_passage(size_t passage);
  void barrier(const Barrier& barrier, const Origin& origin);
  void shuffle(const Shuffle& shuffle);

  SharedLaunch& launch;
  RaceDetector* races;
  Pacer pacer;
  Tally tally;
  FindingsLog findings;
  BlockMemory memory;
  int64_t threads = 0;
  /// Called before each block, with the part of the grid that lies before it. May be empty.
  std::function<void(double)> before_block;

 private:
  struct Level {
    /// The thread loop's axis, or the thread body's extents.
    std::optional<int> axis;
    std::optional<Position> extents;
    int count = 1;
    uint32_t first_strand = 0;
    /// By lane: its lane on the level around this one, its zero-based iteration, and its thread number.
    std::array<uint16_t, most_lanes> parent;
    std::array<int32_t, most_lanes> iteration;
    std::array<int32_t, most_lanes> thread;
  };
  struct OpenBlockLoop {
    int axis = 0;
    int64_t iteration = 0;
    int64_t extent = 0;
  };

  void set_lanes(Lanes lanes);
  void run_block(const BlockLoop& loop, int64_t iteration);
  void count_block();
  /// What the worker does from now on is, to the screen, the work of another block.
  void renew_screen_block();
  /// Runs the code on the first `count` lanes of the next level.
  void run_level(const LevelCode& body, int count);
  void number_threads(const ThreadLoop& loop, int parent, int first, int count);
  /// `warp` are those of a warp's lanes that are running, which are too few.
  void report_broken_warp(const Shuffle& shuffle, Lanes warp);
  [[nodiscard]] Position thread_position(int depth, int lane) const;
  [[nodiscard]] Position block_position() const;

  Bytes frame_memory_;
  Bytes level_memory_;
  Level* levels_ = nullptr;
  int depth_ = 0;
  Lanes lanes_;
  /// Of `lanes_`; 0 until it is asked for.
  int warps_ = 0;
  uint32_t screen_block_ = 0;
  std::optional<Position> block_shape_;
  std::vector<OpenBlockLoop> block_loops_;
  /// Iterations of the shared-out loop that this worker has passed, and the one it has taken but not reached.
  int64_t blocks_passed_ = 0;
  std::optional<int64_t> taken_block_;
  /// The most threads that any loop of this block has had.
  int64_t widest_ = 1;
  bool met_block_loop_ = false;
};

}  // namespace stepwell::exec
