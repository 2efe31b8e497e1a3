#include "app/cli/json.h"
#include "app/cli/json_parts.h"

namespace stepwell::cli {
namespace {

Json function_of(const Log& log, int dump) {
  return log.dumps[dump].subject < 0 ? Json() : Json(log.functions[log.dumps[dump].subject].name);
}

Json describe_log(const History& history, const std::vector<DumpChange>& changes) {
  const Log& log = history.log();
  const auto describe_dump = [&](const DumpChange& own) -> Json {
    const Dump& dump = log.dumps[own.dump];
    const auto lines = [&](int kind) { return own.lines ? Json((*own.lines)[kind]) : Json(); };
    return {{"name", log.name_of(own.dump)},
            {"changed", own.change == History::Change::Unknown ? Json() : Json(own.change == History::Change::Yes)},
            {"skipped", false},
            {"ms", nullptr},
            {"lines_added", lines(0)},
            {"lines_removed", lines(1)},
            {"lines_changed", lines(2)},
            {"number", own.dump + 1},
            {"title", log.passes[dump.pass].title},
            {"function", function_of(log, own.dump)},
            {"line", dump.line},
            {"failed", dump.has_failed},
            {"cut_short", dump.is_cut_short}};
  };
  return {{"log", log.file->path()},
          {"compilers", log.compilers()},
          {"function", history.function() < 0 ? Json() : Json(log.functions[history.function()].name)},
          {"functions", array_of(log.functions, [](const LogFunction& function) { return function.name; })},
          {"passes", array_of(changes, describe_dump)},
          {"notes", log.notes}};
}

}  // namespace

std::string dumps_json(const History& history, const std::vector<DumpChange>& changes) {
  return finish(describe_log(history, changes));
}

std::string dump_diff_json(const std::string& from, const std::string& pass, const TextDiff& diff,
                           const std::string& note) {
  Json fields = {{"from", or_null(from)}, {"pass", pass}};
  fields.update(describe_diff(diff.before, diff.after, diff.diff));
  fields.update({{"lines_renumbered", diff.renumbered}, {"note", or_null(note)}, {"remarks", Json::array()}});
  return finish(fields);
}

std::string sightings_json(const Log& log, const std::vector<History::Sighting>& sightings) {
  const auto describe = [&](const History::Sighting& own) -> Json {
    return {{"name", log.name_of(own.dump)}, {"function", function_of(log, own.dump)}, {"lines", own.lines}};
  };
  return finish({{"first", sightings.empty() ? Json() : Json(log.name_of(sightings[0].dump))},
                 {"passes", array_of(sightings, describe)}});
}

std::string log_report_json(const History& history, const std::vector<DumpChange>& changes,
                            const std::vector<HalideReview>& reviews, const std::vector<CheckResult>& checks) {
  Json fields = describe_log(history, changes);
  for (const char* list : {"kernels", "remarks", "pipelines"}) fields[list] = Json::array();
  for (size_t i = 0; i < reviews.size(); ++i) {
    const HalideReview& review = reviews[i];
    for (const KernelReview& kernel : review.kernels) {
      Json own = describe_kernel(kernel.halide.value_or(KernelFacts()));
      own.update({{"name", kernel.name},
                  {"line", kernel.line},
                  {"pipeline", review.pipeline},
                  {"why_not_lifted", or_null(kernel.why_not_halide)},
                  {"stepwell", kernel.stepwell ? describe_kernel(*kernel.stepwell) : Json()}});
      if (!kernel.halide) own["barriers"] = nullptr;
      fields["kernels"].push_back(own);
    }
    for (const Remark& remark : review.remarks) {
      fields["remarks"].push_back({{"pass", review.unfused_name},
                                   {"severity", to_string(remark.severity)},
                                   {"line", remark.where.known() ? Json(remark.where.line) : Json()},
                                   {"message", remark.message}});
    }
    Json values = Json::object();
    for (const Param& param : review.trace->snapshots.front().program.params)
      values[param.var.name()] = to_string(param.value);
    fields["pipelines"].push_back({{"name", review.pipeline},
                                   {"values", values},
                                   {"verdict", to_string(checks[i].verdict)},
                                   {"first_bad_pass", or_null(checks[i].first_bad_pass)},
                                   {"reason", or_null(checks[i].reason)},
                                   {"findings", array_of(checks[i].findings, describe_finding)}});
  }
  return finish(fields);
}

}  // namespace stepwell::cli
