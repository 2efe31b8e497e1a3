#include "core/run/execute.h"

#include <algorithm>
#include <array>

#include "core/codegen/native.h"
#include "core/device/discovery.h"
#include "core/exec/advice.h"
#include "core/exec/simulator.h"
#include "core/ir/traverse.h"
#include "core/run/targets.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr std::array<std::string_view, 4> target_names = {"auto", "cuda", "sim", "cpu"};

TargetChoice choose_target(const Trace& trace, const Program& program, const ExecuteOptions& options) {
  if (options.target != Target::Auto) return {options.target};
  if (!has_gpu_code(program)) return {why_not_native(program) ? Target::Sim : Target::Cpu};
  if (why_not_cuda(program)) return {Target::Sim, "only the simulator runs a program from before insert-copies"};
  return target_for_kernels(*trace.architecture, options);
}

}  // namespace

TargetChoice target_for_kernels(const Architecture& architecture, const ExecuteOptions& options) {
  if (options.target != Target::Auto) return {options.target};
  if (!options.launcher.empty() || options.gpu > 0) return {Target::Cuda};

  const GpuSurvey survey = survey_gpus({}, options.run.cancellation);
  if (survey.gpus.empty()) return {Target::Sim, survey.why_not};
  const Gpu& gpu = survey.gpus.front();
  if (gpu.capability >= architecture.capability) return {Target::Cuda};
  return {Target::Sim,
          fmt::format("{} is sm_{}, and cannot run code for {}", gpu.name, gpu.capability, architecture.name)};
}

bool has_gpu_code(const Program& program) {
  return any_stmt(program.body, [](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    return stmt.as<Launch>() != nullptr || stmt.as<GpuRegion>() != nullptr || (loop != nullptr && loop->on_gpu());
  });
}

Target settle_target(const Trace& trace, const Program& program, const ExecuteOptions& options) {
  return choose_target(trace, program, options).target;
}

std::string_view to_string(Target target) {
  return target_names[static_cast<size_t>(target)];
}

Target parse_target(std::string_view name) {
  const auto* found = std::ranges::find(target_names, name);
  if (found != target_names.end()) return static_cast<Target>(found - target_names.begin());
  throw refusal({}, "unknown target '{}'", name)
      .help("the targets are " + list_of({target_names.begin(), target_names.end()}));
}

Execution execute(const Trace& trace, const Snapshot& snapshot, const Inputs& inputs, const ExecuteOptions& options) {
  ExecuteOptions settled = options;
  settled.run.architecture = trace.architecture;
  const TargetChoice choice = choose_target(trace, snapshot.program, options);
  if (choice.target == Target::Cuda) return execute_on_cuda(trace, snapshot, inputs, settled);
  if (choice.target == Target::Cpu) return execute_on_cpu(trace, snapshot, inputs, settled.run);

  Execution execution{.ran_on = Target::Sim,
                      .device = "the simulator",
                      .snapshot = snapshot.name,
                      .result = simulate(snapshot.program, inputs, settled.run)};
  if (first_fault(execution.result.findings) == nullptr) execution.advice = advise(trace, execution.result);
  if (!choice.reason.empty()) execution.notes.push_back("simulated, because " + choice.reason);
  return execution;
}

}  // namespace stepwell
