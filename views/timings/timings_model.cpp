#include "views/timings/timings_model.h"

#include <algorithm>
#include <cmath>

#include "core/support/text.h"
#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

using Kind = RunEvent::Kind;

std::string shape_of(const RunEvent& launch) {
  const auto sizes = [](const std::array<int64_t, 3>& shape) { return Size3{shape[0], shape[1], shape[2]}; };
  return launch.block[0] == 0 ? "" : format_launch(sizes(launch.grid), sizes(launch.block));
}

template <class Rows>
auto find_row(Rows& rows, Kind kind, const std::string& name) {
  return std::ranges::find_if(rows, [&](const TimingRow& row) { return row.kind == kind && row.name == name; });
}

std::vector<TimingRow> rows_of(const Execution& execution) {
  const bool timed = execution.ran_on == Target::Cuda;
  std::vector<TimingRow> rows;
  for (const RunEvent& event : execution.result.events) {
    auto row = find_row(rows, event.kind, event.name);
    if (row == rows.end()) {
      row =
          rows.insert(row, {.kind = event.kind, .name = event.name, .origin = event.origin, .shape = shape_of(event)});
    }
    if (row->shape != shape_of(event)) row->shape.clear();
    if (event.kind == Kind::Launch) continue;
    ++row->count;
    row->bytes += event.bytes;
    if (timed) add_time(row->costs.time, event.time);
  }
  for (const KernelRun& kernel : execution.result.kernels) {
    auto row = find_row(rows, Kind::Launch, kernel.name);
    if (row == rows.end()) row = rows.insert(row, {.name = kernel.name});
    row->origin = kernel.origin;
    row->count = kernel.launches;
    row->threads = kernel.threads;
    row->batch = kernel.batch;
    row->conflicts_estimated = kernel.conflicts_estimated;
    row->costs = {timed ? kernel.time : std::nullopt, kernel.bank_conflicts, kernel.global_sectors};
  }
  return rows;
}

double sum_of_medians(const std::vector<TimingRow>& rows, bool of_kernels) {
  double sum = 0;
  for (const TimingRow& row : rows) {
    if (row.costs.time && (row.kind == Kind::Launch) == of_kernels) sum += row.costs.time->median_us;
  }
  return sum;
}

}  // namespace

std::string format_change(double now, double before) {
  if (now == before) return "same";
  if (before <= 0) return "was 0";
  if (now >= 2 * before) return three_digits(now / before) + "×";
  const double percent = 100 * std::fabs(now - before) / before;
  if (percent < 0.05) return "≈ same";
  return fmt::format("{}{:.{}f}%", now > before ? "+" : "−", percent, percent < 1 || (percent > 99 && now > 0) ? 1 : 0);
}

std::optional<double> TimingRow::gigabytes_per_second() const {
  if (kind == Kind::Launch || !costs.time || costs.time->median_us <= 0) return std::nullopt;
  return bytes / costs.time->median_us / 1e3;
}

std::string TimingRow::describe() const {
  std::vector<std::string> lines;
  if (kind == Kind::Launch) {
    lines = {"Kernel " + name, fmt::format("{} in {} launch{}", grouped_count(threads, "thread"), with_commas(count),
                                           count == 1 ? "" : "es")};
    if (!shape.empty()) lines.push_back(shape);
  } else {
    lines = {fmt::format("Copy of {} to the {}", name, kind == Kind::CopyToDevice ? "device" : "host"),
             fmt::format("{} in {}", grouped_count(bytes, "byte"), grouped_count(count, "transfer"))};
  }
  if (const std::optional<Timing>& time = costs.time) {
    lines.push_back(time->samples < 2
                        ? format_time(time->median_us) + ", measured once"
                        : fmt::format("Median {} of {} samples, from {} to {}", format_time(time->median_us),
                                      time->samples, format_time(time->min_us), format_time(time->max_us)));
  }
  if (costs.time && costs.time->samples > 1)
    lines.push_back("The middle half of them spans " + format_time(costs.time->spread_us));
  if (costs.time && batch > 1) lines.push_back(fmt::format("Each is the mean of {} launches in a row", batch));
  if (baseline.time) lines.push_back("Baseline: " + format_time(baseline.time->median_us));
  const auto add_count = [&](const Size& now, const Size& before, const char* noun) {
    if (now)
      lines.push_back(grouped_count(*now, noun) +
                      (before ? ", against " + with_commas(*before) + " in the baseline" : ""));
  };
  add_count(costs.bank_conflicts, baseline.bank_conflicts, "bank conflict");
  add_count(costs.global_sectors, baseline.global_sectors, "global sector");
  if (conflicts_estimated) lines.emplace_back("Conflicts are an estimate: NVIDIA gives no rule for 8-byte accesses");
  return join(lines, "\n");
}

TimingSheet::TimingSheet(const RunRecord& run, const RunRecord* baseline)
    : timed(run.execution.ran_on == Target::Cuda), rows(rows_of(run.execution)) {
  const Execution& execution = run.execution;
  const std::vector<TimingRow> baseline_rows =
      baseline && baseline->number != run.number && baseline->execution.ran_on == execution.ran_on
          ? rows_of(baseline->execution)
          : std::vector<TimingRow>{};
  double elapsed = 0;
  for (TimingRow& row : rows) {
    if (const auto before = find_row(baseline_rows, row.kind, row.name); before != baseline_rows.end()) {
      row.baseline = before->costs;
      compared = true;
    }
    row.start_us = elapsed;
    const Timing time = row.costs.time.value_or(Timing{});
    end_us = std::max(end_us, elapsed + std::max(time.max_us, row.baseline.time.value_or(Timing{}).median_us));
    elapsed += time.median_us;
  }

  const std::string for_times =
      "For times, run on an NVIDIA GPU: this machine's, or another's through a launcher such as ssh.";
  if (timed) {
    title = "Measured on " + execution.device;
    subtitle = fmt::format("kernels {} · copies {}", format_time(sum_of_medians(rows, true)),
                           format_time(sum_of_medians(rows, false)));
    subtitle += execution.flushed_l2 ? " · L2 flushed" : " · L2 warm";
    footnote = execution.checked.empty() ? "Medians are laid end to end." : "Results: " + execution.checked + ".";
    if (std::ranges::none_of(rows, [](const TimingRow& row) { return row.costs.time.has_value(); })) {
      title = "Ran on " + execution.device;
      subtitle = "not timed";
      footnote = join(execution.notes, "; ");
    }
    if (execution.result.computed_on_host) footnote += " Stages on the host are not timed.";
  } else if (execution.ran_on == Target::Sim) {
    title = "Simulated";
    subtitle = "these are counts, not times";
    footnote = for_times;
  } else {
    title = "Ran on " + execution.device;
    if (execution.cpu_milliseconds)
      subtitle = fmt::format("{} on {}; not a GPU time", format_time(*execution.cpu_milliseconds * 1e3),
                             execution.timeline.crew());
    footnote = execution.timeline.lanes == 0 ? "For counts, run on the simulator. " + for_times
               : execution.timeline.is_cut_short()
                   ? fmt::format("Only the first {} spans are kept.", with_commas(Timeline::most_spans))
                   : "";
  }
  if (run.trace && !run.trace->snapshots.empty() && execution.ran_on != Target::Cpu && !execution.snapshot.empty() &&
      execution.snapshot != run.trace->snapshots.back().name) {
    subtitle += " · the program after " + execution.snapshot;
  }
  if (baseline && baseline->number != run.number) {
    subtitle += compared ? fmt::format(" · against run {}", baseline->number)
                         : fmt::format(" · nothing to compare with run {}", baseline->number);
    if (compared && baseline->execution.device != execution.device) subtitle += " on " + baseline->execution.device;
  }
  if (execution.result.dropped_events > 0) {
    footnote =
        fmt::format("Copies after the first {} events are left out. {}", with_commas(RunResult::most_events), footnote);
  }
}

HistoryEntry::HistoryEntry(const RunRecord& run) : number(run.number) {
  const Execution& execution = run.execution;
  label = run.settings.empty() ? "as written" : run.settings;
  if (execution.ran_on == Target::Cuda) {
    kernel_us = sum_of_medians(rows_of(execution), true);
    figure = *kernel_us > 0 ? format_time(*kernel_us) : "not timed";
  } else {
    figure = execution.ran_on == Target::Sim ? "simulated" : "CPU";
    if (execution.cpu_milliseconds) figure += " " + format_time(*execution.cpu_milliseconds * 1e3);
  }
  std::vector<std::string> lines = {fmt::format("Run {} on {}", number, execution.device)};
  if (run.time.isValid()) lines.push_back(run.time.toString("yyyy-MM-dd hh:mm").toStdString());
  if (!run.settings.empty()) lines.push_back(run.settings);
  if (kernel_us) lines.push_back("Its kernels took " + figure);
  lines.insert(lines.end(), execution.notes.begin(), execution.notes.end());
  description = join(lines, "\n");
}

}  // namespace stepwell
