#include "views/passes/pass_list_model.h"

#include "core/trace/diff.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

using State = PassRow::State;

PassRow row_of(const Session& session, size_t index, const LineCountsByPass& counts) {
  const Trace& trace = *session.trace();
  const Pass* pass = index == 0 ? nullptr : &trace.route[index - 1];
  PassRow row{.name = pass ? pass->name : "source", .pass = pass};
  if (index >= trace.snapshots.size()) {
    row.state = index == trace.snapshots.size() ? State::Failed : State::NotReached;
    return row;
  }
  const Snapshot& snapshot = trace.snapshots[index];
  row.milliseconds = snapshot.milliseconds;
  if (const auto found = counts.find(row.name); found != counts.end() && snapshot.changed) row.lines = found->second;
  const bool changed = pass == nullptr || (snapshot.changed && row.lines != LineCounts{});
  row.state = snapshot.skipped ? State::Skipped : changed ? State::Changed : State::Unchanged;
  if (const CheckRecord* check = session.runs().current_check()) row.verdict = check->result.snapshots[index].verdict;
  return row;
}

bool matches(const PassRow& row, const std::string& text) {
  return to_qt(row.name + " " + (row.pass ? row.pass->summary : "")).contains(to_qt(text), Qt::CaseInsensitive);
}

}  // namespace

LineCountsByPass count_changed_lines(const Trace& trace, const Cancellation& cancellation) {
  LineCountsByPass counts;
  for (size_t index = 1; index < trace.snapshots.size(); ++index) {
    cancellation.check();
    const Snapshot& snapshot = trace.snapshots[index];
    if (!snapshot.changed) continue;
    const Diff change = diff_of_lines(trace.snapshots[index - 1].listing(), snapshot.listing());
    counts[snapshot.name] = {change.added + change.changed, change.removed + change.changed};
  }
  return counts;
}

std::vector<PassRow> pass_rows(const Session& session, const LineCountsByPass& counts, const PassFilter& filter) {
  std::vector<PassRow> rows;
  if (!session.trace()) return rows;
  std::string phase;
  for (size_t index = 0; index <= session.trace()->route.size(); ++index) {
    PassRow row = row_of(session, index, counts);
    const bool current = std::cmp_equal(index, session.pass_index());
    if (!matches(row, filter.text) || (filter.hide_unchanged && row.state == State::Unchanged && !current)) continue;
    const std::string own_phase = row.pass ? row.pass->phase : "Input";
    if (std::exchange(phase, own_phase) != own_phase) rows.push_back({.name = phase});
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace stepwell
