#include "app/cli/json.h"

#include <cmath>

#include "app/cli/json_parts.h"

#include "core/run/figures.h"
#include "core/run/profile_json.h"
#include "core/support/error_names.h"
#include "core/trace/report.h"
#include "core/trace/statement_lines.h"

namespace stepwell::cli {
namespace {

/// Positions count from 1, and 0 stands for none.
Json position(int number) {
  return number > 0 ? Json(number) : Json();
}

Json line_of(const Origin& origin) {
  return position(origin ? origin->source.line : 0);
}

Json rounded(double time) {
  return std::round(time * 1000) / 1000;
}

Json triple(const Size3& sizes) {
  return Json::array({or_null(sizes[0]), or_null(sizes[1]), or_null(sizes[2])});
}

Json describe_error(const Error& error, const SourceFile& source) {
  const Diagnostic& diagnostic = error.diagnostic;
  return {{"kind", kind_name(error.kind)},
          {"message", diagnostic.message},
          {"file", or_null(diagnostic.where.known() ? source.path : "")},
          {"line", position(diagnostic.where.line)},
          {"column", position(diagnostic.where.column)},
          {"notes", diagnostic.notes},
          {"help", or_null(diagnostic.help)}};
}

Json describe_pass(const Snapshot& snapshot) {
  return {{"name", snapshot.name},
          {"changed", snapshot.changed},
          {"skipped", snapshot.skipped},
          {"ms", rounded(snapshot.milliseconds)}};
}

Json list_remarks(std::span<const Snapshot> snapshots) {
  Json remarks = Json::array();
  for (const Snapshot& snapshot : snapshots) {
    for (const Remark& remark : snapshot.remarks) {
      remarks.push_back({{"pass", snapshot.name},
                         {"severity", to_string(remark.severity)},
                         {"line", position(remark.where.line)},
                         {"message", remark.message}});
    }
  }
  return remarks;
}

Json describe_allocation(const AllocationFacts& allocation) {
  return {{"name", allocation.name},
          {"memory", keyword_of(allocation.memory)},
          {"shuffled", allocation.scope == Scope::Warp},
          {"type", to_string(allocation.type)},
          {"offset", or_null(allocation.offset)},
          {"bytes", or_null(allocation.bytes)},
          {"live", Json::array({allocation.live.first, allocation.live.last})}};
}

Json describe_stage(const StageFacts& stage) {
  return {{"name", stage.name}, {"threads", triple(stage.threads)}, {"reads", stage.reads}, {"writes", stage.writes}};
}

Json describe_packing(const std::optional<PackingFacts>& packing) {
  if (!packing) return {};
  Json sizes = Json::object();
  for (const StrategyFacts& strategy : *packing->strategies) sizes[strategy.name] = or_null(strategy.bytes);
  return {{"strategy", packing->strategy},
          {"unpacked_bytes", or_null(packing->unpacked_bytes)},
          {"peak_live_bytes", or_null(packing->peak_live_bytes)},
          {"bytes_by_strategy", sizes}};
}

Json describe_access(const AccessFacts& access) {
  return {{"stage", access.stage},
          {"line", line_of(access.origin)},
          {"buffer", access.buffer},
          {"access", access.text},
          {"writes", access.is_write}};
}

Json describe_barrier(const BarrierFacts& barrier) {
  Json fences = Json::array();
  if (barrier.fences.fences_shared) fences.push_back("shared");
  if (barrier.fences.fences_global) fences.push_back("global");
  Json hazard;
  if (barrier.hazard) {
    hazard = {{"earlier", describe_access(barrier.hazard->earlier)}, {"later", describe_access(barrier.hazard->later)}};
  }
  return {{"after_stage", barrier.after_stage},
          {"on_back_edge", barrier.on_back_edge},
          {"fences", fences},
          {"reason", barrier.reason},
          {"hazard", hazard}};
}

Json describe_values(const std::map<std::string, Scalar>& sizes) {
  Json object = Json::object();
  for (const auto& [name, value] : sizes) object[name] = value.integer();
  return object;
}

Json describe_actor(const Actor& actor) {
  const bool on_host = actor.kernel.empty();
  return {{"line", line_of(actor.statement)},
          {"kernel", or_null(actor.kernel)},
          {"launch", on_host ? Json() : Json(actor.launch)},
          {"block", on_host ? Json() : Json(actor.block.at)},
          {"thread", actor.thread ? Json(actor.thread->at) : Json()},
          {"buffer", or_null(actor.buffer)},
          {"element", or_null(actor.element)}};
}

Json describe_counters(const Counters& counters) {
  Json fields = {{"bank_conflicts_estimated", counters.conflicts_estimated}};
  for (const auto& [name, field] : counter_fields) fields[name] = counters.*field;
  return fields;
}

Json describe_statement_run(const StatementRun& run, const StatementLines& lines, const Listing& listing) {
  const auto line = lines.find(run.statement.identity());
  Json object = {{"line", line_of(run.statement.origin())}, {"ir_line", nullptr}, {"text", nullptr}};
  if (line != lines.end()) {
    object["ir_line"] = line->second + 1;
    object["text"] = listing.line(line->second).substr(2 * static_cast<size_t>(listing.lines[line->second].depth));
  }
  object.update(describe_counters(run.counters));
  return object;
}

Json describe_advice(const Remark& remark) {
  return {{"severity", to_string(remark.severity)}, {"line", position(remark.where.line)}, {"message", remark.message}};
}

Json describe_kernel_run(const KernelRun& kernel, const StatementLines& lines, const Listing& listing) {
  const auto describe_statement = [&](const StatementRun& run) { return describe_statement_run(run, lines, listing); };
  return {{"name", kernel.name},
          {"launches", kernel.launches},
          {"threads", kernel.threads},
          {"bank_conflicts", or_null(kernel.bank_conflicts)},
          {"bank_conflicts_estimated", kernel.conflicts_estimated},
          {"global_sectors", or_null(kernel.global_sectors)},
          {"time_us", kernel.time ? rounded(kernel.time->median_us) : Json()},
          {"counters", kernel.global_sectors ? describe_counters(total_of(kernel.statements)) : Json()},
          {"statements", array_of(kernel.statements, describe_statement)}};
}

Json describe_gpu(const Gpu& gpu) {
  const Architecture* architecture = architecture_of(gpu);
  return {{"name", gpu.name},
          {"capability", gpu.capability},
          {"arch", architecture != nullptr ? Json(architecture->name) : Json()},
          {"multiprocessors", gpu.multiprocessors},
          {"memory_bytes", gpu.memory_bytes}};
}

}  // namespace

std::string finish(const Json& fields) {
  Json object = {{"format_version", json_format_version}};
  object.update(fields);
  // File names and quoted source need not be UTF-8.
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json describe_kernel(const KernelFacts& kernel) {
  return {{"name", kernel.name},
          {"line", line_of(kernel.origin)},
          {"grid", triple(kernel.grid)},
          {"block", triple(kernel.block)},
          {"shared_bytes", or_null(kernel.shared_bytes)},
          {"barriers", kernel.barriers.size()},
          {"allocations", array_of(kernel.allocations, describe_allocation)},
          {"stages", array_of(kernel.stages, describe_stage)},
          {"packing", describe_packing(kernel.packing)},
          {"pool_bytes", kernel.pool_packing ? or_null(kernel.pool_bytes) : Json(kernel.pool_bytes.value_or(0))},
          {"pool_packing", describe_packing(kernel.pool_packing)},
          {"barrier_details", array_of(kernel.barriers, describe_barrier)}};
}

Json describe_finding(const Finding& finding) {
  return {{"kind", to_string(finding.kind)},
          {"severity", to_string(finding.severity)},
          {"buffer", or_null(finding.buffer)},
          {"line", line_of(finding.origin)},
          {"message", finding.message},
          {"help", or_null(finding.help)},
          {"count", finding.count},
          {"pass", or_null(finding.pass)},
          {"actors", array_of(finding.actors, describe_actor)},
          {"sizes", describe_values(finding.sizes)}};
}

Json describe_diff(const Listing& before, const Listing& after, const Diff& diff) {
  const auto describe_row = [&](const DiffRow& row) -> Json {
    constexpr const char* kinds[] = {"same", "added", "removed", "changed"};
    return {{"kind", kinds[static_cast<int>(row.kind)]},
            {"before", row.before < 0 ? Json() : Json(before.line(row.before))},
            {"after", row.after < 0 ? Json() : Json(after.line(row.after))}};
  };
  return {{"lines_added", diff.added},
          {"lines_removed", diff.removed},
          {"lines_changed", diff.changed},
          {"rows", array_of(diff.rows, describe_row)}};
}

std::string error_json(const Error& error, const SourceFile& source) {
  return finish({{"error", describe_error(error, source)}});
}

std::string passes_json(const Trace& trace, const std::vector<Diff>& diffs) {
  Json passes = Json::array();
  for (size_t i = 0; i < trace.snapshots.size(); ++i) {
    Json pass = describe_pass(trace.snapshots[i]);
    pass["lines_added"] = diffs[i].added;
    pass["lines_removed"] = diffs[i].removed;
    pass["lines_changed"] = diffs[i].changed;
    passes.push_back(pass);
  }
  Json fields = {{"passes", passes}};
  if (trace.failure) {
    fields["failed_pass"] = trace.route[trace.snapshots.size() - 1].name;
    fields["error"] = describe_error(*trace.failure, trace.source);
  }
  return finish(fields);
}

std::string show_json(const std::string& pass, const std::string& text) {
  return finish({{"after", pass}, {"text", text}});
}

std::string diff_json(const Snapshot& before, const Snapshot& after, const Diff& diff,
                      std::span<const Snapshot> passes) {
  Json fields = {{"from", before.name}, {"pass", after.name}};
  fields.update(describe_diff(before.listing(), after.listing(), diff));
  fields["remarks"] = list_remarks(passes);
  return finish(fields);
}

std::string report_json(const Trace& trace, const Snapshot& snapshot, const std::optional<Profile>& profile) {
  const std::span<const Snapshot> so_far(trace.snapshots.data(), &snapshot + 1);
  return finish({{"arch", trace.architecture->name},
                 {"function", or_null(trace.function)},
                 {"functions", trace.functions},
                 {"passes", array_of(so_far, describe_pass)},
                 {"kernels", array_of(snapshot.facts->kernels, describe_kernel)},
                 {"remarks", list_remarks(so_far)},
                 {"profile", profile ? as_json(*profile) : Json()}});
}

std::string run_json(const Execution& execution, const Snapshot& snapshot,
                     const std::map<std::string, std::string>& written, const std::optional<Profile>& profile) {
  const StatementLines lines = statement_lines(snapshot);
  const auto describe_run = [&](const KernelRun& kernel) {
    return describe_kernel_run(kernel, lines, snapshot.listing());
  };
  const RunResult& result = execution.result;
  const auto describe_output = [&](const NamedArray& output) -> Json {
    const auto file = written.find(output.name);
    return {{"name", output.name},
            {"type", to_string(output.array.type)},
            {"extents", output.array.extents},
            {"file", file != written.end() ? Json(file->second) : Json()}};
  };
  return finish({{"ran_on", to_string(execution.ran_on)},
                 {"device", execution.device},
                 {"after", execution.snapshot},
                 {"copies", result.copies},
                 {"copied_bytes", result.copied_bytes},
                 {"kernels", array_of(result.kernels, describe_run)},
                 {"cpu_ms", execution.cpu_milliseconds ? rounded(*execution.cpu_milliseconds) : Json()},
                 {"workers", execution.timeline.workers},
                 {"threads", execution.timeline.lanes},
                 {"differing_runs", execution.differing_runs},
                 {"outputs", array_of(result.outputs, describe_output)},
                 {"findings", array_of(result.findings, describe_finding)},
                 {"remarks", array_of(execution.advice, describe_advice)},
                 {"notes", execution.notes},
                 {"profile", profile ? as_json(*profile) : Json()}});
}

std::string compare_json(const std::array<Profile, 2>& profiles, const std::array<std::string, 2>& labels,
                         const Diff& diff, const std::string& outputs) {
  const auto describe_row = [](const FigureRow& row) -> Json {
    return {{"section", row.section},
            {"figure", row.label},
            {"a", row.values[0]},
            {"b", row.values[1]},
            {"change", or_null(row.change)}};
  };
  const std::optional<Timing> first = profiles[0].kernel_time();
  const std::optional<Timing> second = profiles[1].kernel_time();
  const Json faster = !first || !second ? Json()
                                        : Json(is_noise(*first, *second)              ? "noise"
                                               : first->median_us < second->median_us ? "a"
                                                                                      : "b");
  return finish({{"labels", labels},
                 {"faster", faster},
                 {"outputs", outputs},
                 {"a", as_json(profiles[0])},
                 {"b", as_json(profiles[1])},
                 {"rows", array_of(compare_profiles(profiles[0], profiles[1]), describe_row)},
                 {"lines_added", diff.added},
                 {"lines_removed", diff.removed},
                 {"lines_changed", diff.changed}});
}

std::string tune_json(const Sweep& sweep, bool applied) {
  const auto describe_point = [&](size_t index) -> Json {
    const SweepPoint& point = sweep.points[index];
    Json values = Json::object();
    for (size_t i = 0; i < sweep.knobs.size(); ++i) values[sweep.knobs[i].name] = point.values[i];
    const bool is_legal = point.is_legal();
    return {
        {"values", values},
        {"why_illegal", or_null(point.why_not)},
        {"time_us", is_legal && sweep.is_measured ? Json(point.cost) : Json()},
        {"estimate", is_legal && !sweep.is_measured ? Json(point.cost / std::max(sweep.best()->cost, 1.0)) : Json()},
        {"against_best", or_null(sweep.against_best(point))},
        {"profile", is_legal ? as_json(point.profile) : Json()}};
  };
  return finish({{"ranked_by", sweep.is_measured ? "time" : "estimate"},
                 {"device", or_null(sweep.device)},
                 {"applied", applied},
                 {"points", array_of(sweep.ranking(), describe_point)}});
}

std::string check_json(const CheckResult& result) {
  const auto describe_snapshot = [](const SnapshotCheck& snapshot) -> Json {
    return {{"name", snapshot.name}, {"verdict", to_string(snapshot.verdict)}, {"reason", or_null(snapshot.reason)}};
  };
  const auto describe_trial = [](const SizeTrial& trial) -> Json {
    return {{"values", describe_values(trial.sizes)},
            {"verdict", to_string(trial.verdict)},
            {"reason", or_null(trial.reason)}};
  };
  return finish({{"verdict", to_string(result.verdict)},
                 {"first_bad_pass", or_null(result.first_bad_pass)},
                 {"reason", or_null(result.reason)},
                 {"findings", array_of(result.findings, describe_finding)},
                 {"passes", array_of(result.snapshots, describe_snapshot)},
                 {"other_sizes", array_of(result.trials, describe_trial)}});
}

std::string emit_json(const std::string& format, const Trace& trace, const std::string& path, const std::string& code) {
  return finish({{"as", format},
                 {"arch", trace.architecture->name},
                 {"file", or_null(path)},
                 {"bytes", code.size()},
                 {"text", path.empty() ? Json(code) : Json()}});
}

std::string devices_json(const GpuSurvey& survey, const Toolkit& toolkit) {
  return finish({{"gpus", array_of(survey.gpus, describe_gpu)},
                 {"driver", or_null(survey.driver_version)},
                 {"why_no_gpu", or_null(survey.why_not)},
                 {"default_arch", default_architecture(survey).name},
                 {"toolkit",
                  {{"libdevice", or_null(toolkit.libdevice)},
                   {"ptxas", or_null(toolkit.ptxas)},
                   {"nvdisasm", or_null(toolkit.nvdisasm)},
                   {"nvcc", or_null(toolkit.nvcc)},
                   {"ncu", or_null(toolkit.ncu)}}}});
}

}  // namespace stepwell::cli
