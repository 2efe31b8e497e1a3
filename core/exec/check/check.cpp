#include "core/exec/check.h"

#include <algorithm>

#include "core/exec/check/awkward_sizes.h"
#include "core/exec/check/one_size.h"

namespace stepwell {
namespace {

using exec::Sizes;
using exec::SizesFrom;

CheckResult try_sizes(const Trace& trace, const Inputs& inputs, const Sizes& sizes, const RunOptions& options,
                      Meter& meter) {
  try {
    const Inputs resized = with_sizes(trace.snapshots.front().program, inputs, sizes, options.budget.memory_bytes);
    return exec::check_one_size(trace, resized, SizesFrom::Check, options, meter);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
    return {.verdict = Verdict::Unknown, .reason = error.diagnostic.message};
  }
}

/// Adds what is new among `more`. What the user's own sizes show is easier to reproduce, so that stays.
void add_findings(std::vector<Finding>& findings, const std::vector<Finding>& more, const Sizes& sizes) {
  for (const Finding& finding : more) {
    const auto known =
        std::ranges::find_if(findings, [&](const Finding& other) { return exec::repeats(finding, other); });
    if (known == findings.end()) findings.emplace_back(finding).sizes = sizes;
  }
}

void merge(CheckResult& result, const CheckResult& trial, const Sizes& sizes) {
  result.trials.push_back({sizes, trial.verdict, trial.reason});
  add_findings(result.findings, trial.findings, sizes);
  for (size_t i = 0; i < result.snapshots.size(); ++i) {
    SnapshotCheck& row = result.snapshots[i];
    const SnapshotCheck other = i < trial.snapshots.size() ? trial.snapshots[i] : SnapshotCheck{.reason = trial.reason};
    if (row.verdict == Verdict::NotRunnable) continue;
    add_findings(row.findings, other.findings, sizes);
    const bool is_worse = other.verdict == Verdict::Fault
                              ? row.verdict != Verdict::Fault
                              : other.verdict == Verdict::Unknown && row.verdict == Verdict::Ok;
    if (!is_worse) continue;
    row.verdict = other.verdict;
    row.reason = "with " + describe_sizes(sizes) + (other.reason.empty() ? "" : ", " + other.reason);
  }
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::Ok: return "ok";
    case Verdict::Fault: return "fault";
    case Verdict::Unknown: return "unknown";
    case Verdict::NotRunnable: break;
  }
  return "not runnable";
}

bool CheckResult::excused_bad_access() const {
  return std::ranges::any_of(
      findings, [](const Finding& finding) { return !finding.is_fault() && finding.kind != FindingKind::Race; });
}

CheckResult check(const Trace& trace, const Inputs& inputs, const RunOptions& options) {
  if (trace.snapshots.empty() && trace.failure) throw Error(*trace.failure);
  Meter meter(options);
  // The small sizes go first: they may show a fault even if the user's own spend the budget.
  const std::vector<Sizes> all_sizes = exec::awkward_sizes(trace, inputs);
  std::vector<CheckResult> trials;
  trials.reserve(all_sizes.size());
  for (const Sizes& sizes : all_sizes) {
    meter.report(describe_sizes(sizes), 0);
    trials.push_back(try_sizes(trace, inputs, sizes, options, meter));
  }
  CheckResult result = exec::check_one_size(trace, inputs, SizesFrom::User, options, meter);
  for (size_t i = 0; i < trials.size(); ++i) merge(result, trials[i], all_sizes[i]);
  exec::conclude(result, trace);
  return result;
}

}  // namespace stepwell
