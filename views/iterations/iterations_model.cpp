#include "views/iterations/iterations_model.h"

#include <algorithm>
#include <set>

#include "core/support/function_ref.h"
#include "core/support/text.h"
#include "views/graph/schedule_text_model.h"

namespace stepwell {
namespace {

using Point = IterationSlice::Point;
using Stage = Iterations::Stage;
using Place = std::optional<std::array<int64_t, 3>> Point::*;

int deepest_among(const LoopNests& nests, int current, FunctionRef<bool(int)> is_candidate) {
  if (current >= 0 && is_candidate(current)) return current;
  int found = -1;
  for (int index = 0; index < std::ssize(nests.statements); ++index) {
    const bool is_deeper = found < 0 || nests.statements[index].loops.size() > nests.statements[found].loops.size();
    if (is_deeper && is_candidate(index)) found = index;
  }
  return found < 0 ? current : found;
}

Stage stage_of(const Trace& trace, const Snapshot& snapshot) {
  const std::pair<const char*, Stage> stages[] = {{"map-to-gpu", Stage::Mapped},
                                                  {"tile", Stage::Tiled},
                                                  {"schedule", Stage::Scheduled},
                                                  {"compute-dependences", Stage::WithDependences}};
  for (const auto& [name, stage] : stages) {
    const Snapshot* after = trace.find(name);
    if (after != nullptr && after <= &snapshot && !after->skipped) return stage;
  }
  return Stage::Extracted;
}

bool varies(const std::vector<Point>& points, Place place, int axis) {
  return std::ranges::any_of(
      points, [&](const Point& point) { return (*(point.*place))[axis] != (*(points[0].*place))[axis]; });
}

/// Neighbours along each axis differ, and a block or a thread keeps its colour when other points come into view.
int series_of(const std::array<int64_t, 3>& place) {
  return static_cast<int>((place[0] + 3 * place[1] + 5 * place[2]) % 7);
}

}  // namespace

LoopNests::LoopNests(std::shared_ptr<const Polyhedral> model, const SourceFile& source)
    : last(std::move(model)),
      statements(statements_as_written(*last, source)),
      dependences(last->dependences().value_or(std::vector<PolyhedralDependence>())) {
  const ScheduleNode tree = last->tree().value_or(ScheduleNode());
  for (int index = 0; index < std::ssize(statements); ++index) kernels.push_back(kernel_on(path_to(tree, index)));
}

int LoopNests::deepest() const {
  return deepest_among(*this, -1, [](int) { return true; });
}

int LoopNests::statement_for(const Selection& selection, int current) const {
  return deepest_among(*this, current, [&](int index) { return selection.relates_to(statements[index].origin); });
}

int LoopNests::statement_in(const std::string& kernel, int current) const {
  return deepest_among(*this, current, [&](int index) { return kernels[index] == kernel; });
}

SliceRequest LoopNests::placed(SliceRequest request) const {
  // One row has room for more.
  if (statements[request.statement].loops.size() == 1) request.side += request.side / 2;
  const IterationSlice slice = last->slice(request);
  for (const IterationSlice::Fixed& loop : slice.fixed) request.fixed[loop.loop] = loop.value;
  return request;
}

Iterations::Iterations(std::shared_ptr<const LoopNests> all, const Trace& trace, const Snapshot& snapshot,
                       const SliceRequest& request)
    : nests(std::move(all)),
      index(request.statement),
      stage(stage_of(trace, snapshot)),
      slice(snapshot.program.polyhedral->slice(request)) {
  if (slice.points.empty()) return;
  const std::vector<std::string>& loops = statement().loops;
  plots.emplace_back(slice.points, &Point::written);
  plots[0].axes[0].name = loops[slice.across];
  if (slice.down >= 0) plots[0].axes[1].name = loops[slice.down];
  if (stage >= Stage::Scheduled) add_scheduled_plot(*snapshot.program.polyhedral);
  for (const Point& point : slice.points) {
    if (point.tile < 0) continue;
    tile_colours.resize(std::max<size_t>(tile_colours.size(), point.tile + 1), -1);
    if (point.block) tile_colours[point.tile] = series_of(*point.block);
  }
  has_threads() ? mark_threads() : mark_steps();
  std::set<std::pair<int, int>> joined;
  for (int arrow = 0; arrow < std::ssize(slice.arrows); ++arrow) {
    if (joined.emplace(slice.arrows[arrow].from, slice.arrows[arrow].to).second) drawn_arrows.push_back(arrow);
  }
}

bool Iterations::has_threads() const {
  return has_tiles() && std::ranges::all_of(slice.points, [](const Point& point) { return point.thread.has_value(); });
}

void Iterations::add_scheduled_plot(const Polyhedral& model) {
  const ScheduleNode tree = *model.tree();
  const std::vector<const ScheduleNode*> path = path_to(tree, index);
  kernel = kernel_on(path);
  for (const KernelSizes& sizes : model.kernel_sizes()) {
    if (sizes.kernel == kernel) tile_sizes = sizes.tile;
  }
  Plot& plot = plots.emplace_back(slice.points, &Point::scheduled);
  for (int side = 0; side < 2; ++side) {
    Plot::Axis& axis = plot.axes[side];
    axis.name = slice.scheduled_names[side];
    const ScheduleLoop* found = nullptr;
    bool is_on_host = false;
    bool is_in_kernel = false;
    // The last match, because with tiles of 1 a tile loop has the same value as its point loop.
    for (const ScheduleNode* node : path) {
      is_in_kernel |= !node->kernel.empty();
      for (const ScheduleLoop& loop : node->loops) {
        if (value_in(loop, statement().name) != axis.name) continue;
        found = &loop;
        is_on_host = !is_in_kernel;
      }
    }
    if (found == nullptr) continue;
    if (found->name != axis.name) axis.value = std::exchange(axis.name, found->name);
    axis.role = stage == Stage::Mapped && is_on_host ? "on the host" : role_text(*found);
    spans_launches |= is_on_host && !kernel.empty() && axis.count > 1;
    if (found->role == LoopRole::Thread && has_threads()) plot.bracket_blocks(slice.points, side, found->axis);
  }
  // The view is wider than it is high.
  if (plot.axes[1].count > plot.axes[0].count) plot.transpose();
}

void Iterations::mark_steps() {
  label_meaning = stage < Stage::Scheduled ? "place in the written order" : "step at which it may run";
  const bool share_steps = slice.steps < std::ssize(slice.points);
  for (const Point& point : slice.points) {
    marks.push_back({std::to_string(point.step + 1), share_steps && !has_tiles() ? point.step : -1});
  }
}

/// Only the coordinates that differ within the picture are written, and a block's only if no bracket gives them.
void Iterations::mark_threads() {
  std::vector<int> block_axes;
  std::vector<int> thread_axes;
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_bracketed = std::ranges::count(plots.back().axes, axis, &Plot::Axis::block_axis) > 0;
    if (!is_bracketed && varies(slice.points, &Point::block, axis)) block_axes.push_back(axis);
    if (varies(slice.points, &Point::thread, axis)) thread_axes.push_back(axis);
  }
  if (thread_axes.empty()) thread_axes = {0};
  const auto listed = [](const std::vector<int>& axes, FunctionRef<std::string(int)> text_of) {
    std::vector<std::string> parts;
    parts.reserve(axes.size());
    for (const int axis : axes) parts.push_back(text_of(axis));
    return join(parts, ",");
  };
  const auto letter = [](int axis) { return std::string(1, axis_names[axis]); };
  label_meaning = (block_axes.empty() ? "" : "block." + listed(block_axes, letter) + " : ") + "thread." +
                  listed(thread_axes, letter);
  for (const Point& point : slice.points) {
    const std::string block = listed(block_axes, [&](int axis) { return std::to_string((*point.block)[axis]); });
    const std::string thread = listed(thread_axes, [&](int axis) { return std::to_string((*point.thread)[axis]); });
    marks.push_back({block.empty() ? thread : fmt::format("{}:{}", block, thread), series_of(*point.thread)});
  }
}

}  // namespace stepwell
