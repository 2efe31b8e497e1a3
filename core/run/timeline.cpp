#include "core/run/timeline.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/support/text.h"

namespace stepwell {

std::string Timeline::Span::title() const {
  return kind == Kind::Task ? name : kind == Kind::Semaphore ? "waits for " + name : "waits for its tasks";
}

std::string Timeline::lane_name(int lane) const {
  return lane < workers ? fmt::format("worker {}", lane) : fmt::format("spare {}", lane - workers);
}

std::string Timeline::crew() const {
  return lanes == 0 ? "one core" : count_of(workers, "worker");
}

std::string Timeline::as_chrome_trace() const {
  using Json = nlohmann::ordered_json;
  Json events = Json::array();
  for (int lane = 0; lane < lanes; ++lane)
    events.push_back(
        {{"ph", "M"}, {"name", "thread_name"}, {"pid", 1}, {"tid", lane + 1}, {"args", {{"name", lane_name(lane)}}}});
  for (const Span& span : spans) {
    Json details = Json::object();
    if (!span.iterations.empty()) details["iterations"] = span.iterations;
    if (span.origin) details["line"] = span.origin->source.line;
    events.push_back({{"ph", "X"},
                      {"name", span.title()},
                      {"cat", span.kind == Span::Kind::Task ? "task" : "wait"},
                      {"pid", 1},
                      {"tid", span.lane + 1},
                      {"ts", span.start_us},
                      {"dur", span.end_us - span.start_us},
                      {"args", std::move(details)}});
  }
  return Json{{"traceEvents", std::move(events)},
              {"displayTimeUnit", "ns"},
              {"otherData", {{"format_version", 1}, {"is_cut_short", is_cut_short()}}}}
             .dump() +
         "\n";
}

}  // namespace stepwell
