#include "core/run/sweep.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <regex>

#include "core/run/right_outputs.h"
#include "core/run/targets.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

std::vector<std::string> values_at(const std::vector<Knob>& knobs, size_t index) {
  std::vector<std::string> values(knobs.size());
  for (size_t i = knobs.size(); i-- > 0; index /= knobs[i].choices.size())
    values[i] = knobs[i].choices[index % knobs[i].choices.size()];
  return values;
}

Target choose_target(const SweepRequest& request) {
  const Trace trace = request.compile(request.source, request.options);
  // The values as written may be illegal, where others are not.
  const bool is_for_cpu = !trace.failure && !has_gpu_code(trace.result().program);
  if (request.execution.target == Target::Auto && is_for_cpu) return Target::Cpu;
  return target_for_kernels(*request.options.architecture, request.execution).target;
}

/// Making large inputs takes longer than the rest of a point, and most knobs leave them as they are.
class InputCache {
 public:
  explicit InputCache(const SweepRequest& request) : request_(request) {}

  const Inputs& for_program(const Program& program, const std::map<std::string, std::string>& values) {
    std::string key;
    for (const Param& param : program.params) key += to_string(param.value) + ",";
    for (const Argument& argument : program.arguments)
      key += describe(argument.buffer.type(), argument_extents(argument, param_bindings(program)));
    if (key != key_) inputs_ = request_.load_inputs(program, values);
    key_ = std::move(key);
    return inputs_;
  }

 private:
  const SweepRequest& request_;
  std::optional<std::string> key_;
  Inputs inputs_;
};

void try_point(const SweepRequest& request, const ExecuteOptions& execution, InputCache& cache, SweepPoint& point) {
  CompileOptions options = request.options;
  options.cancellation = execution.run.cancellation;
  for (size_t i = 0; i < request.knobs.size(); ++i)
    (request.knobs[i].is_option() ? options.pass_options : options.values)[request.knobs[i].name] = point.values[i];
  const Trace trace = request.compile(request.source, options);
  std::map<std::string, std::string> values;
  for (size_t i = 0; i < request.knobs.size(); ++i) {
    if (!request.knobs[i].is_option()) values[request.knobs[i].name] = point.values[i];
  }
  const Inputs& inputs = cache.for_program(trace.result().program, values);
  const Execution run = execution.target == Target::Sim ? simulate_for_counts(trace, inputs, execution.run)
                                                        : execute(trace, trace.result(), inputs, execution);
  run.result.throw_if_faulty();
  if (execution.target != Target::Cuda && execution.run.checks && !run.is_sampled) {
    constexpr double patience_seconds = 0.2;
    const Bundle right{.right_outputs = quick_right_outputs(trace, inputs, execution.run, patience_seconds).outputs,
                       .uses_libdevice = execution.target == Target::Cpu};
    if (const BundleVerdict verdict = judge_outputs(right, run.result); !verdict.right)
      throw Error(ErrorKind::Fault, {}, "its result is wrong: " + verdict.detail);
  }

  point.profile = profile_run(trace, inputs, run, execution.run);
  for (const KernelProfile& kernel : point.profile.kernels) {
    const std::optional<Occupancy> occupancy = point.profile.occupancy_of(kernel);
    if (occupancy && occupancy->blocks == 0)
      throw refusal({}, "a block of {} needs more {} than a multiprocessor has", kernel.name, occupancy->limiter());
  }
  if (execution.target == Target::Cuda && !point.profile.kernel_time())
    throw refusal({}, "it was not timed{}", run.notes.empty() ? "" : ": " + run.notes.back());
  point.cost = execution.target == Target::Sim    ? estimate_cost(point.profile)
               : execution.target == Target::Cuda ? point.profile.kernel_time()->median_us
                                                  : 1000 * run.cpu_milliseconds.value_or(0);
}

std::string csv_field(std::string text) {
  // A spreadsheet would run it as a formula.
  if (text.find_first_of("=+-@\t\r") == 0 && !parse_scalar(types::f64, text)) text.insert(0, "'");
  if (text.find_first_of(",\"\n\r") == std::string::npos) return text;
  return '"' + std::regex_replace(text, std::regex("\""), "\"\"") + '"';
}

template <class Number>
std::string or_nothing(const std::optional<Number>& number) {
  return number ? fmt::format("{}", *number) : "";
}

}  // namespace

std::vector<Knob> knobs_of(const Trace& trace) {
  std::vector<Knob> knobs;
  if (trace.snapshots.empty()) return knobs;
  const auto has_pass = [&](std::string_view name) { return std::ranges::count(trace.route, name, &Pass::name) > 0; };
  if (has_pass("tile"))
    return {{"tile.sizes", {"8", "16", "32", "64"}}, {"map-to-gpu.block", {"32x4", "32x8", "32x16", "16x16", "64x4"}}};
  if (has_pass("assign-processors"))
    return {{"assign-processors.block", {"32x2", "32x4", "32x8", "32x16", "16x16", "64x4", "128x2", "256x1"}}};
  // Those of a `.loop` file are already part of its code.
  if (!trace.snapshots.front().program.pipeline) return knobs;
  for (const Constant& fixed : trace.snapshots.front().program.constants) {
    if (fixed.choices.empty()) continue;
    std::vector<Scalar> values = fixed.choices;
    if (std::ranges::count(values, fixed.value) == 0) values.push_back(fixed.value);
    Knob& knob = knobs.emplace_back(Knob{fixed.name});
    for (const Scalar& value : values) knob.choices.push_back(to_string(value));
  }
  return knobs;
}

PointSummary::PointSummary(const Profile& profile) {
  const auto raise = [](Size& most, int64_t value) { most = std::max(most.value_or(0), value); };
  for (const KernelProfile& kernel : profile.kernels) {
    if (const std::optional<BlockNeeds> needs = kernel.needs()) {
      raise(threads, needs->threads);
      raise(shared_bytes, needs->shared_bytes);
      occupancy = std::min(occupancy.value_or(1), profile.occupancy_of(kernel)->share);
    }
    if (kernel.resources) {
      raise(registers, kernel.resources->registers);
      raise(spill_bytes, kernel.resources->spill_bytes);
    }
    if (!kernel.work) continue;
    bank_conflicts = bank_conflicts.value_or(0) + kernel.work->counters.bank_conflicts;
    global_sectors = global_sectors.value_or(0) + kernel.work->counters.global_sectors;
  }
}

double estimate_cost(const Profile& profile) {
  // Round figures for one multiprocessor and one cycle of a recent GPU.
  constexpr double multiprocessors = 100;
  constexpr double instructions = 4;
  constexpr double shared_bytes = 128;
  constexpr double sectors = 2;
  constexpr double memory_bytes = 12;
  constexpr double warps_that_hide_latency = 32;
  constexpr double cycles_of_a_launch = 3000;
  constexpr double cycles_of_a_barrier = 20;
  double total = 0;
  for (const KernelProfile& kernel : profile.kernels) {
    if (!kernel.work) continue;
    const Counters& counted = kernel.work->counters;
    const auto real = [](int64_t count) { return static_cast<double>(count); };
    // Multiplies fuse with adds, in floats and in addresses alike.
    const double operations = real(counted.float_operations + counted.integer_operations) / 2;
    const double spills =
        kernel.resources ? kernel.resources->spill_bytes / 4.0 / std::max(kernel.resources->registers, 1) : 0;
    const std::array cycles = {(operations / Architecture::warp_size / std::max(counted.active_share(), 0.01) +
                                real(counted.shared_requests + counted.global_requests)) *
                                       (1 + spills) / instructions +
                                   real(counted.barriers) * cycles_of_a_barrier,
                               std::max(real(counted.shared_requests), real(counted.shared_bytes) / shared_bytes) +
                                   real(counted.bank_conflicts),
                               real(counted.global_sectors) / sectors, real(kernel.work->memory_bytes) / memory_bytes};
    // The busiest unit sets the pace, and the others overlap with it imperfectly.
    const double busy = 0.75 * std::ranges::max(cycles) + 0.25 * std::accumulate(cycles.begin(), cycles.end(), 0.0);
    const double blocks = real(kernel.grid[0].value_or(1) * kernel.grid[1].value_or(1) * kernel.grid[2].value_or(1));
    double warps = warps_that_hide_latency;
    if (const std::optional<Occupancy> occupancy = profile.occupancy_of(kernel); occupancy && occupancy->blocks > 0)
      warps = occupancy->warps * std::min(std::ceil(blocks / multiprocessors) / occupancy->blocks, 1.0);
    total += busy / std::clamp(blocks, 1.0, multiprocessors) /
                 std::sqrt(std::clamp(warps / warps_that_hide_latency, 0.01, 1.0)) +
             real(kernel.launches) * cycles_of_a_launch;
  }
  return total;
}

std::vector<size_t> Sweep::ranking() const {
  std::vector<size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::tuple(!points[i].is_legal(), points[i].cost, i); });
  return order;
}

const SweepPoint* Sweep::best() const {
  const auto first = std::ranges::min_element(
      points, {}, [](const SweepPoint& point) { return std::pair(!point.is_legal(), point.cost); });
  return first != points.end() && first->is_legal() ? &*first : nullptr;
}

std::string Sweep::against_best(const SweepPoint& point) const {
  const SweepPoint* winner = best();
  if (!point.is_legal()) return "";
  if (&point == winner) return "best";
  if (const std::optional<Timing> time = point.profile.kernel_time())
    return judge_change(*winner->profile.kernel_time(), *time);
  return fmt::format("{:.2f}×", winner->cost > 0 ? point.cost / winner->cost : 1.0);
}

std::string Sweep::describe(const SweepPoint& point) const {
  std::vector<std::string> parts;
  parts.reserve(knobs.size());
  for (size_t i = 0; i < knobs.size(); ++i) parts.push_back(knobs[i].name + " = " + point.values[i]);
  return join(parts, ", ");
}

std::string Sweep::as_csv() const {
  std::string text;
  for (const Knob& knob : knobs) text += csv_field(knob.name) + ",";
  text += is_measured ? "median_us,spread_us" : "estimate";
  text += ",threads,shared_bytes,registers,spill_bytes,occupancy,bank_conflicts,global_sectors,why_illegal\n";
  for (const size_t index : ranking()) {
    const SweepPoint& point = points[index];
    std::vector<std::string> fields = point.values;
    const std::optional<Timing> time = point.profile.kernel_time();
    fields.push_back(!point.is_legal()
                         ? ""
                         : fmt::format("{:.4f}", is_measured ? point.cost : point.cost / std::max(best()->cost, 1.0)));
    if (is_measured) fields.push_back(time && point.is_legal() ? fmt::format("{:.4f}", time->spread_us) : "");
    const PointSummary sum(point.profile);
    fields.insert(fields.end(), {or_nothing(sum.threads), or_nothing(sum.shared_bytes), or_nothing(sum.registers),
                                 or_nothing(sum.spill_bytes), or_nothing(sum.occupancy), or_nothing(sum.bank_conflicts),
                                 or_nothing(sum.global_sectors), point.why_not});
    std::ranges::transform(fields, fields.begin(), csv_field);
    text += join(fields, ",") + "\n";
  }
  return text;
}

Sweep run_sweep(const SweepRequest& request) {
  constexpr int repeats_on_the_cpu = 11;
  Sweep sweep{.knobs = request.knobs, .total = 1};
  for (const Knob& knob : request.knobs)
    sweep.total = std::min(sweep.total * knob.choices.size(), Sweep::most_points + 1);
  if (request.knobs.empty() || sweep.total == 0)
    throw refusal({}, "there is nothing to tune").help("give a const its choices, as in const rows = 8 in {4, 8, 16};");
  if (sweep.total > Sweep::most_points)
    throw refusal({}, "the sweep has more than {} points", Sweep::most_points).help("pin some values with --set");
  ExecuteOptions execution = request.execution;
  execution.target = choose_target(request);
  execution.timing.profiles = execution.timing.measures_ceilings = false;
  execution.run.repeats = repeats_on_the_cpu;
  execution.run.progress = nullptr;
  sweep.is_measured = execution.target != Target::Sim;
  InputCache inputs(request);
  while (sweep.points.size() < sweep.total) {
    SweepPoint point{values_at(request.knobs, sweep.points.size())};
    try {
      try_point(request, execution, inputs, point);
      sweep.device = point.profile.device;
    } catch (const Error& error) {
      const bool is_of_the_device = error.kind == ErrorKind::Missing && !error.diagnostic.where.known();
      if (error.kind == ErrorKind::Cancelled || is_of_the_device) throw;
      point.why_not = error.diagnostic.message;
    }
    sweep.points.push_back(std::move(point));
    if (request.on_point) request.on_point(sweep);
  }
  return sweep;
}

}  // namespace stepwell
