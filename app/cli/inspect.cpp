// The commands that read a trace and run nothing: passes, show, diff and report.

#include <algorithm>
#include <utility>

#include "app/cli/commands.h"
#include "app/cli/diff_text.h"
#include "app/cli/figures_text.h"
#include "app/cli/json.h"
#include "app/cli/lowering.h"
#include "core/support/table.h"
#include "core/support/text.h"
#include "core/trace/report.h"

namespace stepwell::cli {
namespace {

std::string describe_change(const Snapshot& snapshot, const Diff& change) {
  if (snapshot.pass == nullptr) return count_of(std::ssize(snapshot.listing().lines), "line");
  if (snapshot.skipped) return "skipped";
  if (change.empty()) return "no change";
  return describe_counts(change.added, change.removed, change.changed);
}

std::string passes_text(const Trace& trace, const std::vector<Diff>& diffs, bool only_changed, const Console& console) {
  Table table("<<><");
  table.add_row({"  pass", "lines", "ms"});
  const auto add_snapshot = [&](size_t i, const std::string& summary) {
    const Snapshot& snapshot = trace.snapshots[i];
    if (only_changed && i > 0 && diffs[i].empty()) return;

    const std::string time = fmt::format("{:.2f}", snapshot.milliseconds);
    table.add_row({"  " + snapshot.name, describe_change(snapshot, diffs[i]), time, summary});
  };
  add_snapshot(0, "The program as written");
  for (size_t i = 0; i < trace.route.size(); ++i) {
    const Pass& pass = trace.route[i];
    if (i == 0 || pass.phase != trace.route[i - 1].phase) table.add_line(console.styled(style::heading, pass.phase));
    if (i + 1 < trace.snapshots.size()) {
      add_snapshot(i + 1, pass.summary);
    } else {
      table.add_row({"  " + pass.name, i + 1 == trace.snapshots.size() ? "FAILED" : "not run", "", pass.summary});
    }
  }
  return table.text() + console.styled(style::faint, "\nLines are + added, - removed and ~ changed.") + "\n";
}

}  // namespace

int list_passes(const Options& options, Console& console) {
  const Trace trace = lower(options, console);
  std::vector<Diff> diffs(trace.snapshots.size());
  for (size_t i = 1; i < diffs.size(); ++i) {
    if (trace.snapshots[i].changed) diffs[i] = diff(trace.snapshots[i - 1].listing(), trace.snapshots[i].listing());
  }
  console.print(options.json ? passes_json(trace, diffs) : passes_text(trace, diffs, options.only_changed, console));
  print_warnings(trace.snapshots, console);
  if (!trace.failure) return 0;
  console.diagnose(trace.failure->diagnostic);
  return static_cast<int>(trace.failure->kind);
}

int show_snapshot(const Options& options, Console& console) {
  const Trace trace = lower(options, console);
  const Snapshot& snapshot = choose_snapshot(trace, options.pass, console);
  console.print(options.json ? show_json(snapshot.name, snapshot.listing().text) : snapshot.listing().text);
  return 0;
}

int show_diff(const Options& options, Console& console) {
  const Trace trace = lower(options, console);
  const Snapshot& after = choose_snapshot(trace, options.pass, console);
  const Snapshot& previous = after.pass != nullptr ? *(&after - 1) : after;
  const Snapshot& before = options.from_pass.empty() ? previous : trace.after(options.from_pass);
  const std::span<const Snapshot> passes(std::min(&before, &after) + 1, std::max(&before, &after) + 1);
  const Diff change = diff(before.listing(), after.listing());
  if (options.json) {
    console.print(diff_json(before, after, change, passes));
    return 0;
  }

  std::string title = fmt::format("From {} to {}", before.name, after.name);
  if (&before == &previous) title = after.pass != nullptr ? after.name + ": " + after.pass->summary : after.name;
  std::string text = console.styled(style::heading, title) + "\n";
  if (change.empty()) {
    text += after.skipped && &before == &previous ? "It was skipped.\n" : "No change.\n";
  } else {
    text += fmt::format("{} added, {} removed, {} changed\n\n", count_of(change.added, "line"), change.removed,
                        change.changed);
    text += diff_text(before.listing(), after.listing(), change, options.context, console);
  }
  // What reading the file assumed belongs to no pass.
  const std::string reasons = describe_remarks(after.pass == nullptr && passes.empty() ? std::span(&after, 1) : passes);
  if (!reasons.empty()) text += "\n" + console.styled(style::heading, "Why") + "\n" + reasons;
  console.print(text);
  return 0;
}

int show_report(const Options& options, Console& console) {
  const Trace trace = lower(options, console);
  const Snapshot& snapshot = choose_snapshot(trace, options.pass, console);
  std::optional<Profile> profile;
  if (options.occupancy) profile = profile_statically(trace);
  for (const std::string& note : profile ? profile->notes : std::vector<std::string>()) console.note(note);
  console.print(options.json ? report_json(trace, snapshot, profile)
                             : report(trace, snapshot) + (profile ? "\n" + profile_text(*profile, console) : ""));
  return 0;
}

}  // namespace stepwell::cli
