#include "views/timings/lanes_model.h"

#include <fmt/core.h>

#include <algorithm>

#include "views/canvas/quantities.h"

namespace stepwell {

WorkerLanes::WorkerLanes(const Timeline& timeline) : length_us(timeline.length_us) {
  if (timeline.is_cut_short()) length_us = std::ranges::max(timeline.spans, {}, &Timeline::Span::end_us).end_us;
  for (int lane = 0; lane < timeline.lanes; ++lane)
    lanes.push_back({timeline.lane_name(lane), {}, lane == 0 ? length_us : 0});
  std::vector<std::vector<const Timeline::Span*>> open(lanes.size());
  const auto is_task = [](const Timeline::Span* span) { return span->kind == Timeline::Span::Kind::Task; };
  for (const Timeline::Span& span : timeline.spans) {
    std::vector<const Timeline::Span*>& around = open[span.lane];
    while (!around.empty() && around.back()->end_us <= span.start_us) around.pop_back();
    WorkerLane& lane = lanes[span.lane];
    const bool was_working = around.empty() ? span.lane == 0 : is_task(around.back());
    if (was_working != is_task(&span)) lane.working_us += (was_working ? -1 : 1) * (span.end_us - span.start_us);
    WorkerLane::Bar& bar = lane.bars.emplace_back(WorkerLane::Bar{&span, static_cast<int>(around.size())});
    around.push_back(&span);
    depth = std::max(depth, bar.depth + 1);
    if (!is_task(&span)) continue;
    bar.task = static_cast<int>(std::ranges::find(tasks, span.name) - tasks.begin());
    if (bar.task == std::ssize(tasks)) tasks.push_back(span.name);
  }
}

std::string describe(const Timeline::Span& span) {
  return fmt::format("{}{}\n{}, from {}", span.title(), span.iterations.empty() ? "" : ", " + span.iterations,
                     format_time(span.end_us - span.start_us), format_time(span.start_us));
}

}  // namespace stepwell
