#include <algorithm>
#include <cmath>

#include "views/canvas/quantities.h"
#include "views/threads/threads_pictures.h"

namespace stepwell {
namespace {

constexpr double title_height = 15;
constexpr double gap = 12;
constexpr double largest_cell = 22;

struct Grid {
  int buffer = 0;
  int64_t columns = 1;
  int64_t rows = 1;
  double title_width = 0;
  /// Of its title, when the picture is not zoomed.
  QPointF corner;
};

/// Sets the corners, shelf by shelf, and returns the size that they need.
QSizeF shelve(std::vector<Grid>& grids, double cell, double width) {
  QPointF next;
  QSizeF size(0, 0);
  for (Grid& grid : grids) {
    const double needed = std::max(static_cast<double>(grid.columns) * cell, grid.title_width);
    if (next.x() > 0 && next.x() + needed > width) next = {0, size.height() + 2};
    grid.corner = next;
    size = size.expandedTo({next.x() + needed, next.y() + title_height + static_cast<double>(grid.rows) * cell});
    next.rx() += needed + gap;
  }
  return size;
}

/// The buffer's own rows if they make a picture of a fair shape; else several to a line, or whole rows of banks.
int64_t columns_for(int64_t elements, int64_t row) {
  constexpr int64_t banks = 32;
  const double fair = 2 * std::sqrt(static_cast<double>(elements));
  const auto times = [&](int64_t unit) {
    return unit * std::max<int64_t>(std::llround(fair / static_cast<double>(unit)), 1);
  };
  if (row == 0 || row > 20 * (elements / row)) return std::min(elements, times(banks));
  return elements / row <= 2 * row ? row : times(row);
}

std::string title_of(const Recording::Storage& storage) {
  return storage.name + (storage.offset ? fmt::format(" at {}", *storage.offset) : "");
}

class SharedPicture {
 public:
  SharedPicture(Frame& frame, const ThreadsScene& scene)
      : frame_(frame), colours_(frame.colours), scene_(scene), buffers_(scene.walk.recording().buffers) {
    for (int buffer = 0; buffer < std::ssize(buffers_); ++buffer) {
      const int64_t elements = buffers_[buffer].elements;
      if (buffers_[buffer].space != Recording::Space::Shared || elements == 0) continue;
      const int64_t columns = columns_for(elements, scene.walk.row_length(buffer));
      grids_.push_back(
          {buffer, columns, (elements + columns - 1) / columns, frame.width_of(title_of(buffers_[buffer])) + 2});
    }
  }

  void draw(QRectF area, Viewport& viewport) {
    if (grids_.empty()) {
      return frame_.paragraph(area, "This kernel has no shared memory.",
                              {colours_.muted, Face::Plain, Qt::AlignCenter});
    }
    draw_legend(take_top(area, Frame::line_height));
    double cell = largest_cell;
    QSizeF size = shelve(grids_, cell, area.width());
    while (cell > 1 && (size.width() > area.width() || size.height() > area.height())) {
      size = shelve(grids_, cell *= 0.93, area.width());
    }
    size = size.expandedTo(area.size());
    const Frame::Clip clip(frame_, area);
    const QRectF whole = frame_.zoomable({&viewport, {area, size, QSizeF(80, 80) / cell}});
    const double zoom = whole.width() / size.width();
    for (const Grid& grid : grids_) {
      const QPointF corner = whole.topLeft() + zoom * grid.corner;
      draw_grid(grid, {corner.x(), zoom * cell, grid.columns}, {corner.y() + title_height, zoom * cell, grid.rows});
    }
  }

 private:
  void draw_legend(QRectF area) {
    frame_.flow(area, "Shared memory", {colours_.muted}, 14);
    const auto filled = [this](QColor colour) {
      return [this, colour](const QRectF& box) { frame_.fill(box, colour); };
    };
    frame_.legend(area, {{filled(colours_.grid), "empty"},
                         {filled(frame_.theme.series_fill(0)), "written"},
                         {filled(frame_.theme.series(0)), "just written"},
                         {[this](const QRectF& box) { frame_.dot(box.center(), 2, colours_.text); }, "just read"},
                         {[this](const QRectF& box) { frame_.hatch(box, colours_.muted); }, "overwritten"}});
  }

  void draw_grid(const Grid& grid, const Cells& columns, const Cells& rows) {
    const Recording::Storage& storage = buffers_[grid.buffer];
    const QRectF whole(QPointF(columns.start, rows.start), QPointF(columns.edge(grid.columns), rows.edge(grid.rows)));
    const QRectF title(whole.left(), whole.top() - title_height, std::max(whole.width(), grid.title_width),
                       title_height);
    frame_.text(title, title_of(storage), {colours_.text});
    frame_.hotspot({title,
                    [&storage](QPointF) { return storage.name + "\n" + describe(storage.type, {storage.elements}); },
                    Selection::of(storage.origin)});
    const QRectF seen = whole.intersected(frame_.clip());
    if (seen.isEmpty()) return;
    const auto box_of = [&](int64_t element) {
      const double margin = columns.size >= 5 ? 1 : 0;
      const int64_t row = element / grid.columns;
      return QRectF(columns.edge(element % grid.columns), rows.edge(row), columns.size - margin, rows.size - margin);
    };
    for (int64_t y = rows.at(seen.top()); y <= rows.at(seen.bottom()); ++y) {
      for (int64_t x = columns.at(seen.left()); x <= columns.at(seen.right()); ++x) {
        const int64_t element = y * grid.columns + x;
        if (element < storage.elements) draw_element(box_of(element), grid, element);
      }
    }
    draw_touches(grid.buffer, box_of);
    const auto element_at = [columns, rows](QPointF point) {
      return rows.at(point.y()) * columns.count + columns.at(point.x());
    };
    frame_.hotspot({whole,
                    [scene = scene_, buffer = grid.buffer, element_at](QPointF point) {
                      return describe_element(scene, buffer, element_at(point));
                    },
                    {},
                    [scene = scene_, buffer = grid.buffer, element_at](QPointF point) {
                      const Contents::Element& held = scene.contents.at(buffer, element_at(point));
                      if (held.step >= 0) scene.choose(held.step, held.thread);
                    }});
  }

  void draw_element(const QRectF& box, const Grid& grid, int64_t element) {
    const Contents::Element& held = scene_.contents.at(grid.buffer, element);

    const bool is_valid = held.step >= 0 && held.lost_to < 0;
    const bool is_new = is_valid && held.step == scene_.walk.position();
    frame_.fill(box, !is_valid ? colours_.grid : is_new ? frame_.theme.series(0) : frame_.theme.series_fill(0));
    if (held.step >= 0 && !is_valid) frame_.hatch(box, colours_.muted);
    if (!is_valid || box.width() < 38) return;
    const std::string value =
        held.value.type.is_float() ? fmt::format("{:.3g}", held.value.real()) : to_string(held.value);
    frame_.text(box, value, {is_new ? colours_.base : colours_.text, Face::Small, Qt::AlignHCenter});
  }

  void draw_touches(int buffer, FunctionRef<QRectF(int64_t)> box_of) {
    std::set<int32_t> read;
    std::vector<int32_t> own;
    for (const Recording::Access& access : scene_.walk.step().accesses) {
      if (access.buffer != buffer) continue;
      if (!access.is_store) read.insert(access.elements.begin(), access.elements.end());
      if (const std::optional<int> place = place_of(access.threads, scene_.thread))
        own.push_back(access.elements[*place]);
    }
    for (const int32_t element : read) {
      const QRectF box = box_of(element);
      const QPointF place = box.width() < 38 ? box.center() : box.topLeft() + QPointF(5, 5);
      frame_.dot(place, std::clamp(0.16 * box.width(), 0.7, 2.0), colours_.text);
    }
    for (const int32_t element : own) frame_.outline(box_of(element).adjusted(-1, -1, 1, 1), colours_.text, 1.5);
    for (const Suspect& suspect : scene_.suspects) {
      if (suspect.buffer != buffers_[buffer].name || !suspect.element) continue;
      frame_.outline(box_of(*suspect.element).adjusted(-2, -2, 2, 2), colours_.error, 2);
    }
  }

  static std::string describe_element(const ThreadsScene& scene, int buffer, int64_t element) {
    const Recording& recording = scene.walk.recording();
    if (element >= recording.buffers[buffer].elements) return "";
    const Contents::Element& held = scene.contents.at(buffer, element);
    const std::string name = subscripted(recording.buffers[buffer].name, {element});
    if (held.step < 0) return name + "\nNot written yet";
    if (held.lost_to >= 0)
      return fmt::format("{}\nIts bytes now belong to {}", name, recording.buffers[held.lost_to].name);
    return fmt::format("{} = {}\nWritten by {} in step {}{}\nClick to go there", name, to_string(held.value),
                       scene.name_of(held.thread), with_commas(held.step + 1),
                       on_line(scene.walk.statement_of(held.step).origin()));
  }

  Frame& frame_;
  const Colours& colours_;
  const ThreadsScene& scene_;
  const std::vector<Recording::Storage>& buffers_;
  std::vector<Grid> grids_;
};

}  // namespace

void draw_shared_memory(Frame& frame, QRectF area, const ThreadsScene& scene, Viewport& viewport) {
  SharedPicture(frame, scene).draw(area, viewport);
}

}  // namespace stepwell
