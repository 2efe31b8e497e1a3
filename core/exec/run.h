#pragma once

// What every way of running a program takes and gives.

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/architecture/architecture.h"
#include "core/exec/counters.h"
#include "core/exec/finding.h"
#include "core/exec/inputs.h"
#include "core/exec/timing.h"

namespace stepwell {

/// Past either limit a run throws an ErrorKind::Budget.
struct Budget {
  size_t memory_bytes = default_memory_budget;
  double seconds = 60;
};

struct Progress {
  /// A kernel's name or, in `check`, a snapshot's.
  std::string activity;
  /// Of that kernel, or of the whole check; from 0 to 1.
  double fraction = 0;
};

struct RunOptions {
  const Architecture* architecture = &default_architecture();
  Budget budget;
  Cancellation cancellation;
  /// Called at most 20 times a second, from any thread but never from two at once. May be empty.
  std::function<void(const Progress&)> progress;
  /// In the simulator: look for races and for reads of unwritten memory. Bounds and barriers are always checked.
  bool checks = true;
  /// Fill RunResult::intermediates.
  bool keep_intermediates = false;
  /// The most threads to simulate on, or to run tasks on; 0 for one on each core.
  int workers = 0;
  /// In the simulator: which task goes on, where several could. 0 takes the first, 1 the last, and any other is a seed.
  uint32_t interleaving = 0;
  /// On the CPU: how many times to run it.
  int repeats = 1;
  /// In the simulator: an offset, for which each array of the result is to say who last wrote that element.
  std::optional<int64_t> watched_element;
  /// In the simulator: if not 0, runs only this many blocks of each launch, and scales their counts to all. The outputs
  /// then mean nothing.
  int64_t sampled_blocks = 0;
  /// For a pipeline's reference: if not 0, each output is only this many of its elements, at `sampled_offset`s.
  int64_t sampled_elements = 0;
};

/// Sums over all launches of one kernel.
struct KernelRun {
  std::string name;
  Origin origin;
  int64_t launches = 0;
  int64_t threads = 0;
  /// From the simulator only: the counters of each statement that ran, and two of their sums.
  std::vector<StatementRun> statements;
  std::optional<int64_t> bank_conflicts;
  std::optional<int64_t> global_sectors;
  /// Whether bank_conflicts includes 8- or 16-byte accesses, whose rule NVIDIA does not document.
  bool conflicts_estimated = false;
  std::optional<Timing> time;
  /// The size of each buffer passed, by the kernel's name for it.
  std::map<std::string, int64_t> buffer_bytes;
  /// From a GPU only: how many launches in a row each of its times is the mean of, and what the driver says a thread
  /// has.
  int batch = 1;
  std::optional<int> registers;
  std::optional<int> local_bytes;
  /// From ncu only.
  std::optional<int64_t> measured_conflicts;
  std::optional<int64_t> measured_sectors;
};

/// One launch or one copy.
struct RunEvent {
  enum class Kind { Launch, CopyToDevice, CopyToHost };
  Kind kind = Kind::Launch;
  /// The kernel, or the copy's host buffer.
  std::string name;
  Origin origin;
  /// Launches; zeros before outline-kernels.
  std::array<int64_t, 3> grid = {};
  std::array<int64_t, 3> block = {};
  /// What a copy moves, or a launch's shared memory for each block.
  int64_t bytes = 0;
  std::optional<Timing> time;
};

struct NamedArray {
  std::string name;
  Array array;
  /// The coordinates of its first element; empty where they are all 0.
  std::vector<int64_t> begins;
  /// Of RunOptions::watched_element, if anyone wrote it.
  std::optional<Actor> writer;
};

/// Of one of some samples that are spread evenly from the first element to the last. Those between vary
/// their place, for at even steps all those of a square array would lie on its diagonal.

constexpr int64_t sampled_offset(int64_t index, int64_t samples, int64_t elements) {
  if (index == 0 || index == samples - 1) return index == 0 ? 0 : elements - 1;
  const auto step = static_cast<uint64_t>((elements - 1) / (samples - 1));
  return index * (elements - 1) / (samples - 1) + static_cast<int64_t>((index * 0x9e3779b97f4a7c15U >> 33) % step);
}

struct RunResult {
  static constexpr size_t most_events = 10'000;

  /// In the order of their first launch.
  std::vector<KernelRun> kernels;
  /// In order, up to most_events; the sums in `kernels` and `copies` count the rest too.
  std::vector<RunEvent> events;
  int64_t dropped_events = 0;
  int64_t copies = 0;
  int64_t copied_bytes = 0;
  /// The `output` and `inout` arguments, as declared.
  std::vector<NamedArray> outputs;
  /// The last contents of the buffers that the host allocates outside its loops, in host or device memory.
  /// They have one dimension from flatten-storage on.
  std::vector<NamedArray> intermediates;
  /// A run goes on past a bad access, which reads 0 or writes nothing. With a fault here the outputs mean nothing.
  std::vector<Finding> findings;
  /// Whether the host program stored values itself, which it does by interpretation and not as native code.
  bool computed_on_host = false;

  /// Null if there is none of this name.
  [[nodiscard]] const Array* find_output(std::string_view name) const;
  /// Throws the first fault among the findings, if any, as an ErrorKind::Fault.
  void throw_if_faulty() const;
};

}  // namespace stepwell
