#include <algorithm>

#include "core/support/text.h"
#include "views/threads/threads_pictures.h"

namespace stepwell {
namespace {

constexpr double row_height = 16;
constexpr int64_t most_registers = 256;

struct Row {
  std::string name;
  /// One for each column.
  std::vector<std::string> values;
  bool is_new = false;
};

std::vector<Row> access_rows(const ThreadsScene& scene, int thread) {
  std::vector<Row> rows;
  for (const Recording::Access& access : scene.walk.step().accesses) {
    const std::optional<int> place = place_of(access.threads, thread);
    if (!place) continue;
    const std::string element =
        subscripted(scene.walk.recording().buffers[access.buffer].name, {access.elements[*place]});
    rows.push_back({(access.is_store ? "writes " : "reads ") + element, {to_string(access.values.at(*place))}, true});
  }

  return rows;
}

std::vector<Row> variable_rows(const ThreadsScene& scene, const std::vector<int>& threads) {
  std::vector<Row> rows;
  for (const int thread : threads) {
    const std::vector<Walk::Variable> variables = scene.walk.variables(thread);
    for (size_t i = 0; i < variables.size(); ++i) {
      if (i == rows.size()) rows.push_back({variables[i].name, {}, variables[i].is_new});
      rows[i].values.push_back(variables[i].value);
    }
  }
  return rows;
}

/// The elements that one of the threads has written.
std::vector<Row> register_rows(const ThreadsScene& scene, const std::vector<int>& threads) {
  std::vector<Row> rows;
  const std::vector<Recording::Storage>& buffers = scene.walk.recording().buffers;
  for (int buffer = 0; buffer < std::ssize(buffers); ++buffer) {
    if (buffers[buffer].space != Recording::Space::Private) continue;
    for (int64_t element = 0; element < std::min(buffers[buffer].elements, most_registers); ++element) {
      Row row{subscripted(buffers[buffer].name, {element})};
      for (const int thread : threads) {
        const Contents::Element& held = scene.contents.at(buffer, element, thread);
        row.values.push_back(held.step < 0 ? "" : to_string(held.value));
        row.is_new |= held.step == scene.walk.position();
      }
      if (std::ranges::count(row.values, "") < std::ssize(threads)) rows.push_back(std::move(row));
    }
  }
  return rows;
}

void draw_row(Frame& frame, QRectF area, const Row& row, size_t columns) {
  const Colours& colours = frame.colours;
  if (row.is_new) frame.fill(area.adjusted(0, 0, 0, -1), mix(colours.base, colours.accent, 0.12));
  frame.explain(area, row.name + "\n" + (row.values[0].empty() ? "The thread has not set it" : join(row.values, "\n")));
  area.adjust(3, 0, -3, 0);
  const double width = area.width() / static_cast<double>(columns + 1);
  frame.text(take_left(area, width), row.name, {colours.muted});
  for (const std::string& value : row.values) {
    frame.text(take_left(area, width), value.empty() ? "–" : value, {value.empty() ? colours.faint : colours.text});
  }
}

}  // namespace

void draw_variables(Frame& frame, QRectF area, const ThreadsScene& scene, Viewport& viewport) {
  const Colours& colours = frame.colours;
  std::vector<int> threads = {scene.thread};
  for (const Suspect& suspect : scene.suspects) {
    if (!scene.letter_of(scene.thread).empty() && suspect.thread != scene.thread) threads.push_back(suspect.thread);
  }
  std::vector<Row> rows = variable_rows(scene, threads);
  const std::vector<Row> accesses = access_rows(scene, scene.thread);
  // A vector's elements are many, and would push the variables out of sight.
  rows.insert(accesses.size() <= 6 ? rows.begin() : rows.end(), accesses.begin(), accesses.end());
  std::ranges::move(register_rows(scene, threads), std::back_inserter(rows));

  QRectF heading = take_top(area, Frame::line_height).adjusted(3, 0, -3, 0);
  const double width = heading.width() / static_cast<double>(threads.size() + 1);
  const double height = row_height * static_cast<double>(rows.size());
  frame.text(take_left(heading, width), "Values", {colours.muted});
  for (const int thread : threads) {
    const std::string letter = scene.letter_of(thread);
    frame.text(
        take_left(heading, width),
        (letter.empty() ? "" : letter + ": ") + scene.name_of(thread) + (scene.walk.is_active(thread) ? "" : ", idle"),
        {letter.empty() ? colours.text : colours.error});
  }
  const Frame::Clip clip(frame, area);
  QRectF all = frame.zoomable({&viewport, {area, {area.width(), std::max(height, area.height())}, {1, 1}}});
  for (const Row& row : rows) {
    const QRectF place = take_top(all, row_height);
    if (place.intersects(area)) draw_row(frame, place, row, threads.size());
  }
}

}  // namespace stepwell
