#include "core/run/make_bundle.h"

#include "core/exec/simulator.h"
#include "core/run/targets.h"

namespace stepwell {
namespace {

/// The arrays of `inputs` that the seed would not bring back.
std::map<std::string, Array> unseeded_arrays(const Program& program, const Inputs& inputs,
                                             const BundleOptions& options) {
  Inputs given{.params = inputs.params};
  for (const auto& [name, array] : inputs.arrays) {
    if (!inputs.random.contains(name)) given.arrays.emplace(name, array);
  }
  Inputs seeded = complete_inputs(program, given, options.seed, options.run.budget.memory_bytes);
  for (const auto& [name, array] : inputs.arrays) {
    if (seeded.arrays[name] != array) given.arrays.emplace(name, array);
  }
  return std::move(given.arrays);
}

/// The earliest snapshot that can run, which owes the least to the passes.
const Program& reference_program(const Trace& trace) {
  for (const Snapshot& snapshot : trace.snapshots) {
    if (!has_pending_bounds(snapshot.program)) return snapshot.program;
  }
  return trace.result().program;
}

}  // namespace

std::string make_bundle(const Trace& trace, const Inputs& inputs, const BundleOptions& options) {
  const Program& program = trace.result().program;
  Bundle bundle = compile_bundle(trace, program, options.run.cancellation).bundle;
  bundle.params = inputs.params;
  bundle.arrays = unseeded_arrays(program, inputs, options);
  bundle.seed = options.seed;
  if (options.with_right_outputs) {
    RunOptions run = options.run;
    run.architecture = trace.architecture;
    const RunResult reference = simulate(reference_program(trace), inputs, run);
    reference.throw_if_faulty();
    for (const NamedArray& output : reference.outputs)
      bundle.right_outputs.push_back(RightOutput::sample(output, options.output_bytes));
  }
  return encode_bundle(bundle);
}

}  // namespace stepwell
