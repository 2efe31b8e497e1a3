#include <chrono>
#include <utility>

#include "core/codegen/ptx.h"
#include "core/codegen/shared_arena.h"
#include "core/device/runner.h"
#include "core/exec/meter.h"
#include "core/run/right_outputs.h"
#include "core/run/targets.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

/// The runner knows only the bundle's text. This ties what it says to the statements that the text was printed from.
void restore_origins(Reply& reply, const std::vector<ListingLine>& lines) {
  const auto origin_at = [&](SourceRange where) -> Origin {
    return where.known() && std::cmp_less_equal(where.line, lines.size()) ? lines[where.line - 1].origin : nullptr;
  };
  const auto restore = [&](auto& items) {
    for (auto& item : items) item.origin = item.origin ? origin_at(item.origin->source) : nullptr;
  };
  restore(reply.result.kernels);
  restore(reply.result.events);
  restore(reply.result.findings);
  if (!reply.failure) return;
  const Origin origin = origin_at(reply.failure->diagnostic.where);
  reply.failure->diagnostic.where = origin ? origin->source : SourceRange{};
}

Reply run_on_gpu(CompiledBundle& compiled, const Inputs& inputs, const ExecuteOptions& options) {
  Meter meter(options.run);
  compiled.bundle.params = inputs.params;
  compiled.bundle.arrays = inputs.arrays;
  const Request request = {encode_bundle(compiled.bundle), options.run.budget, options.gpu, options.timing};
  compiled.bundle.arrays.clear();
  Charge received(meter);
  // A launcher may wait in a queue first, which gets a budget of its own.
  bool has_started = options.launcher.empty();
  auto start = std::chrono::steady_clock::now();
  Reply reply = ask_runner(request, options.launcher, [&](size_t output_bytes) {
    const auto now = std::chrono::steady_clock::now();
    if (output_bytes > 0 && !std::exchange(has_started, true)) start = now;
    if (std::chrono::duration<double>(now - start).count() > options.run.budget.seconds) {
      if (!has_started) {
        throw Error(ErrorKind::Budget, {},
                    fmt::format("the launcher did not start the runner within the time budget of {:g} s",
                                options.run.budget.seconds))
            .help("it may be waiting in a queue, or for a password");
      }
      throw Error(ErrorKind::Budget, {},
                  fmt::format("the GPU gave no result within the time budget of {:g} s, so its runner was stopped",
                              options.run.budget.seconds))
          .help("a kernel may hang: --on sim names a deadlock, and shows how far a long one gets");
    }
    options.run.cancellation.check();
    received.set(output_bytes, "the runner's reply");
  });
  restore_origins(reply, compiled.lines);
  if (reply.failure) throw Error(*reply.failure);
  return reply;
}

/// Nothing if there is no smaller size, or the program refuses it.
std::optional<BundleVerdict> judge_at_a_small_size(const Trace& trace, CompiledBundle& compiled, const Inputs& inputs,
                                                   ExecuteOptions options) {
  try {
    const std::optional<Inputs> small = at_a_small_size(trace, inputs);
    if (!small) return std::nullopt;
    compiled.bundle.right_outputs = quick_right_outputs(trace, *small, options.run, 5 * options.check_seconds).outputs;
    if (compiled.bundle.right_outputs.empty()) return std::nullopt;
    options.timing = {.most_repeats = 0, .profiles = false};
    BundleVerdict verdict = judge_outputs(compiled.bundle, run_on_gpu(compiled, *small, options).result);
    std::vector<std::string> sizes;
    for (const auto& [name, value] : small->params) {
      if (inputs.params.at(name) != value) sizes.push_back(name + " = " + to_string(value));
    }
    verdict.detail = fmt::format("at a small size ({}), {}", join(sizes, ", "), verdict.detail);
    return verdict;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Refused) throw;
    return std::nullopt;
  }
}

/// The time of a wrong result means nothing, so times stay only with a verdict for them.
void check_or_drop_times(Execution& execution, const Trace& trace, CompiledBundle& compiled, const Inputs& inputs,
                         const ExecuteOptions& options) {
  RunResult& result = execution.result;
  RightOutputs right = quick_right_outputs(trace, inputs, options.run, options.check_seconds);
  compiled.bundle.right_outputs = std::move(right.outputs);
  const std::optional<BundleVerdict> verdict = right.why_not.empty()
                                                   ? judge_outputs(compiled.bundle, result)
                                                   : judge_at_a_small_size(trace, compiled, inputs, options);
  if (verdict && verdict->right) {
    execution.checked = verdict->detail;
    return;
  }
  for (KernelRun& kernel : result.kernels) kernel.time.reset();
  for (RunEvent& event : result.events) event.time.reset();
  if (verdict) {
    result.findings.push_back({.kind = FindingKind::Mismatch,
                               .message = "the GPU's result is wrong: " + verdict->detail,
                               .help = "stepwell check looks for the cause in the simulator"});
  } else {
    execution.notes.push_back(
        fmt::format("no time is shown, because the results could not be checked: {}; --no-checks shows them anyway",
                    right.why_not));
  }
}

}  // namespace

CompiledBundle compile_bundle(const Trace& trace, const Program& program, const Cancellation& cancellation) {
  if (const std::optional<Error> reason = why_not_cuda(program)) throw Error(*reason);
  const Program placed = place_shared_buffers(program);
  KernelCode code = generate_kernel_code(placed, *trace.architecture,
                                         {.source_path = trace.source.path, .cancellation = cancellation});
  Listing listing = print(placed);
  return {.bundle = {.program = std::move(listing.text),
                     .architecture = std::string(trace.architecture->name),
                     .ptx = std::move(code.ptx.text),
                     .entries = std::move(code.entries),
                     .uses_libdevice = code.uses_libdevice},
          .lines = std::move(listing.lines)};
}

Execution execute_on_cuda(const Trace& trace, const Snapshot& snapshot, const Inputs& inputs,
                          const ExecuteOptions& options) {
  CompiledBundle compiled = compile_bundle(trace, snapshot.program, options.run.cancellation);
  Reply reply = run_on_gpu(compiled, inputs, options);
  const Gpu& gpu = reply.survey.choose(options.gpu);
  Execution execution{.ran_on = Target::Cuda,
                      .device = gpu.name,
                      .snapshot = snapshot.name,
                      .result = std::move(reply.result),
                      .notes = std::move(reply.notes),
                      .checked = options.run.checks ? "" : "not checked, as asked",
                      .flushed_l2 = options.timing.flushes_l2,
                      .ceilings = reply.ceilings,
                      .gpu_architecture = architecture_of(gpu)};
  if (options.run.checks) check_or_drop_times(execution, trace, compiled, inputs, options);
  return execution;
}

}  // namespace stepwell
