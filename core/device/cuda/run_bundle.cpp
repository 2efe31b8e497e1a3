#include "core/device/cuda/run_bundle.h"

#include <algorithm>
#include <chrono>

#include "core/device/cuda/gpu_device.h"
#include "core/device/cuda/ncu.h"
#include "core/exec/host.h"
#include "core/ir/parser.h"
#include "core/support/text.h"

namespace stepwell::cuda {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void require_fit(const Gpu& gpu, const Architecture& architecture) {
  if (gpu.capability >= architecture.capability) return;
  const Architecture* own = architecture_of(gpu);
  throw GpuTooSmall(
      Error(
          ErrorKind::Missing, {},
          fmt::format("the program was compiled for {}, but {} is sm_{}", architecture.name, gpu.name, gpu.capability))
          .help(own != nullptr ? fmt::format("compile it with --arch {}", own->name)
                               : fmt::format("Stepwell needs {} or newer", architectures().front().name)));
}

/// Gives each item of `first`, a kernel or an event, the summary of its times in the repeats.
template <class Item>
void take_times(RunResult& first, const std::vector<RunResult>& repeats, std::vector<Item> RunResult::* list) {
  std::vector<Item>& items = first.*list;
  for (size_t i = 0; i < items.size(); ++i) {
    std::vector<double> samples;
    for (const RunResult& repeat : repeats) {
      // A racy program may launch other kernels each time.
      const std::vector<Item>& again = repeat.*list;
      if (i < again.size() && again[i].name == items[i].name && again[i].time)
        samples.push_back(again[i].time->median_us);
    }
    items[i].time = Timing::of(std::move(samples));
  }
}

bool has_settled(const RunResult& result) {
  return std::ranges::all_of(result.kernels,
                             [](const KernelRun& kernel) { return !kernel.time || kernel.time->is_settled(); });
}

/// Replaces the times of the first run. `has_time_for_a_run` is about the whole budget.
void time_repeats(Reply& reply, const OpenGpu& gpu, GpuDevice& device, const TimingOptions& timing,
                  FunctionRef<RunResult()> run, FunctionRef<bool()> has_time_for_a_run) {
  constexpr double warm_up_seconds = 0.05;
  constexpr int fewest_warm_ups = 1;
  constexpr int most_warm_ups = 20;
  constexpr int fewest_repeats = 5;
  constexpr int most_dropped = 5;

  device.time_carefully(timing.flushes_l2);
  const Clock::time_point warming = Clock::now();
  RunResult warm;
  for (int runs = 0; runs < most_warm_ups && (runs < fewest_warm_ups || seconds_since(warming) < warm_up_seconds) &&
                     has_time_for_a_run();
       ++runs)
    warm = run();
  if (!warm.events.empty() && !warm.events[0].time) {
    reply.notes.emplace_back("the run was not timed, because the driver gives no times");
    return;
  }
  device.plan_batches(warm);

  const Clock::time_point start = Clock::now();
  std::vector<RunResult> repeats;
  int dropped = 0;
  int late_repeats = 0;
  while (std::ssize(repeats) < timing.most_repeats && has_time_for_a_run() &&
         (repeats.size() < fewest_repeats || seconds_since(start) < timing.seconds)) {
    const int late_before = gpu.late_times();
    RunResult repeat = run();
    const bool is_late = gpu.late_times() > late_before;
    if (is_late && ++dropped <= most_dropped) continue;
    late_repeats += is_late ? 1 : 0;
    repeats.push_back(std::move(repeat));
    repeats.back().outputs.clear();
    take_times(reply.result, repeats, &RunResult::kernels);
    if (has_settled(reply.result)) break;
  }
  if (repeats.empty()) {
    reply.notes.emplace_back("the times are those of a single run, without a warm-up, for want of time");
    return;
  }
  take_times(reply.result, repeats, &RunResult::events);
  if (2 * late_repeats > std::ssize(repeats))
    reply.notes.emplace_back("the host queued launches too slowly, so the times include the gaps between them");
  if (!has_settled(reply.result))
    reply.notes.push_back(fmt::format("the times had not settled after {}", count_of(std::ssize(repeats), "run")));
}

}  // namespace

Reply run_bundle(const Bundle& bundle, const Budget& budget, int gpu, const TimingOptions& timing) {
  const Clock::time_point start = Clock::now();
  const Program program = parse_loop({.path = "the bundle's program", .text = bundle.program});
  const RunOptions options{.architecture = &find_architecture(bundle.architecture), .budget = budget};
  const Driver driver;
  Reply reply{.survey = driver.start()};
  require_fit(reply.survey.choose(gpu), *options.architecture);
  const Inputs inputs =
      complete_inputs(program, {.params = bundle.params, .arrays = bundle.arrays}, bundle.seed, budget.memory_bytes);
  OpenGpu open(driver, gpu);
  GpuDevice device(open, bundle, program);
  const auto run = [&] { return run_host(program, inputs, device, options); };

  const Clock::time_point first = Clock::now();
  try {
    reply.result = run();
  } catch (const Error& error) {
    if (device.lacked_shared_memory()) throw GpuTooSmall(error);
    throw;
  }
  const double run_seconds = seconds_since(first);
  // Half the budget is left for the reply and the check, so that timing never costs a run its result.
  const auto spare_seconds = [&] { return budget.seconds / 2 - seconds_since(start) - run_seconds; };
  if (timing.most_repeats > 0) {
    // This also brings the GPU's clocks up.
    if (timing.measures_ceilings) reply.ceilings = open.measure_ceilings();
    time_repeats(reply, open, device, timing, run, [&] { return spare_seconds() > 0; });
  } else {
    reply.notes.emplace_back("the times are those of a single run, without a warm-up");
  }
  for (KernelRun& kernel : reply.result.kernels) device.describe(kernel);
  device.close();
  open.close();

  if (reply.result.computed_on_host) {
    reply.notes.emplace_back("the stages outside kernels were interpreted on the host, and are not timed");
  }
  if (timing.profiles && spare_seconds() > 0) {
    if (auto why_not = profile_with_ncu(bundle, program, gpu, spare_seconds(), reply.result.kernels))
      reply.notes.push_back(std::move(*why_not));
  }
  return reply;
}

}  // namespace stepwell::cuda
