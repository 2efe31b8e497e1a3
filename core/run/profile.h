#pragma once

// All that is known of how fast a program's kernels are, as plain data that can be compared and kept.

#include "core/architecture/occupancy.h"
#include "core/device/assembler.h"
#include "core/run/execute.h"

namespace stepwell {

/// From the simulator, over all launches.
struct KernelWork {
  Counters counters;
  /// What must cross to or from device memory: the bytes read and the bytes written of each buffer, but no more of
  /// either than the buffer has.
  int64_t memory_bytes = 0;
  /// Whether only some blocks ran, and the counts were scaled to all.
  bool is_sampled = false;

  /// Float operations for each of those bytes.
  [[nodiscard]] double intensity() const;
};

struct KernelProfile {
  std::string name;
  int line = 0;
  Size3 grid;
  /// Without a run, an axis that varies is empty. With one, each of these is the largest of any launch.
  Size3 block;
  Size shared_bytes;
  int barriers = 0;
  /// "bx: 1,280 B shared", for each buffer of the kernel's own.
  std::vector<std::string> buffers;
  std::optional<KernelResources> resources;

  int64_t launches = 0;
  int64_t threads = 0;
  std::optional<KernelWork> work;
  /// Over all launches. These are from a GPU only.
  std::optional<Timing> time;
  int batch = 1;
  std::optional<int64_t> measured_conflicts;
  std::optional<int64_t> measured_sectors;

  /// Nothing if the block's size or its shared memory is not known.
  [[nodiscard]] std::optional<BlockNeeds> needs() const;
  [[nodiscard]] std::optional<double> gigabytes_per_second() const;
  [[nodiscard]] std::optional<double> gigaflops() const;
};

struct Profile {
  const Architecture* architecture = &default_architecture();
  std::vector<KernelProfile> kernels;
  /// "ptxas" or "the driver"; empty if the kernels have no resources.
  std::string resources_from;
  /// Why something is missing.
  std::vector<std::string> notes;

  /// As in the Execution; the device is empty without one.
  Target ran_on = Target::Sim;
  std::string device;
  std::string checked;
  bool flushed_l2 = false;
  std::optional<Ceilings> ceilings;
  std::optional<double> cpu_milliseconds;
  int64_t copied_bytes = 0;
  std::optional<Timing> copy_time;

  [[nodiscard]] std::optional<Timing> kernel_time() const;
  [[nodiscard]] std::optional<Occupancy> occupancy_of(const KernelProfile& kernel) const;
  /// How near the kernel comes to the lower of the two ceilings above it, from 0 to about 1.
  [[nodiscard]] std::optional<double> share_of_roof(const KernelProfile& kernel) const;
};

/// What needs no run: shapes and memory, and registers if there is a ptxas. Throws the trace's failure.
/// With `only_kernel`, the others get no registers, which saves assembling them.
Profile profile_statically(const Trace& trace, const Cancellation& cancellation = {},
                           const std::string& only_kernel = {});

/// Simulates a sample of each launch's blocks that keeps the run short, or all of them if that does.
/// If it ran them all, the outputs and findings are real.
Execution simulate_for_counts(const Trace& trace, const Inputs& inputs, const RunOptions& options);

/// Adds what a run of the lowered program found. One on a GPU gets the simulator's counts too, if they can be had.
Profile profile_run(const Trace& trace, const Inputs& inputs, const Execution& execution, const RunOptions& options);

}  // namespace stepwell
