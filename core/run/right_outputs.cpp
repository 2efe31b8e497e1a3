#include "core/run/right_outputs.h"

#include <algorithm>

#include "core/exec/check/awkward_sizes.h"
#include "core/exec/check/reassociation.h"
#include "core/exec/simulator.h"
#include "core/run/targets.h"

namespace stepwell {
namespace {

/// Past this the reference is not even tried on the whole.
constexpr int64_t most_whole_elements = int64_t{1} << 23;
constexpr std::array<int64_t, 2> sample_counts = {1024, 32};

/// The earliest snapshot that can run, which owes the least to the passes.
const Snapshot& reference_of(const Trace& trace) {
  const auto runs = [](const Snapshot& snapshot) { return !has_pending_bounds(snapshot.program); };
  const auto first = std::ranges::find_if(trace.snapshots, runs);
  return first != trace.snapshots.end() ? *first : trace.result();
}

std::vector<RightOutput> from_run(const Program& program, const Inputs& inputs, const RunResult& run,
                                  size_t most_bytes) {
  run.throw_if_faulty();
  const Bindings params = param_bindings(program, inputs);
  const std::map<std::string, Tolerance> loose = exec::reassociated_outputs(program, params);
  std::vector<RightOutput> outputs;
  for (const Argument& argument : program.arguments) {
    const auto output = std::ranges::find(run.outputs, argument.buffer.name(), &NamedArray::name);
    if (output == run.outputs.end()) continue;
    RightOutput& right = outputs.emplace_back(RightOutput::sample(*output, most_bytes));
    right.extents = argument_extents(argument, params);
    if (loose.contains(right.name)) right.tolerance = loosest(loose.at(right.name), native_tolerance);
  }
  return outputs;
}

int64_t output_elements(const Program& program, const Inputs& inputs) {
  int64_t elements = 0;
  for (const Argument& argument : program.arguments) {
    if (argument.direction != Direction::Input)
      elements += element_count(argument_extents(argument, param_bindings(program, inputs)), argument.buffer.name());
  }
  return elements;
}

}  // namespace

std::vector<RightOutput> whole_right_outputs(const Trace& trace, const Inputs& inputs, const RunOptions& options,
                                             size_t most_bytes) {
  RunOptions run = options;
  run.architecture = trace.architecture;
  const Program& program = reference_of(trace).program;
  return from_run(program, inputs, simulate(program, inputs, run), most_bytes);
}

RightOutputs quick_right_outputs(const Trace& trace, const Inputs& inputs, const RunOptions& options, double seconds) {
  const Snapshot& reference = reference_of(trace);
  RunOptions quick{.budget = {options.budget.memory_bytes, seconds}, .cancellation = options.cancellation};
  std::vector<std::function<std::vector<RightOutput>()>> ways;
  if (output_elements(reference.program, inputs) <= most_whole_elements)
    ways.emplace_back([&] { return whole_right_outputs(trace, inputs, quick); });
  if (reference.program.pipeline) {
    for (const int64_t count : sample_counts) {
      ways.emplace_back([&, count] {
        quick.sampled_elements = count;
        return whole_right_outputs(trace, inputs, quick);
      });
    }
  } else if (!has_gpu_code(reference.program)) {
    ways.emplace_back([&] {
      // Compiling takes some of its time.
      quick.budget.seconds = 5 * seconds;
      return from_run(reference.program, inputs, execute_on_cpu(trace, reference, inputs, quick).result, SIZE_MAX);
    });
  }
  for (const auto& way : ways) {
    try {
      return {way()};
    } catch (const Error& error) {
      if (error.kind == ErrorKind::Fault)
        return {.why_not = "the source itself has a fault: " + error.diagnostic.message};
      if (error.kind != ErrorKind::Budget) throw;
    }
  }
  return {.why_not = "the reference is too slow at this size"};
}

std::optional<Inputs> at_a_small_size(const Trace& trace, const Inputs& inputs) {
  const Program& program = trace.result().program;
  Inputs free{.params = inputs.params};
  for (const Param& param : program.params) free.unpinned.insert(param.var.name());
  const std::vector<exec::Sizes> sizes = exec::awkward_sizes(trace, free);
  if (sizes.empty()) return std::nullopt;
  return with_sizes(program, inputs, sizes.back());
}

}  // namespace stepwell
