// report and check, for a log.

#include <algorithm>

#include "api/added_passes.h"
#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/log_commands.h"
#include "app/cli/lowering.h"
#include "core/support/table.h"
#include "core/support/text.h"

namespace stepwell::cli {
namespace {

/// `report` is to be quick; `check` takes the whole budget.
constexpr double report_seconds = 9;

bool is_halides(const History& history) {
  return std::ranges::any_of(history.dumps(),
                             [&](int dump) { return history.log().dumps[dump].format == LogFormat::Halide; });
}

/// Of the chosen pipeline, or of each that has kernels. Refuses only if there is none.
std::vector<HalideReview> review_pipelines(const History& history, const ReviewOptions& options, Console& console) {
  const int count = static_cast<int>(history.log().functions.size());
  if (history.function() >= 0 || count < 2) return {HalideReview(history, options)};
  std::vector<HalideReview> reviews;
  std::optional<Error> first;
  for (int function = 0; function < count; ++function) {
    try {
      if (is_halides(history.of_function(function))) reviews.emplace_back(history.of_function(function), options);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Refused) throw;
      console.note(fmt::format("{} is left out: {}", history.log().functions[function].name, error.what()));
      first = first.value_or(error);
    }
  }
  if (reviews.empty()) throw Error(first.value());
  return reviews;
}

void print_remarks(const HalideReview& review, Console& console) {
  console.set_source(review.unfused);
  for (const Remark& remark : review.remarks) console.diagnose({remark.severity, remark.where, remark.message});
}

std::string review_text(const HalideReview& review, const CheckResult& check, const Console& console) {
  std::string text = console.styled(style::heading, fmt::format("Pipeline {}, lifted from the dump after {}",
                                                                review.pipeline, review.unfused_name)) +
                     "\n";
  Table table("<<<");
  for (const KernelReview& kernel : review.kernels) {
    table.add_row({"kernel " + kernel.name, "Halide", "Stepwell"});
    for (const std::array<std::string, 3>& row : kernel.rows()) table.add_row({"  " + row[0], row[1], row[2]});
    if (!kernel.halide) table.add_line("  Halide's is not known: " + kernel.why_not_halide);
    if (!kernel.stepwell && kernel.why_not_stepwell != kernel.why_not_halide)
      table.add_line("  Stepwell has none: " + kernel.why_not_stepwell);
  }
  return text + table.text("  ") + "  " +
         console.styled(check.verdict == Verdict::Fault ? style::bad : style::faint, review.summary_of(check)) + "\n";
}

std::string overview_text(const History& history, const std::vector<DumpChange>& changes) {
  const Log& log = history.log();
  const auto unchanged = std::ranges::count(changes, History::Change::No, &DumpChange::change);
  std::vector<std::string> names;
  names.reserve(log.functions.size());
  for (const LogFunction& function : log.functions) names.push_back(function.name);
  std::string text = fmt::format("A log of {}, with {}; {} of them change nothing.\n", log.compilers(),
                                 count_of(std::ssize(changes), "dump"), unchanged);
  if (!names.empty()) text += "It has " + list_of(names) + ".\n";
  std::vector<const DumpChange*> largest;
  for (const DumpChange& own : changes) {
    if (own.lines && *own.lines != std::array{0, 0, 0}) largest.push_back(&own);
  }
  std::ranges::sort(largest, {}, [](const DumpChange* own) {
    return std::pair(-(*own->lines)[0] - (*own->lines)[1] - (*own->lines)[2], own->dump);
  });
  Table table("<<");
  for (const DumpChange* own : std::span(largest).first(std::min<size_t>(largest.size(), 5)))
    table.add_row({log.name_of(own->dump), describe_counts((*own->lines)[0], (*own->lines)[1], (*own->lines)[2])});
  return largest.empty() ? text : text + "The largest changes:\n" + table.text("  ");
}

}  // namespace

ReviewOptions review_options(const Options& options, Console& console) {
  return {.compile = compiler_with_plugins(options.plugins),
          .compiling = compile_options(options),
          .run = {.budget = options.budget,
                  .progress = [&console](const Progress& progress) { console.show_progress(progress); }},
          .seed = options.seed,
          .input_files = options.inputs};
}

int report_log(const History& history, const Options& options, Console& console) {
  const std::vector<DumpChange> changes = changes_in(history, is_small(history.log()));
  ReviewOptions reviewing = review_options(options, console);
  reviewing.run.budget.seconds = report_seconds;
  std::vector<HalideReview> reviews;
  try {
    if (is_halides(history)) reviews = review_pipelines(history, reviewing, console);
  } catch (const Error& error) {
    // The dumps can still be described, unless it is the user's values that are refused.
    if (error.kind != ErrorKind::Refused || !options.values.empty() || !options.inputs.empty()) throw;
    console.note(std::string("no kernel was lifted: ") + error.what());
  }
  std::vector<CheckResult> checks;
  std::string text = overview_text(history, changes);
  for (const HalideReview& review : reviews) {
    print_remarks(review, console);
    try {
      checks.push_back(review.check(reviewing).result);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Refused) throw;
      checks.push_back({.reason = error.what()});
    }
    text += "\n" + review_text(review, checks.back(), console);
  }
  console.print(options.json ? log_report_json(history, changes, reviews, checks) : text);
  return 0;
}

int check_log(const History& history, const Options& options, Console& console) {
  const ReviewOptions reviewing = review_options(options, console);
  std::optional<LogCheck> all;
  if (!is_halides(history)) {
    all = check_mlir_dumps(history, reviewing);
  } else {
    const std::vector<HalideReview> reviews = review_pipelines(history, reviewing, console);
    for (const HalideReview& review : reviews) {
      print_remarks(review, console);
      LogCheck own = review.check(reviewing);
      for (SnapshotCheck& dump : own.result.snapshots) dump.name += reviews.size() > 1 ? " of " + review.pipeline : "";
      if (all) {
        own.result.snapshots.insert(own.result.snapshots.begin(), all->result.snapshots.begin(),
                                    all->result.snapshots.end());
        if (own.result.verdict == Verdict::Ok)
          std::tie(own.result.verdict, own.result.reason) = std::pair(all->result.verdict, all->result.reason);
      }
      all = std::move(own);
      if (all->result.verdict == Verdict::Fault) break;
    }
  }
  console.set_source(all->source);
  return print_check(all->result, options, console);
}

}  // namespace stepwell::cli
