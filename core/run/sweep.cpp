#include "core/run/sweep.h"

#include <algorithm>
#include <numeric>

#include "core/run/estimate.h"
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

/// Returns whether there were right outputs to hold it to.
bool require_right_result(const Trace& trace, const Inputs& inputs, const Execution& run, const RunOptions& options) {
  constexpr double patience_seconds = 0.2;
  RightOutputs right = quick_right_outputs(trace, inputs, options, patience_seconds);
  // The CPU's maths library has the same leeway as libdevice.
  const Bundle expected{.right_outputs = std::move(right.outputs), .uses_libdevice = run.ran_on == Target::Cpu};
  if (const BundleVerdict verdict = judge_outputs(expected, run.result); !verdict.right)
    throw Error(ErrorKind::Fault, {}, "its result is wrong: " + verdict.detail);
  return right.why_not.empty();
}

void try_point(const SweepRequest& request, const ExecuteOptions& execution, InputCache& cache, SweepPoint& point) {
  CompileOptions options = request.options;
  options.cancellation = execution.run.cancellation;
  std::map<std::string, std::string> values;
  for (size_t i = 0; i < request.knobs.size(); ++i) {
    const Knob& knob = request.knobs[i];
    (knob.is_option() ? options.pass_options : options.values)[knob.name] = point.values[i];
    if (!knob.is_option()) values[knob.name] = point.values[i];
  }
  const Trace trace = request.compile(request.source, options);
  const Inputs& inputs = cache.for_program(trace.result().program, values);
  const Execution run = execution.target == Target::Sim ? simulate_for_counts(trace, inputs, execution.run)
                                                        : execute(trace, trace.result(), inputs, execution);
  run.result.throw_if_faulty();
  point.is_sampled = run.is_sampled;
  point.code_hash = std::hash<std::string>()(trace.result().listing().text);
  if (execution.target != Target::Cuda && execution.run.checks && !run.is_sampled)
    point.lacks_reference = !require_right_result(trace, inputs, run, execution.run);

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

std::string Sweep::caveat() const {
  if (points.size() > 1 && std::ranges::all_of(points, [&](const SweepPoint& point) {
        return point.is_legal() && point.code_hash == points[0].code_hash;
      }))
    return "every point lowers to the same program, so these values decide nothing here";
  std::vector<std::string> parts;
  if (const int64_t sampled = std::ranges::count_if(points, &SweepPoint::is_sampled))
    parts.push_back(count_of(sampled, "point") + " ran only in some blocks, so the results were not checked");
  if (const int64_t unjudged = std::ranges::count_if(points, &SweepPoint::lacks_reference))
    parts.push_back("the reference gave no outputs in time to check the results of " + count_of(unjudged, "point"));
  return join(parts, "; ");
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
      if (error.kind == ErrorKind::Cancelled || error.kind == ErrorKind::Internal || is_of_the_device) throw;
      point.why_not = error.diagnostic.message;
    }
    sweep.points.push_back(std::move(point));
    if (request.on_point) request.on_point(sweep);
  }
  return sweep;
}

}  // namespace stepwell
