#include "core/run/profile.h"

#include <algorithm>

#include "core/codegen/ptx.h"
#include "core/exec/simulator.h"
#include "core/support/table.h"

namespace stepwell {
namespace {

constexpr int64_t first_sampled_blocks = 4;
/// Statements run by single threads: about half a second's worth.
constexpr int64_t most_simulated_lanes = 100'000'000;
/// Counts only add to a timed run, so they must not hold it up for long.
constexpr double most_counting_seconds = 10;

std::string describe(const AllocationFacts& buffer) {
  const char* place = buffer.memory == Memory::Shared ? "shared"
                      : buffer.memory == Memory::Pool ? "in the pool"
                                                      : "of registers";
  return fmt::format("{}: {} B {}", buffer.name, buffer.bytes ? with_commas(*buffer.bytes) : "?", place);
}

void add_resources(Profile& profile, const Trace& trace, const Cancellation& cancellation,
                   const std::string& only_kernel) {
  const Program& program = trace.result().program;
  try {
    const KernelCode code = generate_kernel_code(
        program, *trace.architecture,
        {.source_path = trace.source.path, .cancellation = cancellation, .only_kernel = only_kernel});
    const Assembly assembly = assemble(code.ptx.text, *trace.architecture, false, cancellation);
    for (size_t i = 0; i < code.entries.size(); ++i) {
      const std::string& name = only_kernel.empty() ? program.kernels[i].name : only_kernel;
      const auto kernel = std::ranges::find(profile.kernels, name, &KernelProfile::name);
      const auto found = assembly.resources.find(code.entries[i].symbol);
      if (kernel != profile.kernels.end() && found != assembly.resources.end()) kernel->resources = found->second;
    }
    profile.resources_from = "ptxas";
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Missing && error.kind != ErrorKind::Refused) throw;
    profile.notes.push_back("registers are not known without a GPU, because " + error.diagnostic.message);
  }
}

KernelWork work_of(const KernelRun& kernel, bool is_sampled) {
  std::map<std::pair<std::string, bool>, int64_t> traffic;
  for (const StatementRun& statement : kernel.statements) {
    for (const AccessRun& access : statement.accesses)
      traffic[{access.buffer.name(), access.is_store}] += access.counters.global_bytes;
  }
  KernelWork work{total_of(kernel.statements), 0, is_sampled};
  for (const auto& [use, bytes] : traffic) {
    if (const auto size = kernel.buffer_bytes.find(use.first); size != kernel.buffer_bytes.end())
      work.memory_bytes += std::min(bytes, size->second);
  }
  return work;
}

void widen_to_launches(KernelProfile& kernel, const std::vector<RunEvent>& events) {
  for (const RunEvent& event : events) {
    if (event.kind != RunEvent::Kind::Launch || event.name != kernel.name || event.block[0] == 0) continue;
    for (int axis = 0; axis < 3; ++axis) {
      kernel.block[axis] = std::max(kernel.block[axis].value_or(0), event.block[axis]);
      kernel.grid[axis] = std::max(kernel.grid[axis].value_or(0), event.grid[axis]);
    }
    kernel.shared_bytes = std::max(kernel.shared_bytes.value_or(0), event.bytes);
  }
}

void add_counts(Profile& profile, const Execution& simulated) {
  for (const KernelRun& run : simulated.result.kernels) {
    const auto kernel = std::ranges::find(profile.kernels, run.name, &KernelProfile::name);
    if (kernel != profile.kernels.end()) kernel->work = work_of(run, simulated.is_sampled);
  }
}

/// The other findings may come from what the blocks that did not run would have written.
std::vector<Finding> races_in_some_blocks(const Trace& trace, const Inputs& inputs, RunOptions run) {
  run.checks = true;
  run.sampled_blocks = first_sampled_blocks;
  try {
    std::vector<Finding> findings = simulate(trace.result().program, inputs, run).findings;
    std::erase_if(findings, [](const Finding& finding) {
      return finding.kind != FindingKind::Race && finding.kind != FindingKind::DivergentBarrier;
    });
    return findings;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
    return {};
  }
}

std::optional<double> per_nanosecond(const KernelProfile& kernel, int64_t amount) {
  return kernel.time && kernel.time->median_us > 0
             ? std::optional(static_cast<double>(amount) / kernel.time->median_us / 1e3)
             : std::nullopt;
}

}  // namespace

double KernelWork::intensity() const {
  return static_cast<double>(counters.float_operations) / static_cast<double>(std::max<int64_t>(memory_bytes, 1));
}

std::optional<BlockNeeds> KernelProfile::needs() const {
  const auto& [x, y, z] = block;
  if (!x || !y || !z || !shared_bytes) return std::nullopt;
  return BlockNeeds{static_cast<int>(*x * *y * *z), resources ? resources->registers : 0, *shared_bytes};
}

std::optional<double> KernelProfile::gigabytes_per_second() const {
  return work ? per_nanosecond(*this, work->memory_bytes) : std::nullopt;
}

std::optional<double> KernelProfile::gigaflops() const {
  return work ? per_nanosecond(*this, work->counters.float_operations) : std::nullopt;
}

std::optional<Timing> Profile::kernel_time() const {
  std::optional<Timing> sum;
  for (const KernelProfile& kernel : kernels) add_time(sum, kernel.time);
  return sum;
}

std::optional<Occupancy> Profile::occupancy_of(const KernelProfile& kernel) const {
  return kernel.needs() ? std::optional(Occupancy(*architecture, *kernel.needs())) : std::nullopt;
}

std::optional<double> Profile::share_of_roof(const KernelProfile& kernel) const {
  if (!ceilings || !kernel.gigaflops()) return std::nullopt;
  return std::max(*kernel.gigabytes_per_second() / ceilings->gigabytes_per_second,
                  *kernel.gigaflops() / ceilings->gigaflops);
}

Profile profile_statically(const Trace& trace, const Cancellation& cancellation, const std::string& only_kernel) {
  Profile profile{.architecture = trace.architecture};
  for (const KernelFacts& facts : trace.result().facts->kernels) {
    KernelProfile& kernel = profile.kernels.emplace_back(
        KernelProfile{facts.name, facts.origin ? facts.origin->source.line : 0, facts.grid, facts.block,
                      facts.shared_bytes, static_cast<int>(facts.barriers.size())});
    for (const AllocationFacts& buffer : facts.allocations) kernel.buffers.push_back(describe(buffer));
  }
  if (!profile.kernels.empty()) add_resources(profile, trace, cancellation, only_kernel);
  return profile;
}

Execution simulate_for_counts(const Trace& trace, const Inputs& inputs, const RunOptions& options) {
  RunOptions run = options;
  run.architecture = trace.architecture;
  run.checks = false;
  run.keep_intermediates = false;
  run.sampled_blocks = first_sampled_blocks;
  Execution execution{.device = "the simulator",
                      .snapshot = trace.result().name,
                      .result = simulate(trace.result().program, inputs, run)};
  int64_t lanes = 0;
  for (const KernelRun& kernel : execution.result.kernels) lanes += total_of(kernel.statements).lanes;
  int64_t most_blocks = 0;
  for (const RunEvent& event : execution.result.events)
    most_blocks = std::max(most_blocks, event.grid[0] * event.grid[1] * event.grid[2]);
  if (lanes <= most_simulated_lanes) {
    run.sampled_blocks = 0;
    run.checks = options.checks;
  } else {
    run.sampled_blocks = std::max(
        static_cast<int64_t>(static_cast<double>(most_blocks) * most_simulated_lanes / static_cast<double>(lanes)),
        first_sampled_blocks);
  }
  if (run.sampled_blocks != first_sampled_blocks) execution.result = simulate(trace.result().program, inputs, run);
  execution.is_sampled = run.sampled_blocks > 0 && most_blocks > run.sampled_blocks;
  if (execution.is_sampled) {
    execution.result.outputs.clear();
    execution.result.findings.clear();
    execution.notes.emplace_back("only some blocks were simulated, so the results were not checked");
  }
  // A long run has made no checks, even if its few blocks were all in the sample.
  if (options.checks && !run.checks)
    std::ranges::move(races_in_some_blocks(trace, inputs, run), std::back_inserter(execution.result.findings));
  return execution;
}

Profile profile_run(const Trace& trace, const Inputs& inputs, const Execution& execution, const RunOptions& options) {
  Profile profile =
      execution.ran_on == Target::Cpu ? Profile{trace.architecture} : profile_statically(trace, options.cancellation);
  profile.ran_on = execution.ran_on;
  profile.device = execution.device;
  profile.checked = execution.checked;
  profile.flushed_l2 = execution.flushed_l2;
  profile.ceilings = execution.ceilings;
  profile.cpu_milliseconds = execution.cpu_milliseconds;
  profile.copied_bytes = execution.result.copied_bytes;
  if (execution.gpu_architecture != nullptr) profile.architecture = execution.gpu_architecture;
  for (const RunEvent& event : execution.result.events) {
    if (event.kind != RunEvent::Kind::Launch) add_time(profile.copy_time, event.time);
  }
  for (KernelProfile& kernel : profile.kernels) {
    const auto run = std::ranges::find(execution.result.kernels, kernel.name, &KernelRun::name);
    if (run == execution.result.kernels.end()) continue;
    kernel.launches = run->launches;
    kernel.threads = run->threads;
    kernel.time = run->time;
    kernel.batch = run->batch;
    kernel.measured_conflicts = run->measured_conflicts;
    kernel.measured_sectors = run->measured_sectors;
    // The driver compiles the PTX anew, so its figures are those of the code that ran.
    if (run->registers) {
      const int stack_bytes = run->local_bytes.value_or(0);
      kernel.resources = {*run->registers, stack_bytes,
                          kernel.resources ? std::min(kernel.resources->spill_bytes, stack_bytes) : 0};
      if (profile.resources_from.empty()) profile.notes.clear();
      profile.resources_from = "the driver";
    }
    widen_to_launches(kernel, execution.result.events);
  }
  if (execution.ran_on == Target::Sim) add_counts(profile, execution);
  if (execution.ran_on != Target::Cuda || !profile.kernel_time()) return profile;
  RunOptions counting = options;
  counting.budget.seconds = std::min(options.budget.seconds, most_counting_seconds);
  counting.checks = false;
  try {
    add_counts(profile, simulate_for_counts(trace, inputs, counting));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
    profile.notes.push_back("there are no counts, and so no rates, because in the simulator " +
                            error.diagnostic.message);
  }
  return profile;
}

}  // namespace stepwell
