#pragma once

#include "core/exec/recording.h"
#include "core/exec/sim/plan.h"

namespace stepwell::exec {

class Worker;

/// Thrown to end a block's run once its recording is full.
struct RecordingFull {};

/// Writes down what one worker does in one block.
class Recorder {
 public:
  Recorder(BlockChoice choice, size_t most_bytes) : recording{.choice = std::move(choice)}, room_(most_bytes) {}

  void begin_launch(const Plan& plan);
  /// The iteration to take of a block loop with this many.
  int64_t choose_block(int axis, int64_t extent);
  void allocate(size_t buffer, int64_t elements, std::optional<int64_t> offset);
  void begin_step(const Worker& worker, size_t statement);
  /// `in_step` says that the present step sets the variable; otherwise it holds from the next.
  void bind(const Worker& worker, int variable, std::span<const Value> values, bool in_step);
  /// After the access has been made. `offsets` are by lane, into `data`.
  void access(const Worker& worker, const Site& site, std::span<const uint16_t> lanes, const int32_t* offsets,
              const std::byte* data);

  Recording recording;

 private:
  /// Some lanes: those of them that are threads of the block, and their numbers.
  struct Threads {
    std::vector<uint16_t> given;
    /// Worker::thread_numbers from the first given lane to the last.
    std::vector<int32_t> numbering;
    std::vector<uint16_t> lanes;
    ThreadList numbers;
  };

  /// Valid until the next call.
  const Threads& threads_of(const Worker& worker, std::span<const uint16_t> lanes);
  void spend(size_t bytes);

  size_t room_;
  /// Most lists are the same as the one before.
  Threads last_;
  std::vector<int> allocated_;
};

}  // namespace stepwell::exec
