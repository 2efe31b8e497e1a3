#include <algorithm>
#include <csignal>

#include "api/added_passes.h"
#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/lowering.h"
#include "core/run/figures.h"
#include "core/run/write_back.h"
#include "core/support/table.h"
#include "core/support/text.h"

namespace stepwell::cli {
namespace {

volatile std::sig_atomic_t is_interrupted = 0;

std::vector<Knob> choose_knobs(const Trace& trace, const Options& options) {
  std::vector<Knob> knobs = knobs_of(trace);
  std::erase_if(knobs, [&](const Knob& knob) {
    return options.values.contains(knob.name) || options.pass_options.contains(knob.name) ||
           options.sweeps.contains(knob.name);
  });
  for (const auto& [name, list] : options.sweeps) {
    Knob& knob = knobs.emplace_back(Knob{name});
    for (const std::string_view choice : split_at(list, ",")) knob.choices.emplace_back(choice);
    if (std::ranges::count(knob.choices, "") > 0)
      throw refusal({}, "--sweep {} has an empty value in '{}'", name, list);
  }
  return knobs;
}

/// Keeps the file's own line ends and byte-order mark, and any edit that was made during the sweep.
void rewrite_source(const SourceFile& swept, const std::string& text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string bytes = read_file(swept.path);
  if (SourceFile::from_text(swept.path, bytes).text != swept.text)
    throw refusal({}, "the file has changed during the sweep, so nothing was written");
  std::string written(bytes.starts_with(byte_order_mark) ? byte_order_mark : "");
  const char* line_end = bytes.find("\r\n") != std::string::npos ? "\r\n" : "\n";
  write_file(swept.path, written.append(with_line_ends(text, line_end)));
}

std::string table_text(const Sweep& sweep, const Console& console) {
  Table table(std::string(sweep.knobs.size() + 8, '>'));
  std::vector<std::string> headings;
  headings.reserve(sweep.knobs.size());
  for (const Knob& knob : sweep.knobs) headings.push_back(knob.name);
  headings.insert(headings.end(), {sweep.is_measured ? "time" : "", sweep.is_measured ? "" : "estimate", "threads",
                                   "shared", "registers", "occupancy", "conflicts", "sectors"});
  table.add_row(headings);
  const auto count = [](const Size& number) { return number ? with_commas(*number) : "-"; };
  std::string illegal;
  for (const size_t index : sweep.ranking()) {
    const SweepPoint& point = sweep.points[index];
    if (!point.is_legal()) {
      illegal += fmt::format("  {}: {}\n", sweep.describe(point), point.why_not);
      continue;
    }
    const PointSummary sum(point.profile);
    const std::optional<Timing> time = point.profile.kernel_time();
    std::vector<std::string> row = point.values;
    row.insert(row.end(), {time                ? to_string(*time)
                           : sweep.is_measured ? fmt::format("{:.1f} µs", point.cost)
                                               : "",
                           sweep.against_best(point), count(sum.threads), count(sum.shared_bytes),
                           count(sum.registers) + (sum.spill_bytes > 0 ? " + spills" : ""),
                           sum.occupancy ? fmt::format("{:.0f}%", 100 * *sum.occupancy) : "-",
                           count(sum.bank_conflicts), count(sum.global_sectors)});
    table.add_row(std::move(row));
  }
  const std::string heading = sweep.is_measured
                                  ? fmt::format("Measured on {}; conflicts and sectors are simulated", sweep.device)
                                  : "Estimate: ranked by the simulator's counters and by occupancy, not by times";
  std::string text = sweep.best() != nullptr ? console.styled(style::heading, heading) + "\n" + table.text("  ") : "";
  return illegal.empty() ? text : text + console.styled(style::heading, "Illegal") + "\n" + illegal;
}

/// What was pinned is part of what was measured, so it goes in too.
std::string with_winner(const Trace& trace, const Sweep& sweep, const Options& options, Console& console) {
  std::vector<Knob> knobs = sweep.knobs;
  std::vector<std::string> values = sweep.best()->values;
  for (const auto* pinned : {&options.values, &options.pass_options}) {
    for (const auto& [name, value] : *pinned) {
      if (!can_write_back(trace, {name}) || name == "schedule.load" || std::ranges::count(knobs, name, &Knob::name) > 0)
        continue;
      knobs.push_back({name});
      values.push_back(value);
    }
  }
  for (const std::string& pass : options.skip) console.note("the file cannot keep --skip " + pass);
  return with_values(trace, knobs, values, compiler_with_plugins(options.plugins));
}

}  // namespace

int tune_program(const Options& options, Console& console) {
  SweepRequest request{.compile = compiler_with_plugins(options.plugins)};
  const Trace trace = lower(options, console, request.options);
  request.source = trace.source;
  request.knobs = choose_knobs(trace, options);
  request.execution = execute_options(trace, options, console);
  request.load_inputs = [&](const Program& program, const std::map<std::string, std::string>& values) {
    InputRequest inputs = input_request(options);
    for (const auto& [name, value] : values) inputs.values[name] = value;
    return load_inputs(program, inputs);
  };
  const auto unwritable =
      std::ranges::find_if_not(request.knobs, [&](const Knob& knob) { return can_write_back(trace, knob); });
  const bool can_apply = unwritable == request.knobs.end();
  if (options.applies && !can_apply)
    throw refusal({}, "{} is not a const of a pipeline, so --apply cannot write it", unwritable->name);
  if (!options.csv_path.empty()) check_destination(options.csv_path, options);

  // The first Ctrl+C keeps what has been tried, and a second ends the process.
  Sweep sweep;
  std::signal(SIGINT, [](int) {
    is_interrupted = 1;
    std::signal(SIGINT, SIG_DFL);
  });
  request.on_point = [&](const Sweep& so_far) {
    if (is_interrupted != 0) throw Error(ErrorKind::Cancelled, {}, "interrupted");
    sweep = so_far;
    console.show_progress({fmt::format("point {} of {}", so_far.points.size(), so_far.total),
                           static_cast<double>(so_far.points.size()) / static_cast<double>(so_far.total)});
  };
  std::optional<Error> failure;
  try {
    run_sweep(request);
  } catch (const Error& error) {
    if (sweep.points.empty()) throw;
    failure = error;
    console.diagnose({Severity::Warning,
                      {},
                      fmt::format("the sweep stopped after {} of {} points: {}", sweep.points.size(), sweep.total,
                                  error.diagnostic.message)});
  }

  if (!sweep.caveat().empty()) console.note(sweep.caveat());
  if (!options.csv_path.empty()) write_file(options.csv_path, sweep.as_csv());
  const SweepPoint* best = sweep.best();
  const bool applies = options.applies && best != nullptr && !failure;
  if (!options.json) console.print(table_text(sweep, console));
  if (applies) rewrite_source(trace.source, with_winner(trace, sweep, options, console));
  if (options.json) console.print(tune_json(sweep, applies));
  if (best != nullptr && !options.json)
    console.print(fmt::format("\n{} {}{}\n", applies ? "Wrote" : "The best is", sweep.describe(*best),
                              applies     ? " into " + options.file + "."
                              : can_apply ? "; --apply writes that into the file."
                                          : "."));
  if (best == nullptr) console.diagnose({Severity::Error, {}, "no point is legal"});
  return failure ? static_cast<int>(failure->kind) : best == nullptr ? static_cast<int>(ErrorKind::Refused) : 0;
}

}  // namespace stepwell::cli
