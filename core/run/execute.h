#pragma once

// The one way to run a program, for the command line and the window. Link stepwell_run.

#include <optional>
#include <string>
#include <vector>

#include "core/exec/run.h"
#include "core/run/timeline.h"
#include "core/trace/trace.h"

namespace stepwell {

enum class Target { Auto, Cuda, Sim, Cpu };

/// "auto", "cuda", "sim" or "cpu".
std::string_view to_string(Target target);
/// Refuses an unknown name, and lists the known ones.
Target parse_target(std::string_view name);

struct ExecuteOptions {
  /// Auto takes CUDA if there is a GPU, else the simulator, and the CPU for a program without kernels.
  /// Where that target cannot run the snapshot, as before insert-copies on CUDA, Auto takes the simulator.
  Target target = Target::Auto;
  /// A command to put in front of `stepwell-run`, such as "ssh host". With one, Auto never falls back for want of a
  /// GPU.
  std::string launcher;
  /// The architecture is the trace's. Checks and intermediates come from the simulator only.
  RunOptions run;
  /// Target::Cuda: which GPU, and how to time it.
  int gpu = 0;
  TimingOptions timing;
  /// Target::Cuda: how long each way of getting the right outputs may take. Without `run.checks` none is tried.
  double check_seconds = 1;
};

struct Execution {
  /// Never Target::Auto.
  Target ran_on = Target::Sim;
  /// For people: "NVIDIA H100", "the simulator" or "the CPU (znver3)".
  std::string device;
  /// The snapshot that ran. For the CPU, the lowered program stands for the last one before the GPU passes.
  std::string snapshot;
  /// Its times are filled only by a GPU, and its counters only by the simulator. Look at its findings.
  RunResult result;
  /// Target::Cpu: the wall time of the native code, without compiling it. Of several runs, the median.
  std::optional<double> cpu_milliseconds;
  /// Target::Cpu: the runs whose outputs differ in any bit from the first's.
  int differing_runs = 0;
  /// Target::Cpu: what each thread did in the last run. It has no lanes if there are no tasks.
  Timeline timeline;
  /// What the user should know of how it ran, such as why Auto took the simulator.
  std::vector<std::string> notes;
  /// Target::Sim: what its counters show to be slow, with remedies.
  std::vector<Remark> advice;
  /// Target::Sim: only some blocks ran, so the counts are estimates, and there are no outputs.
  bool is_sampled = false;
  /// Target::Cuda: how the outputs were found right, as in "all 268,800 values match the reference". There are no times
  /// if they were wrong, or could not be checked.
  std::string checked;
  bool flushed_l2 = false;
  std::optional<Ceilings> ceilings;
  /// Target::Cuda: the GPU's own, which may be newer than the trace's.
  const Architecture* gpu_architecture = nullptr;
};

/// Runs one of the trace's snapshots. `inputs` must be complete. Blocks until the run ends; safe on any thread.
/// Throws Missing where the target is absent, Fault for a crash or a device fault, Refused, Budget or Cancelled.
Execution execute(const Trace& trace, const Snapshot& snapshot, const Inputs& inputs,
                  const ExecuteOptions& options = {});

/// Where `execute` would run the program; never Auto.
Target settle_target(const Trace& trace, const Program& program, const ExecuteOptions& options);

/// Whether it has GPU loops or launches.
bool has_gpu_code(const Program& program);

/// The instructions that Target::Cpu runs on this machine, at the present values of the parameters.
std::string cpu_assembly(const Trace& trace);

}  // namespace stepwell
