#pragma once

// The targets behind `execute` that are not the simulator.

#include "core/codegen/launchable.h"
#include "core/device/bundle.h"
#include "core/run/execute.h"

namespace stepwell {

struct TargetChoice {
  Target target;
  /// Why it is the simulator, if a GPU would have been taken.
  std::string reason;
};

/// For a lowered program that has kernels.
TargetChoice target_for_kernels(const Architecture& architecture, const ExecuteOptions& options);

struct CompiledBundle {
  /// Without inputs or right outputs.
  Bundle bundle;
  /// For each line of the bundle's program, what it was printed from.
  std::vector<ListingLine> lines;
};

/// Throws why_not_cuda.
CompiledBundle compile_bundle(const Trace& trace, const Program& program, const Cancellation& cancellation);

Execution execute_on_cuda(const Trace& trace, const Snapshot& snapshot, const Inputs& inputs,
                          const ExecuteOptions& options);
Execution execute_on_cpu(const Trace& trace, const Snapshot& asked, const Inputs& inputs, const RunOptions& options);

}  // namespace stepwell
