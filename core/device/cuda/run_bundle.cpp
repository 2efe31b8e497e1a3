#include "core/device/cuda/run_bundle.h"

#include <algorithm>
#include <chrono>

#include "core/device/cuda/gpu_device.h"
#include "core/exec/host.h"
#include "core/ir/parser.h"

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

std::optional<Timing> summarize(std::vector<double> samples) {
  if (samples.empty()) return std::nullopt;
  std::ranges::sort(samples);
  const double median = (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
  return Timing{median, samples.front(), samples.back(), static_cast<int>(samples.size())};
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
    items[i].time = summarize(std::move(samples));
  }
}

}  // namespace

Reply run_bundle(const Bundle& bundle, const Budget& budget, int most_repeats) {
  const Clock::time_point start = Clock::now();
  const Program program = parse_loop({.path = "the bundle's program", .text = bundle.program});
  const RunOptions options{.architecture = &find_architecture(bundle.architecture), .budget = budget};
  const Driver driver;
  Reply reply{.survey = driver.start()};
  require_fit(reply.survey.gpus.front(), *options.architecture);
  const Inputs inputs =
      complete_inputs(program, {.params = bundle.params, .arrays = bundle.arrays}, bundle.seed, budget.memory_bytes);
  GpuDevice device(driver, bundle, program);

  const Clock::time_point warm_up = Clock::now();
  try {
    reply.result = run_host(program, inputs, device, options);
  } catch (const Error& error) {
    if (device.lacked_shared_memory()) throw GpuTooSmall(error);
    throw;
  }
  const double run_seconds = seconds_since(warm_up);

  constexpr double timing_seconds = 1;
  const Clock::time_point timing = Clock::now();
  std::vector<RunResult> repeats;
  // Half the budget is left for the reply, so that timing never costs a run its result.
  while (std::ssize(repeats) < most_repeats && seconds_since(timing) < timing_seconds &&
         seconds_since(start) + run_seconds < budget.seconds / 2) {
    repeats.push_back(run_host(program, inputs, device, options));
    repeats.back().outputs.clear();
  }
  device.close();

  if (reply.result.computed_on_host) {
    reply.notes.emplace_back("the stages outside kernels were interpreted on the host, and are not timed");
  }

  if (repeats.empty()) {
    reply.notes.emplace_back("the times are those of a single run, without a warm-up");
  } else {
    take_times(reply.result, repeats, &RunResult::kernels);
    take_times(reply.result, repeats, &RunResult::events);
  }
  return reply;
}

}  // namespace stepwell::cuda
