#include "views/timings/lanes_picture.h"

#include <algorithm>
#include <cmath>

#include "views/canvas/quantities.h"
#include "views/timings/time_axis.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
constexpr double lane_gap = 6;

class LanesPicture {
 public:
  LanesPicture(Frame& frame, const WorkerLanes& lanes) : frame_(frame), colours_(frame.colours), model_(lanes) {}

  void draw(QRectF area, const TimingSheet& sheet, Viewport& viewport) {
    QRectF title = take_top(area, line + 4);
    frame_.flow(title, sheet.title, {colours_.text, Face::Strong});
    frame_.text(title, sheet.subtitle, {colours_.muted, Face::Plain});
    draw_footer(take_bottom(area, line), sheet.footnote);
    QRectF headings = take_top(area, line);
    frame_.horizontal(area.left(), area.right(), area.top(), colours_.border);
    const QRectF names = take_left(area, 130);
    frame_.text(take_left(headings, names.width() - 12), "working", {colours_.muted, Face::Small, Qt::AlignRight});
    const auto count = std::ssize(model_.lanes);
    bar_height_ = std::clamp(std::floor((area.height() / count - lane_gap) / model_.depth), 7.0, 24.0);
    const double height = std::max(bar_height_ * model_.depth + lane_gap, line);
    const QSizeF fitted(area.width(), std::max(area.height(), count * height));
    const QRectF whole = frame_.zoomable({&viewport, {area, fitted, {65536, 1}}});
    const Cells rows{whole.top(), height, count};
    axis_ = {whole.left() + 1, (whole.width() - 4) / std::max(model_.length_us, 1e-3)};
    if (whole.width() < 20) return;
    draw_ticks(frame_, axis_, {area.topLeft(), QPointF(area.right(), std::min(area.bottom(), rows.edge(count)))});
    for (int64_t index = rows.at(area.top()); index <= rows.at(area.bottom()); ++index) {
      const WorkerLane& lane = model_.lanes[index];
      {
        const Frame::Clip clip(frame_, names.united(area));
        const QRectF label(names.left() + 4, rows.edge(index), names.width() - 16, height);
        frame_.text(label, lane.name, {colours_.text, Face::Strong});
        frame_.text(label, format_share(lane.working_us, model_.length_us),
                    {colours_.text, Face::Plain, Qt::AlignRight});
        frame_.horizontal(names.left(), area.right(), label.bottom(), colours_.grid);
      }
      const Frame::Clip clip(frame_, area);
      draw_lane(lane, rows.edge(index) + lane_gap / 2);
    }
  }

 private:
  /// A wait is hatched or only a line, so that it differs from a task by more than its colour.
  void draw_bar(const QRectF& box, Timeline::Span::Kind kind, int task) {
    if (kind == Timeline::Span::Kind::Join)
      return frame_.dashes(box.left(), box.right(), box.center().y(), colours_.muted);
    const QColor colour = task < 0 ? colours_.muted : frame_.theme.series(task);
    task < 0 ? frame_.hatch(box, colour) : frame_.fill(box, box.width() < 4 ? colour : frame_.theme.series_fill(task));
    if (task >= 0 && box.width() >= 4) frame_.outline(box, colour);
  }

  void draw_lane(const WorkerLane& lane, double top) {
    // At most one bar for each pixel of each level.
    std::vector<double> drawn_to(model_.depth, frame_.clip().left());
    for (const auto& [span, depth, task] : lane.bars) {
      const double left = axis_.x_of(span->start_us);
      const double right = axis_.x_of(span->end_us);
      if (left > frame_.clip().right()) break;
      if (right <= drawn_to[depth]) continue;
      const QRectF box = QRectF(left, top + depth * bar_height_, std::max(right - left, 1.0), bar_height_ - 1)
                             .intersected(frame_.clip().adjusted(-2, -bar_height_, 2, bar_height_));
      drawn_to[depth] = box.right();
      draw_bar(box, span->kind, task);
      if (task >= 0 && bar_height_ >= 14) draw_name(box.adjusted(4, 0, -2, 0), *span);
      if (span->origin && box.width() >= 4) frame_.highlight(box, span->origin);
      frame_.hotspot(
          {box, [span](QPointF) { return describe(*span); }, span->origin ? Selection::of(span->origin) : Selection()});
    }
  }

  void draw_name(QRectF area, const Timeline::Span& span) {
    if (area.width() < 12 || frame_.width_of(span.name) > area.width()) return;
    frame_.flow(area, span.name, {colours_.text}, 5);
    if (frame_.width_of(span.iterations) <= area.width()) frame_.text(area, span.iterations, {colours_.muted});
  }

  void draw_footer(QRectF area, const std::string& footnote) {
    using Kind = Timeline::Span::Kind;
    std::vector<Frame::LegendEntry> entries = {
        {[&](const QRectF& box) { draw_bar(box, Kind::Semaphore, -1); }, "waits for a semaphore"},
        {[&](const QRectF& box) { draw_bar(box, Kind::Join, -1); }, "waits for its tasks"}};
    for (int task = 0; task < std::ssize(model_.tasks); ++task)
      entries.push_back({[this, task](const QRectF& box) { draw_bar(box, Kind::Task, task); }, model_.tasks[task]});
    take_left(area, frame_.legend(area, entries));
    frame_.text(area, footnote, {colours_.muted});
    frame_.explain(area, footnote);
  }

  Frame& frame_;
  const Colours& colours_;
  const WorkerLanes& model_;
  TimeAxis axis_;
  double bar_height_ = 0;
};

}  // namespace

void draw_lanes(Frame& frame, QRectF area, const TimingSheet& sheet, const WorkerLanes& lanes, Viewport& viewport) {
  LanesPicture(frame, lanes).draw(area, sheet, viewport);
}

}  // namespace stepwell
