#include "views/iterations/iterations_text_model.h"

#include <algorithm>
#include <set>

#include "core/support/text.h"
#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

using Point = IterationSlice::Point;
using Stage = Iterations::Stage;

constexpr size_t most_listed = 8;

bool is_in_plane(const IterationSlice& slice, int loop) {
  return loop == slice.across || loop == slice.down;
}

std::string lines_of(std::vector<std::string> lines) {
  if (lines.size() > most_listed) {
    lines[most_listed - 1] = fmt::format("and {} more", lines.size() - most_listed + 1);
    lines.resize(most_listed);
  }
  return lines.empty() ? "" : "\n" + join(lines, "\n");
}

/// "i = 3, j = 4", outermost first.
std::string instance_of(const Iterations& iterations, const Point& point, bool with_held_loops) {
  const IterationSlice& slice = iterations.slice;
  std::map<int, int64_t> values;
  for (const IterationSlice::Fixed& loop : slice.fixed) {
    if (with_held_loops) values[loop.loop] = loop.value;
  }
  values[slice.across] = point.written[0];
  if (slice.down >= 0) values[slice.down] = point.written[1];
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const auto& [loop, value] : values)
    parts.push_back(fmt::format("{} = {}", iterations.statement().loops[loop], value));
  return join(parts, ", ");
}

std::string place_text(const std::array<int64_t, 3>& place) {
  return fmt::format("({}, {}, {})", place[0], place[1], place[2]);
}

Explanation why_no_points(const Iterations& iterations) {
  const std::string& name = iterations.statement().name;
  if (iterations.statement().loops.empty())
    return {name + " is in no loop", "It has one instance. Choose another statement."};
  if (!iterations.slice.fixed.empty()) {
    return {fmt::format("{} does not run {}", name, held_loops_text(iterations)),
            "Try another value in the bar above."};
  }
  if (iterations.slice.is_cut) {
    return {"The bounds of " + name + " are read from memory", "Which points there are is only known in a run."};
  }
  return {name + " has no instances", "Its loops are empty at these sizes, or nothing uses what it writes."};
}

Explanation explain_schedule(const Iterations& iterations) {
  const IterationSlice& slice = iterations.slice;
  const std::string points = grouped_count(std::ssize(slice.points), "point");
  if (slice.steps == std::ssize(slice.points)) {
    return {points + ", still one after another",
            iterations.stage > Stage::Scheduled && iterations.kernel.empty()
                ? "No loop around them is parallel, so they stay on the CPU."
            : iterations.stage > Stage::Scheduled
                ? "No loop around them is parallel, so one thread of " + iterations.kernel + " runs them."
                : "No loop of this plane is parallel. The Why pane names the dependence that keeps each sequential."};
  }
  const std::array<Plot::Axis, 2>& axes = iterations.plots.back().axes;
  const bool is_skewed = std::ranges::count(axes, "wave", &Plot::Axis::name) > 0;
  return {fmt::format("{}{} in {}", is_skewed ? "Skewed: " : "", points, grouped_count(slice.steps, "step")),
          slice.steps == 1 ? "No arrow joins two of them, so they may all run at once."
                           : "No arrow joins two points with the same number, so those may run at once."};
}

Explanation explain_tiles(const Iterations& iterations) {
  std::string sizes = iterations.tile_sizes;
  for (size_t at = sizes.find('x'); at != std::string::npos; at = sizes.find('x', at)) sizes.replace(at, 1, "×");
  return {fmt::format("{} in view", grouped_count(std::ssize(iterations.tile_colours), "tile")),
          fmt::format("{} is cut into tiles of {}{}. Each will be the work of one block.",
                      iterations.spans_launches ? "Each launch of " + iterations.kernel : iterations.kernel, sizes,
                      iterations.slice.is_cut ? ", which may reach beyond these points" : "")};
}

Explanation explain_threads(const Iterations& iterations) {
  std::set<std::array<int64_t, 3>> blocks;
  std::set<std::array<std::array<int64_t, 3>, 2>> threads;
  for (const Point& point : iterations.slice.points) {
    blocks.insert(*point.block);
    threads.insert({*point.block, *point.thread});
  }
  const std::string heading = fmt::format("On {} of {}", grouped_count(std::ssize(threads), "thread"),
                                          grouped_count(std::ssize(blocks), "block"));
  if (iterations.spans_launches) {
    return {
        heading,
        fmt::format(
            "The host's loop launches {} again and again. An arrow leads to a later launch, or stays in one thread.",
            iterations.kernel)};
  }
  return {heading,
          fmt::format("Each block of {} takes whole tiles, and its threads share out the points.{}", iterations.kernel,
                      iterations.drawn_arrows.empty() ? "" : " In a launch, no arrow leaves its thread.")};
}

}  // namespace

Explanation explain(const Iterations& iterations) {
  const IterationSlice& slice = iterations.slice;
  if (slice.points.empty()) return why_no_points(iterations);
  if (iterations.has_threads()) return explain_threads(iterations);
  if (iterations.has_tiles()) return explain_tiles(iterations);
  if (iterations.stage >= Stage::Scheduled) return explain_schedule(iterations);
  const std::string points = grouped_count(std::ssize(slice.points), "point");
  if (iterations.stage == Stage::Extracted) {
    return {points + ", one after another", "Each is one run of " + iterations.statement().name +
                                                ". The loops as written are only one order in which to visit them."};
  }
  if (slice.arrows.empty()) return {"No arrows among these " + points, "None of them has to wait for another of them."};
  return {fmt::format("{} among {}", grouped_count(std::ssize(iterations.drawn_arrows), "arrow"), points),
          "An arrow's tail must run before its head. Any order that keeps every arrow gives the same results."};
}

std::string held_loops_text(const Iterations& iterations) {
  std::vector<std::string> parts;
  for (const IterationSlice::Fixed& loop : iterations.slice.fixed) {
    if (!is_in_plane(iterations.slice, loop.loop))
      parts.push_back(fmt::format("{} = {}", iterations.statement().loops[loop.loop], loop.value));
  }
  return parts.empty() ? "" : "at " + join(parts, ", ");
}

Explanation unseen_text(const Iterations& iterations) {
  const LoopNests& nests = *iterations.nests;
  std::vector<std::string> lines;
  for (const int index : iterations.slice.unseen_dependences) {
    const PolyhedralDependence& each = nests.dependences.at(index);
    lines.push_back(fmt::format("{} → {}, {}: {}", nests.statements[each.source].name, nests.statements[each.sink].name,
                                name_of(each.kind), each.witness));
  }
  if (lines.empty()) return {};
  return {fmt::format("Not drawn: {} with points elsewhere", count_of(std::ssize(lines), "dependence")),
          "With other statements, or with points that are not in view" + lines_of(lines)};
}

std::string point_tooltip(const Iterations& iterations, int point) {
  const IterationSlice& slice = iterations.slice;
  const Point& own = slice.points[point];
  std::string text = fmt::format("{} at {}{}", iterations.statement().name, instance_of(iterations, own, true),
                                 lines_of(own.accesses));
  const Plot& plot = iterations.plots.back();
  for (int side = 0; side < 2; ++side) {
    const Plot::Axis& axis = plot.axes[side];
    if (!axis.value.empty())
      text += fmt::format("\n{} = {} = {}", axis.name, axis.value, axis.first + plot.cells[point][side]);
  }
  text += fmt::format("\nStep {} of the {} in view", own.step + 1, slice.steps);
  if (own.thread)
    text += fmt::format("\nThread {} of block {} in {}", place_text(*own.thread), place_text(*own.block),
                        iterations.kernel);
  std::map<std::pair<bool, int>, std::vector<std::string>> reasons;
  for (const IterationSlice::Arrow& arrow : slice.arrows) {
    if (arrow.from == point || arrow.to == point)
      reasons[{arrow.from == point, arrow.from == point ? arrow.to : arrow.from}].push_back(
          fmt::format("{} on {}", name_of(arrow.kind), arrow.array));
  }
  std::vector<std::string> lines;
  lines.reserve(reasons.size());
  for (const auto& [other, why] : reasons) {
    lines.push_back(fmt::format("{} {}: {}", other.first ? "Before" : "After",
                                instance_of(iterations, slice.points[other.second], false), join(why, ", ")));
  }
  return text + lines_of(lines);
}

}  // namespace stepwell
