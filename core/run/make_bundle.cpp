#include "core/run/make_bundle.h"

#include "core/run/right_outputs.h"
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

}  // namespace

std::string make_bundle(const Trace& trace, const Inputs& inputs, const BundleOptions& options) {
  const Program& program = trace.result().program;
  Bundle bundle = compile_bundle(trace, program, options.run.cancellation).bundle;
  bundle.params = inputs.params;
  bundle.arrays = unseeded_arrays(program, inputs, options);
  bundle.seed = options.seed;
  if (options.with_right_outputs)
    bundle.right_outputs = whole_right_outputs(trace, inputs, options.run, options.output_bytes);
  return encode_bundle(bundle);
}

}  // namespace stepwell
