#include "views/timings/timings_picture.h"

#include <algorithm>
#include <cmath>

#include "views/canvas/quantities.h"
#include "views/timings/time_axis.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
constexpr double row_height = 24;

bool is_kernel(const TimingRow& row) {
  return row.kind == RunEvent::Kind::Launch;
}

std::string suffix_of(const TimingRow& row) {
  const std::string direction = is_kernel(row)                             ? ""
                                : row.kind == RunEvent::Kind::CopyToDevice ? "to device"
                                                                           : "to host";
  return row.count > 1 ? direction + " ×" + with_commas(row.count) : direction;
}

std::string size_of(const TimingRow& row) {
  if (is_kernel(row)) return row.shape;
  const std::optional<double> rate = row.gigabytes_per_second();
  return format_bytes(row.bytes) + (rate ? " at " + three_digits(*rate) + " GB/s" : "");
}

class SheetPicture {
 public:
  SheetPicture(Frame& frame, const TimingSheet& sheet) : frame_(frame), colours_(frame.colours), sheet_(sheet) {}

  void draw(QRectF area, Viewport& viewport) {
    QRectF title = take_top(area, line + 4);
    frame_.flow(title, sheet_.title, {colours_.text, Face::Strong});
    frame_.text(title, sheet_.subtitle, {colours_.muted, Face::Plain});
    draw_footer(take_bottom(area, line));
    if (sheet_.rows.empty()) {
      frame_.paragraph(area, "This run launched no GPU kernel.", {colours_.muted, Face::Plain, Qt::AlignCenter});
      return;
    }
    headings_ = take_top(area, line);
    frame_.horizontal(area.left(), area.right(), area.top(), colours_.border);
    body_ = area;
    double name_width = 0;
    double size_width = 30;
    for (const TimingRow& row : sheet_.rows) {
      name_width =
          std::max(name_width, frame_.width_of(row.name, Face::Strong) + frame_.width_of(suffix_of(row), Face::Plain));
      size_width = std::max(size_width, frame_.width_of(size_of(row), Face::Plain));
    }
    const bool narrow = area.width() < 640;
    const QRectF names = take_left(area, std::min(name_width + 66, 0.3 * area.width()));
    const QRectF work = take_left(area, narrow ? 0 : size_width + 4);
    const QRectF figures = take_left(area, !sheet_.timed ? 150 : sheet_.compared ? 130 : 70);
    take_left(area, 16);
    const auto count = std::ssize(sheet_.rows);
    const double height = std::clamp(std::floor(area.height() / count), line, row_height + 6);
    const QSizeF fitted(area.width(), std::max(area.height(), count * height));
    const QRectF whole = frame_.zoomable({&viewport, {area, fitted, {sheet_.timed ? 4096.0 : 1.0, 1}}});
    rows_ = {whole.top(), height, count};

    draw_names(names, work);
    if (sheet_.timed) {
      draw_medians(figures);
      draw_time_axis(area, whole);
    } else {
      QRectF threads = figures;
      draw_numbers(take_left(threads, 58), "launches", [](const TimingRow& row) { return row.count; });
      draw_numbers(threads, "threads", [](const TimingRow& row) { return row.threads; });
      draw_counter(take_left(area, area.width() / 2), &Costs::bank_conflicts, "bank conflicts",
                   "Over all warp-wide accesses to shared memory, the cycles beyond the fewest that they need.");
      draw_counter(area, &Costs::global_sectors, "global sectors",
                   "Over all warp-wide loads and stores of global memory, the distinct 32-byte sectors.");
    }
  }

 private:
  void heading(const QRectF& column, const std::string& words, Qt::Alignment alignment) {
    frame_.text({column.left(), headings_.top(), column.width(), line}, words,
                {colours_.muted, Face::Small, alignment});
  }

  void for_each_cell(const QRectF& column, FunctionRef<void(const TimingRow&, QRectF)> action) {
    const Frame::Clip clip(frame_, column);
    for (int64_t index = rows_.at(column.top()); index <= rows_.at(column.bottom()); ++index) {
      action(sheet_.rows[index], {column.left(), rows_.edge(index), column.width(), rows_.size});
    }
  }

  /// A copy is hatched, so that it differs from a kernel by more than its colour.
  void draw_bar(const QRectF& box, bool kernel) {
    const int series = kernel ? 0 : 1;
    frame_.fill(box, kernel ? mix(colours_.base, frame_.theme.series(series), 0.6) : frame_.theme.series_fill(series));
    if (!kernel) frame_.hatch(box, frame_.theme.series(series));
    frame_.outline(box, frame_.theme.series(series));
  }

  void draw_spread(double left, double right, double y) {
    frame_.horizontal(left, right, y, colours_.text);
    for (const double x : {left, right}) frame_.vertical(x, y - 3, y + 3, colours_.text);
  }

  void draw_footer(QRectF area) {
    std::vector<Frame::LegendEntry> entries;
    if (sheet_.timed) {
      entries = {
          {[&](const QRectF& box) { draw_bar(box, true); }, "kernel"},
          {[&](const QRectF& box) { draw_bar(box, false); }, "copy"},
          {[&](const QRectF& box) { draw_spread(box.left(), box.right(), box.center().y()); }, "fastest to slowest"}};
    }
    if (sheet_.compared) {
      entries.push_back(
          {[&](const QRectF& box) { frame_.fill(box.adjusted(0, 5, 0, -4), colours_.muted); }, "baseline"});
    }
    take_left(area, frame_.legend(area, entries));
    frame_.text(area, sheet_.footnote, {colours_.muted});
    frame_.explain(area, sheet_.footnote);
  }

  void draw_names(const QRectF& names, const QRectF& work) {
    for_each_cell(body_, [&](const TimingRow& row, QRectF cell) {
      frame_.horizontal(cell.left(), cell.right(), cell.bottom(), colours_.grid);
      frame_.highlight(cell, row.origin);
      frame_.hotspot({cell, [&row](QPointF) { return row.describe(); }, Selection::of(row.origin)});
    });
    heading(names.adjusted(4, 0, 0, 0), "step", Qt::AlignLeft);
    for_each_cell(names, [&](const TimingRow& row, QRectF cell) {
      cell.adjust(4, 0, -6, 0);
      frame_.text(take_left(cell, 42), is_kernel(row) ? "kernel" : "copy", {colours_.muted, Face::Plain});
      frame_.flow(cell, row.name, {colours_.text, Face::Strong}, 5);
      frame_.text(cell, suffix_of(row), {colours_.muted, Face::Plain});
    });
    heading(work, "size", Qt::AlignLeft);
    for_each_cell(work, [&](const TimingRow& row, QRectF cell) {
      frame_.text(cell, size_of(row), {colours_.text, Face::Plain});
    });
  }

  /// Less is better for every figure here.
  void draw_change(const QRectF& cell, double now, double before, bool is_noise) {
    const QColor colour = now == before || is_noise ? colours_.muted : now < before ? colours_.success : colours_.error;
    frame_.text(cell, is_noise ? "noise" : format_change(now, before), {colour, Face::Plain, Qt::AlignRight});
  }

  void draw_medians(QRectF column) {
    const QRectF medians = take_left(column, 70);
    heading(medians, "median", Qt::AlignRight);
    for_each_cell(medians, [&](const TimingRow& row, QRectF cell) {
      frame_.text(cell, row.costs.time ? format_time(row.costs.time->median_us) : "not timed",
                  {colours_.text, Face::Strong, Qt::AlignRight});
    });
    heading(column, "change", Qt::AlignRight);
    for_each_cell(column, [&](const TimingRow& row, QRectF cell) {
      const std::optional<Timing>& now = row.costs.time;
      const std::optional<Timing>& before = row.baseline.time;
      if (!now || !before) return;
      draw_change(cell, now->median_us, before->median_us, stepwell::is_noise(*before, *now));
    });
  }

  void draw_time_axis(const QRectF& area, const QRectF& whole) {
    if (sheet_.end_us <= 0 || whole.width() < 20) return;
    const double pixels_per_us = (whole.width() - 4) / sheet_.end_us;
    const TimeAxis axis{whole.left() + 1, pixels_per_us};
    draw_ticks(frame_, axis, {area.topLeft(), QPointF(area.right(), std::min(area.bottom(), rows_.edge(rows_.count)))});
    for_each_cell(area, [&](const TimingRow& row, QRectF cell) {
      const auto span = [&](double length, double top, double height) {
        return QRectF(axis.x_of(row.start_us), top, std::max(2.0, length * pixels_per_us), height);
      };
      const double height = std::min(14.0, cell.height() - 9);
      const double top = std::round(cell.center().y() - height / 2 - (sheet_.compared ? 2 : 0));
      if (row.baseline.time) frame_.fill(span(row.baseline.time->median_us, top + height + 1, 3), colours_.muted);
      const std::optional<Timing>& time = row.costs.time;
      if (!time) return;
      draw_bar(span(time->median_us, top, height), is_kernel(row));
      if (time->samples > 1)
        draw_spread(axis.x_of(row.start_us + time->min_us), axis.x_of(row.start_us + time->max_us), top + height / 2);
    });
  }

  void draw_numbers(const QRectF& column, const std::string& name, FunctionRef<int64_t(const TimingRow&)> number) {
    heading(column, name, Qt::AlignRight);
    for_each_cell(column, [&](const TimingRow& row, QRectF cell) {
      if (is_kernel(row)) frame_.text(cell, with_commas(number(row)), {colours_.text, Face::Plain, Qt::AlignRight});
    });
  }

  void draw_counter(QRectF column, Size Costs::* counter, const std::string& name, const std::string& meaning) {
    int64_t most = 1;
    for (const TimingRow& row : sheet_.rows) {
      most = std::max({most, (row.costs.*counter).value_or(0), (row.baseline.*counter).value_or(0)});
    }
    const double number_width = std::min(92.0, column.width());
    heading({column.left(), 0, number_width, 0}, name, Qt::AlignRight);
    frame_.explain({column.left(), headings_.top(), number_width, line}, name + "\n" + meaning);
    for_each_cell(column, [&](const TimingRow& row, QRectF cell) {
      const Size& now = row.costs.*counter;
      const Size& before = row.baseline.*counter;
      if (!now) return;
      const bool estimate = counter == &Costs::bank_conflicts && row.conflicts_estimated;
      frame_.text(take_left(cell, number_width), (estimate ? "≈ " : "") + with_commas(*now),
                  {colours_.text, Face::Strong, Qt::AlignRight});
      const QRectF change = take_left(cell, sheet_.compared ? 56 : 0);
      if (before) draw_change(change, *now, *before, false);
      cell.adjust(10, 0, -10, 0);
      // A bar means something only beside another.
      if (cell.width() < 30 || (!before && std::ranges::count_if(sheet_.rows, is_kernel) < 2)) return;
      const double top = std::round(cell.center().y() - (sheet_.compared ? 6 : 4));
      frame_.fill({cell.left(), top, cell.width() * *now / most, 8}, mix(colours_.base, frame_.theme.series(0), 0.6));
      if (before) frame_.fill({cell.left(), top + 9, cell.width() * *before / most, 3}, colours_.muted);
    });
  }

  Frame& frame_;
  const Colours& colours_;
  const TimingSheet& sheet_;
  QRectF headings_;
  QRectF body_;
  Cells rows_;
};

}  // namespace

void draw_sheet(Frame& frame, QRectF area, const TimingSheet& sheet, Viewport& viewport) {
  SheetPicture(frame, sheet).draw(area, viewport);
}

void draw_history(Frame& frame, QRectF area, const RunHistory& history, Viewport& viewport,
                  const std::function<void(int number)>& show) {
  const Colours& colours = frame.colours;
  double slowest = 0;
  for (const HistoryEntry& entry : history.entries) slowest = std::max(slowest, entry.kernel_us.value_or(0));
  const QRectF title = take_top(area, line + 4).adjusted(6, 0, -6, 0);
  frame.text(title, "Runs", {colours.text, Face::Strong});
  if (slowest > 0) frame.text(title, "time in kernels", {colours.muted, Face::Small, Qt::AlignRight});
  const QSizeF fitted(area.width(), std::max(area.height(), row_height * history.entries.size()));
  QRectF rest = frame.zoomable({&viewport, {area, fitted, {1, 1}}});
  const Frame::Clip clip(frame, area);
  for (const HistoryEntry& entry : history.entries) {
    QRectF row = take_top(rest, row_height);
    if (entry.number == history.shown) {
      frame.fill(row, colours.current);
      frame.fill({row.left(), row.top(), 2, row.height()}, colours.accent);
    }
    frame.hotspot({row,
                   [&entry](QPointF) { return entry.description; },
                   {},
                   [show, number = entry.number](QPointF) { show(number); }});
    row.adjust(6, 0, -6, 0);
    const double lift = slowest > 0 ? -2 : 0;
    frame.text(take_left(row, 22).translated(0, lift), std::to_string(entry.number), {colours.muted, Face::Plain});
    if (entry.kernel_us && slowest > 0) {
      frame.fill({row.left(), row.bottom() - 4, row.width() * *entry.kernel_us / slowest, 2}, frame.theme.series(0));
    }
    row.translate(0, lift);
    const TextStyle figure = {entry.kernel_us ? colours.text : colours.muted, Face::Plain, Qt::AlignRight};
    take_right(row, frame.text(row, entry.figure, figure) + 8);
    if (entry.number == history.baseline) {
      take_right(row, frame.text(row, "baseline", {colours.accent, Face::Small, Qt::AlignRight}) + 8);
    }
    frame.text(row, entry.label, {colours.text, Face::Plain});
  }
}

}  // namespace stepwell
