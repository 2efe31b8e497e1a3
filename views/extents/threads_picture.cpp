#include <algorithm>
#include <cmath>

#include "core/architecture/architecture.h"
#include "views/canvas/quantities.h"
#include "views/extents/extents_picture.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
constexpr double largest_cell = 30;
constexpr int warp = Architecture::warp_size;

/// Where one stage's threads and words go. Layers of a three-dimensional block stand side by side, a cell apart.
struct Panel {
  QRectF name;
  QRectF detail;
  QRectF threads;
};

class ThreadsPicture {
 public:
  ThreadsPicture(Frame& frame, const ExtentsModel& model)
      : frame_(frame),
        colours_(frame.colours),
        model_(model),
        shape_(model.block_shape()),
        columns_((shape_[0] + 1) * shape_[2] - 1) {}

  void draw(QRectF area, const std::string& tile, Viewport& viewport) {
    draw_title(take_top(area, line + 2), tile);
    draw_legend(take_bottom(area, line));
    area.adjust(0, 2, 0, -4);
    if (shape_[1] == 1) {
      lay_out_rows(area, viewport);
    } else {
      lay_out_tiles(area, viewport);
    }
    for (int stage = 0; stage < model_.stage_count(); ++stage) {
      const Frame::Clip clip(frame_, area.adjusted(-4, -2, 0, 0));
      draw_words(stage);
      if (!panels_[stage].threads.intersects(pane_)) continue;
      const Frame::Clip inner(frame_, pane_);
      draw_stage(stage);
      if (panels_[stage].name.isEmpty() && shape_[1] > 1) {
        frame_.text(panels_[stage].threads.adjusted(4, 0, -2, 0), model_.facts().stages[stage].name, {colours_.text});
      }
    }
    draw_pointed_thread();
  }

 private:
  [[nodiscard]] QColor idle_colour() const { return mix(colours_.base, colours_.raised, 0.55); }
  [[nodiscard]] QColor working_colour(int stage) const {
    return mix(colours_.base, frame_.theme.series(stage), frame_.theme.dark() ? 0.62 : 0.55);
  }
  [[nodiscard]] QColor warp_colour() const { return mix(colours_.base, colours_.text, 0.8); }

  void draw_title(QRectF area, const std::string& tile) {
    frame_.flow(area, model_.block_name(model_.block()), {colours_.text, Face::Strong});
    const int64_t threads = volume(shape_);
    std::string words = format_shape(Size3{shape_[0], shape_[1], shape_[2]});
    if (threads != shape_[0]) words += " = " + with_commas(threads);
    words +=
        fmt::format(" thread{} in {}", threads == 1 ? "" : "s", grouped_count((threads + warp - 1) / warp, "warp"));
    if (!tile.empty()) words += " · writes " + tile;
    if (model_.partial(model_.block())) words += " · a partial tile";
    frame_.flow(area, words, {colours_.muted, Face::Plain}, 14);
    frame_.text(area, model_.caveat(), {colours_.warning, Face::Plain});
  }

  void draw_legend(const QRectF& area) {
    std::vector<Frame::LegendEntry> entries = {
        {[&](const QRectF& box) { frame_.fill(box, working_colour(0)); }, "working"},
        {[&](const QRectF& box) { draw_idle(box); }, "idle"},
        {[&](const QRectF& box) { frame_.outline(box, warp_colour()); }, "warp"}};
    if (model_.probed() && model_.stage_count() > 1) {
      entries.push_back({[&](const QRectF& box) { frame_.dot(box.center(), 3, colours_.text); },
                         "wrote what the thread under the pointer reads"});
    }
    frame_.legend(area, entries);
  }

  /// A block of one row: a strip for each stage, one under another.
  void lay_out_rows(QRectF area, Viewport& viewport) {
    const int count = model_.stage_count();
    double name_width = 0;
    for (int stage = 0; stage < count; stage += 1 + count / 32) {
      name_width = std::max(name_width, frame_.width_of(model_.facts().stages[stage].name, Face::Strong));
    }
    const QRectF names = take_left(area, std::min(name_width + 18, 0.2 * area.width()));
    const QRectF details = take_right(area, std::min(150.0, 0.25 * area.width()));
    const QSizeF fitted = area.size().boundedTo({columns_ * largest_cell, count * (largest_cell + 4)});
    pane_ = {area.topLeft(), fitted};
    const QRectF whole = frame_.zoomable(
        {&viewport, {pane_, fitted, {largest_cell * columns_ / fitted.width(), 24.0 * count / fitted.height()}}});
    const Cells rows = {whole.top(), whole.height() / count, count};
    const int64_t step = rows.step_for(13);
    const double gap = rows.size < 6 ? 0 : std::round(rows.size / 6);
    for (int stage = 0; stage < count; ++stage) {
      Panel& panel = panels_.emplace_back();
      panel.threads = {whole.left(), rows.edge(stage), whole.width(), rows.size - gap};
      if (stage % step != 0) continue;
      const double height = std::max(13.0, panel.threads.height());
      const double top = panel.threads.top() - (step == 1 ? (height - panel.threads.height()) / 2 : 2);
      panel.name = {names.left(), top, names.width() - 4, height};
      panel.detail = {pane_.right() + 10, top, details.width() - 10, height};
    }
  }

  /// Stages in reading order, in as many columns as gives the largest cells.
  void lay_out_tiles(const QRectF& area, Viewport& viewport) {
    const int count = model_.stage_count();
    const auto heading_for = [](double height) { return height >= 44 ? line : 0; };
    const auto cell_in = [&](const QSizeF& slot) {
      const double gap = std::min(16.0, slot.width() / 8);
      return std::min((slot.width() - gap) / columns_, (slot.height() - heading_for(slot.height()) - 3) / shape_[1]);
    };
    const auto slot_in = [&](const QSizeF& size, int across) {
      const int down = (count + across - 1) / across;
      return QSizeF(size.width() / across, size.height() / down);
    };
    int across = count;
    for (int candidate = count - 1; candidate >= 1; --candidate) {
      if (cell_in(slot_in(area.size(), candidate)) > 1.05 * cell_in(slot_in(area.size(), across))) across = candidate;
    }
    pane_ = area;
    const double most = largest_cell / std::max(0.05, cell_in(slot_in(area.size(), across)));
    const QRectF whole = frame_.zoomable({&viewport, {area, area.size(), {most, most}}});
    QSizeF slot = slot_in(whole.size(), across);
    double cell = std::clamp(cell_in(slot), 0.05, largest_cell);
    // Whole device pixels give an even mesh.
    if (cell > 3) cell = std::floor(cell * frame_.pixel_ratio()) / frame_.pixel_ratio();
    if (!viewport.zoomed()) slot.setWidth(std::min(slot.width(), std::max(cell * columns_, 200.0) + 28));
    const double heading = heading_for(slot.height());
    for (int stage = 0; stage < count; ++stage) {
      const int row = stage / across;
      const QPointF corner(std::round(whole.left() + stage % across * slot.width()),
                           std::round(whole.top() + row * slot.height()));
      Panel& panel = panels_.emplace_back();
      panel.threads = {corner.x(), corner.y() + heading, cell * columns_, cell * shape_[1]};
      if (heading == 0) continue;
      panel.detail = {corner.x(), corner.y(), slot.width() - 6, heading - 2};
      const double name_width = frame_.width_of(model_.facts().stages[stage].name, Face::Strong) + 7;
      panel.name = take_left(panel.detail, std::min(name_width, panel.detail.width()));
    }
  }

  void draw_words(int stage) {
    const Panel& panel = panels_[stage];
    if (!panel.name.intersects(frame_.clip())) return;
    const StageFacts& facts = model_.facts().stages[stage];
    frame_.highlight(panel.name.adjusted(-4, 0, -3, 0), facts.origin);
    frame_.text(panel.name, facts.name, {colours_.text, Face::Strong});
    const std::string axes = model_.axes_set_by(stage);
    const std::string sets = axes.empty() ? "" : "sets " + axes;
    const std::string count =
        fmt::format("{} of {}", with_commas(model_.working_count(stage)), with_commas(volume(shape_)));
    QRectF room = panel.detail;
    // The stage that set an axis matters more than the count.
    for (const std::string& words : {count + " work", count}) {
      if (frame_.width_of(words) + (sets.empty() ? 0 : 7 + frame_.width_of(sets)) > room.width()) continue;
      frame_.flow(room, words, {colours_.muted}, 7);
      break;
    }
    frame_.text(room, sets, {colours_.accent});
    for (const QRectF& part : {panel.name, panel.detail}) {
      frame_.hotspot({part, [&model = model_, stage](QPointF) { return model.describe_stage(stage); },
                      Selection::of(facts.origin)});
    }
  }

  [[nodiscard]] QSizeF cell_size(int stage) const {
    return {panels_[stage].threads.width() / columns_, panels_[stage].threads.height() / shape_[1]};
  }

  [[nodiscard]] QRectF box_of(const StageThread& thread) const {
    const Index3 index = index_at(thread.thread, shape_);
    const QSizeF cell = cell_size(thread.stage);
    return {panels_[thread.stage].threads.topLeft() +
                QPointF((index[0] + index[2] * (shape_[0] + 1)) * cell.width(), index[1] * cell.height()),
            cell};
  }

  static std::optional<int64_t> thread_at(QPointF point, const QRectF& threads, const Index3& shape) {
    const int64_t columns = (shape[0] + 1) * shape[2] - 1;
    const int64_t column = Cells{threads.left(), threads.width() / columns, columns}.at(point.x());
    const int64_t row = Cells{threads.top(), threads.height() / shape[1], shape[1]}.at(point.y());
    if (column % (shape[0] + 1) == shape[0]) return std::nullopt;
    return linear_index({column % (shape[0] + 1), row, column / (shape[0] + 1)}, shape);
  }

  void draw_idle(const QRectF& box) {
    frame_.fill(box, idle_colour());
    if (box.height() >= 4) frame_.hatch(box, mix(colours_.base, colours_.faint, 0.55));
  }

  /// The threads from `first` up to `end`, which lie in one row.
  [[nodiscard]] QRectF span_of(int stage, int64_t first, int64_t end) const {
    return box_of({stage, first}).united(box_of({stage, end - 1}));
  }

  void draw_stage(int stage) {
    const std::vector<bool>& working = model_.working(stage);
    const QSizeF cell = cell_size(stage);
    for (int64_t first = 0, end = 0; first < std::ssize(working); first = end) {
      for (end = first + 1; end % shape_[0] != 0 && working[end] == working[first];) ++end;
      if (working[first]) {
        // Thin strips in many colours would only shimmer.
        frame_.fill(span_of(stage, first, end), working_colour(panels_[stage].threads.height() < 6 ? 0 : stage));
      } else {
        draw_idle(span_of(stage, first, end));
      }
    }
    for (int64_t z = 0; z < shape_[2]; ++z) {
      const int64_t first = z * shape_[0] * shape_[1];
      const QRectF layer = span_of(stage, first, first + shape_[0] * shape_[1]);
      if (std::min(cell.width(), cell.height()) >= 4) {
        for (int x = 1; x < shape_[0]; ++x) {
          frame_.vertical(layer.left() + x * cell.width(), layer.top(), layer.bottom(), colours_.base);
        }
        for (int y = 1; y < shape_[1]; ++y) {
          frame_.horizontal(layer.left(), layer.right(), layer.top() + y * cell.height(), colours_.base);
        }
      }
      if (cell.height() >= 4) frame_.outline(layer, warp_colour());
    }
    if (cell.height() >= 4 || shape_[1] == 1) draw_warp_borders(stage);
    const QRectF threads = panels_[stage].threads;
    frame_.hotspot({threads,
                    [&model = model_, stage, threads](QPointF point) {
                      const std::optional<int64_t> thread = thread_at(point, threads, model.block_shape());
                      return thread ? model.describe_thread({stage, *thread}) : "";
                    },
                    Selection::of(model_.facts().stages[stage].origin)});
  }

  /// Each warp's first thread has a border on its left, and the row of threads from it on has one above.
  void draw_warp_borders(int stage) {
    const int64_t row = shape_[0];
    const int64_t layer = row * shape_[1];
    for (int64_t start = warp; start < volume(shape_); start += warp) {
      const QRectF first = box_of({stage, start});
      if (start % row != 0) frame_.vertical(first.left(), first.top(), first.bottom(), warp_colour());
      const int64_t stop = std::min(start + row, (start / layer + 1) * layer);
      for (int64_t from = start, to = 0; from < stop; from = to) {
        to = std::min(stop, (from / row + 1) * row);
        const QRectF span = span_of(stage, from, to);
        if (from % layer >= row) frame_.horizontal(span.left(), span.right(), span.top(), warp_colour());
      }
    }
  }

  void draw_pointed_thread() {
    if (!frame_.pointer || !pane_.contains(*frame_.pointer)) return;
    const Frame::Clip clip(frame_, pane_.adjusted(-1, -1, 1, 1));
    for (int stage = 0; stage < model_.stage_count(); ++stage) {
      if (!panels_[stage].threads.contains(*frame_.pointer)) continue;
      const std::optional<int64_t> thread = thread_at(*frame_.pointer, panels_[stage].threads, shape_);
      if (!thread) return;
      for (const StageThread& supplier : model_.suppliers({stage, *thread})) {
        const QRectF box = box_of(supplier);
        frame_.dot(box.center(), std::clamp(0.28 * std::min(box.width(), box.height()), 1.5, 4.0), colours_.text);
      }
      frame_.outline(box_of({stage, *thread}).adjusted(-1, -1, 1, 1), colours_.text, 2);
      return;
    }
  }

  Frame& frame_;
  const Colours& colours_;
  const ExtentsModel& model_;
  Index3 shape_;
  /// Cells across one panel, with those between layers.
  int64_t columns_;
  QRectF pane_;
  std::vector<Panel> panels_;
};

}  // namespace

void draw_threads(Frame& frame, QRectF area, const ExtentsModel& model, const std::string& tile, Viewport& viewport) {
  ThreadsPicture(frame, model).draw(area, tile, viewport);
}

}  // namespace stepwell
