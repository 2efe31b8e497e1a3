#include <algorithm>

#include "core/exec/compare.h"
#include "core/exec/input_files.h"
#include "core/exec/simulator.h"
#include "core/frontend/halide/halide.h"
#include "core/ir/traverse.h"
#include "core/log/launch_sizes.h"
#include "core/log/review.h"
#include "core/trace/report.h"

namespace stepwell {
namespace {

/// The dumps before and after Halide's step; the second is -1 if the log ends before it.
std::pair<int, int> dumps_around_fusion(const History& history) {
  const Log& log = history.log();
  int last = -1;
  for (const int dump : history.dumps()) {
    const Dump& own = log.dumps[dump];
    if (own.format != LogFormat::Halide) continue;
    const bool is_usable = own.kind != DumpKind::Missing && !own.is_cut_short;
    if (log.passes[own.pass].name == fusing_pass && last >= 0 && own.kind != DumpKind::Unchanged)
      return {last, is_usable ? dump : -1};
    if (is_usable) last = dump;
  }
  if (last >= 0 && history.result_of(last).find("gpu_block") != std::string::npos) return {last, -1};
  throw refusal({}, "{}",
                log.is_statement
                    ? "this statement has its kernels only as PTX; the log of HL_DEBUG_CODEGEN=2 has their loops"
                    : "the log has no Halide pipeline with GPU kernels");
}

/// Halide's buffers reach to the end of the arena, but each has only the bytes up to the next.
void trim_to_slots(KernelFacts& kernel) {
  for (AllocationFacts& buffer : kernel.allocations) {
    for (const AllocationFacts& other : kernel.allocations) {
      if (buffer.offset && buffer.bytes && other.offset > buffer.offset)
        buffer.bytes = std::min(*buffer.bytes, *other.offset - *buffer.offset);
    }
  }
}

const AllocationFacts* shared_named(const KernelFacts& kernel, const std::string& name) {
  const auto is_it = [&](const AllocationFacts& buffer) {
    return buffer.name == name && buffer.memory == Memory::Shared;
  };
  return std::ranges::count_if(kernel.allocations, is_it) == 1 ? &*std::ranges::find_if(kernel.allocations, is_it)
                                                               : nullptr;
}

/// Halide's offsets against Stepwell's lifetimes.
void find_live_overlaps(KernelReview& kernel, std::vector<Remark>& remarks) {
  for (AllocationFacts& first : kernel.halide->allocations) {
    const AllocationFacts* owner = shared_named(*kernel.stepwell, first.name);
    if (owner == nullptr || !first.offset) continue;
    first.live = owner->live;
    for (const AllocationFacts& second : kernel.halide->allocations) {
      const AllocationFacts* taker = shared_named(*kernel.stepwell, second.name);
      if (taker == nullptr || second.offset != first.offset || taker->live.first <= owner->live.first ||
          taker->live.first > owner->live.last)
        continue;
      const std::vector<LoopFacts>& loops = kernel.stepwell->loops;
      const auto loop = std::ranges::find_if(loops, [&](const LoopFacts& own) {
        return owner->live.first < own.stages.first && own.stages.first <= taker->live.first &&
               taker->live.first <= own.stages.last;
      });
      if (loop != loops.end() && loop->iterations == 1) continue;
      const std::string reader = loop == loops.end() ? "a later stage" : "the loop over " + loop->name;
      remarks.push_back(
          {Severity::Warning,
           fmt::format("Halide gives {} the bytes of {} while {} still reads them", second.name, first.name, reader),
           taker->origin->source});
    }
  }
}

HalideValues values_of(const Program& program) {
  HalideValues values;
  for (const Param& param : program.params) values[param.var.name()] = to_string(param.value);
  for (const Constant& fixed : program.constants) values[fixed.name] = to_string(fixed.value);
  return values;
}

/// What Halide launches, from the review's fused dump.
void add_halides_side(HalideReview& review, const HalideValues& values, const ReviewOptions& options) {
  LiftedStatement halides = lift_fused_halide(review.fused, review.unfused, values);
  review.is_whole &= halides.is_whole;
  const Program& program = review.halides_program.emplace(std::move(halides.program));
  const Trace as_launched =
      options.compile({"halide.loop", print(program).text}, {.architecture = options.compiling.architecture});
  if (as_launched.snapshots.empty()) throw Error(*as_launched.failure);
  std::vector<KernelFacts> launched = as_launched.snapshots.front().facts->kernels;
  fill_launch_sizes(program, launched, options.compiling.cancellation);
  auto facts = launched.begin();
  for (size_t i = 0; i < std::min(review.kernels.size(), halides.kernels.size()); ++i) {
    KernelReview& kernel = review.kernels[i];
    kernel.why_not_halide = halides.kernels[i].why_not;
    if (!kernel.why_not_halide.empty()) continue;
    kernel.halide = *facts++;
    trim_to_slots(*kernel.halide);
    if (kernel.stepwell) find_live_overlaps(kernel, review.remarks);
  }
}

/// With the sizes that the input files imply. It has at least its `source`.
Trace lower_unfused(const SourceFile& unfused, const ReviewOptions& options) {
  CompileOptions compiling = options.compiling;
  compiling.function.clear();
  Trace trace = options.compile(unfused, compiling);
  if (!trace.snapshots.empty() && !options.input_files.empty()) {
    compiling.values.merge(
        implied_values(trace.snapshots.front().program, {.files = options.input_files, .values = compiling.values}));
    trace = options.compile(unfused, compiling);
  }
  if (trace.snapshots.empty()) throw Error(*trace.failure);
  return trace;
}

/// Halide computes on values that were never written, where no result depends on them.
void excuse_what_halide_means(const Program& program, const std::vector<Finding>& in_source,
                              std::vector<Finding>& findings) {
  std::vector<std::string> of_warps;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate != nullptr && allocate->scope == Scope::Warp) of_warps.push_back(allocate->buffer.name());
  });
  // Stepwell's rule for which lane owns a register is not Halide's.
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::Race && std::ranges::count(of_warps, finding.buffer) > 0;
  });
  for (Finding& finding : findings) {
    const auto is_alike = [&](const Finding& earlier) {
      // Lowering gives a buffer's copy on the device this ending.
      return earlier.kind == FindingKind::Uninitialized &&
             (finding.buffer == earlier.buffer || finding.buffer == earlier.buffer + ".dev");
    };
    if (finding.kind == FindingKind::Uninitialized && std::ranges::any_of(in_source, is_alike))
      finding.severity = Severity::Note;
  }
}

/// Why the run does not speak for every kernel, or empty.
std::string unlaunched_in(const Program& program, const RunResult& run) {
  std::string reason;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* region = stmt.as<GpuRegion>();
    const auto is_its = [&](const KernelRun& kernel) { return kernel.origin == stmt.origin() && kernel.launches > 0; };
    if (region != nullptr && reason.empty() && std::ranges::none_of(run.kernels, is_its))
      reason = fmt::format("the kernel {}, on line {}, is never launched with these sizes; --set may reach it",
                           region->name, stmt.origin()->source.line);
  });
  return reason;
}

}  // namespace

int unfused_dump(const History& history) {
  return dumps_around_fusion(history).first;
}

std::vector<std::array<std::string, 3>> KernelReview::rows() const {
  std::vector<std::array<std::string, 3>> all;
  const auto add = [&](const std::string& label, FunctionRef<std::string(const KernelFacts&)> figure) {
    if (halide || stepwell) all.push_back({label, halide ? figure(*halide) : "-", stepwell ? figure(*stepwell) : "-"});
  };
  add("grid", [](const KernelFacts& own) { return format_shape(own.grid); });
  add("block", [](const KernelFacts& own) { return format_shape(own.block); });
  add("shared bytes", [](const KernelFacts& own) { return format_size(own.shared_bytes); });
  add("barriers", [](const KernelFacts& own) { return std::to_string(own.barriers.size()); });
  std::vector<std::string> buffers;
  for (const std::optional<KernelFacts>* side : {&halide, &stepwell}) {
    for (const AllocationFacts& buffer : side->value_or(KernelFacts()).allocations) {
      if (buffer.memory == Memory::Shared && std::ranges::count(buffers, buffer.name) == 0)
        buffers.push_back(buffer.name);
    }
  }
  for (const std::string& buffer : buffers) {
    add(buffer, [&](const KernelFacts& own) {
      const auto found = std::ranges::find(own.allocations, buffer, &AllocationFacts::name);
      if (found == own.allocations.end() || found->memory != Memory::Shared) return std::string("not shared");
      return "at byte " + format_size(found->offset);
    });
  }
  return all;
}

std::string HalideReview::summary_of(const CheckResult& check) const {
  if (check.verdict == Verdict::Ok)
    return "In the simulator, Halide's kernels give the results of the loops that they were made from.";
  if (check.verdict != Verdict::Fault)
    return "The simulator could not tell whether they are right: " + check.reason + ".";
  const std::string who = check.first_bad_pass == fused_name ? "Halide's result is wrong: "
                          : check.first_bad_pass == unfused_name
                              ? "The pipeline has a fault before its threads are fused: "
                              : "Stepwell's lowering is wrong: ";
  return who + first_fault(check.findings)->message + ".";
}

HalideReview::HalideReview(const History& history, const ReviewOptions& options) {
  const Log& log = history.log();
  const auto [before, after] = dumps_around_fusion(history);
  pipeline = log.dumps[before].subject < 0 ? "" : log.functions[log.dumps[before].subject].name;
  unfused_name = log.name_of(before);
  unfused = source_of(history, before);
  trace = std::make_shared<const Trace>(lower_unfused(unfused, options));
  remarks = trace->snapshots.front().remarks;
  const HalideValues values = values_of(trace->snapshots.front().program);
  const LiftedStatement lifted = lift_halide(unfused, values);
  is_whole = lifted.is_whole;
  for (const LiftedKernel& kernel : lifted.kernels) {
    KernelReview& own = kernels.emplace_back(KernelReview{kernel.name, kernel.line});
    for (const KernelFacts& facts : trace->snapshots.back().facts->kernels) {
      if (facts.origin->source.line == kernel.line && facts.packing) own.stepwell = facts;
    }
    if (!own.stepwell)
      own.why_not_stepwell = !kernel.why_not.empty() ? kernel.why_not
                             : trace->failure ? trace->failure->what()
                                              : "with these values it never runs, or nothing reads what it writes";
    own.why_not_halide = "the log has no dump after " + std::string(fusing_pass);
  }
  if (after < 0) return;

  fused_name = log.name_of(after);
  fused = source_of(history, after);
  try {
    add_halides_side(*this, values, options);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Refused) throw;
    halides_program.reset();
    for (KernelReview& kernel : kernels) kernel.why_not_halide = error.what();
  }
}

LogCheck HalideReview::check(const ReviewOptions& options) const {
  const Program& source = trace->snapshots.front().program;
  LogCheck done{.source = unfused};
  CheckResult& result = done.result;
  RunOptions run = options.run;
  run.architecture = trace->architecture;
  run.budget.seconds /= 3;
  try {
    const Inputs inputs =
        load_inputs(source, {options.input_files, options.compiling.values, "", options.seed, run.budget.memory_bytes});
    const RunResult reference = simulate(source, inputs, run);
    const auto judge = [&](const std::string& name, const Program& program, RunResult own, const SourceFile& text) {
      excuse_what_halide_means(program, reference.findings, own.findings);
      // What was left out may be what writes the memory.
      std::erase_if(own.findings,
                    [&](const Finding& finding) { return !is_whole && finding.kind == FindingKind::Uninitialized; });
      if (is_whole) {
        for (Finding& wrong : compare_outputs(program, own.outputs, reference.outputs, native_tolerance))
          own.findings.push_back(std::move(wrong));
      }
      const bool is_faulty = first_fault(own.findings) != nullptr;
      result.snapshots.push_back({name, is_faulty ? Verdict::Fault : Verdict::Ok, false, "", own.findings});
      if (!is_faulty || !result.first_bad_pass.empty()) return;
      result.first_bad_pass = name;
      result.findings = std::move(own.findings);
      for (Finding& finding : result.findings) finding.pass = name;
      done.source = text;
    };
    judge(unfused_name, source, reference, unfused);
    if (!result.first_bad_pass.empty() && first_fault(result.findings)->kind == FindingKind::OutOfBounds &&
        options.input_files.empty()) {
      result = {.reason =
                    "with the sizes and the data that Stepwell made up, " + first_fault(result.findings)->message};
      return done;
    }
    if (halides_program) {
      RunResult halides = simulate(*halides_program, inputs, run);
      if (is_whole) result.reason = unlaunched_in(*halides_program, halides);
      judge(fused_name, *halides_program, std::move(halides), fused);
    }
    if (!trace->failure)
      judge("Stepwell's lowering", trace->result().program, simulate(trace->result().program, inputs, run), unfused);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
    result.reason = error.diagnostic.message;
  }
  if (result.reason.empty() && (!halides_program || !is_whole))
    result.reason = !halides_program && !kernels.empty()
                        ? kernels[0].why_not_halide
                        : "not all of the pipeline could be lifted, so its results were not compared";
  if (!result.first_bad_pass.empty()) result.reason.clear();
  result.verdict = !result.first_bad_pass.empty() ? Verdict::Fault
                   : result.reason.empty()        ? Verdict::Ok
                                                  : Verdict::Unknown;
  return done;
}

}  // namespace stepwell
