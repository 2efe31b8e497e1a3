#include "views/prefetch/prefetch_picture.h"

#include <algorithm>
#include <cmath>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;

enum class Fate { Useful, Wasted, Missed };
struct FateLook {
  Fate fate;
  const char* name;
  const char* meaning;
  int series;
  int64_t LineShares::* count;
};
constexpr FateLook looks[] = {{Fate::Useful, "useful", "fetched, and then touched", 0, &LineShares::useful},
                              {Fate::Wasted, "wasted", "fetched, but not touched", 1, &LineShares::wasted},
                              {Fate::Missed, "missed", "touched, but not fetched", 3, &LineShares::missed}};

int64_t floor_divide(int64_t value, int64_t by) {
  return (value < 0 ? value - by + 1 : value) / by;
}

class PrefetchPicture {
 public:
  PrefetchPicture(Frame& frame, const PrefetchReport& report)
      : frame_(frame), colours_(frame.colours), report_(report), use_(report.use) {
    choose_window();
  }

  void draw(Viewport& viewport, const std::function<void(int64_t)>& go_to) {
    QRectF area = frame_.bounds.adjusted(12, 4, -12, -3);
    draw_title(take_top(area, line + 4));
    draw_legend(take_bottom(area, line));
    draw_along(take_bottom(area, 2 * line + 4).adjusted(0, 6, 0, -2), go_to);
    const QRectF labels = take_left(area, label_width);
    const QRectF left = take_left(area, (area.width() - 20) / 2);
    take_left(area, 20);
    draw_buffer(left, viewport, "Fetched at " + use_.iteration(0), true);
    draw_buffer(area, viewport, "Touched at " + use_.iteration(use_.offset), false);
    draw_row_labels(labels.adjusted(0, line, -6, -line));
  }

 private:
  static constexpr double label_width = 64;

  /// The rows that hold such lines, with one more on each side, and the columns likewise.
  void choose_window() {
    std::set<int64_t> rows;
    int64_t first = use_.row_length;
    int64_t end = 0;
    for (const std::set<int64_t>* lines : {&use_.fetched, &use_.touched}) {
      for (const int64_t number : *lines) {
        const int64_t low = number * use_.line_elements;
        // The last line may reach past the buffer's end, and that part is no row.
        const int64_t high =
            (low < use_.elements ? std::min(low + use_.line_elements, use_.elements) : low + use_.line_elements) - 1;
        const int64_t top = floor_divide(low, use_.row_length);
        const int64_t bottom = floor_divide(high, use_.row_length);
        for (int64_t row = top - 1; row <= bottom + 1; ++row) {
          if ((row >= top && row <= bottom) || is_inside(row)) rows.insert(row);
        }
        first = top == bottom ? std::min(first, low - top * use_.row_length) : 0;
        end = top == bottom ? std::max(end, high - top * use_.row_length + 1) : use_.row_length;
      }
    }
    if (rows.empty()) rows = {0};
    for (const int64_t row : rows) {
      if (!rows_.empty() && *rows_.back() + 1 < row) rows_.emplace_back();
      rows_.emplace_back(row);
    }
    first_column_ = end == 0 ? 0 : std::max<int64_t>(first - 2 * use_.line_elements, 0);
    end_column_ = end == 0 ? use_.row_length : std::min(end + 2 * use_.line_elements, use_.row_length);
  }

  [[nodiscard]] bool is_inside(int64_t row) const { return row >= 0 && row * use_.row_length < use_.elements; }

  [[nodiscard]] const FateLook* look_of(int64_t number) const {
    const bool is_touched = use_.touched.contains(number);
    if (use_.fetched.contains(number)) return &looks[is_touched ? 0 : 1];
    return is_touched ? &looks[2] : nullptr;
  }

  /// Solid, hatched or hollow, so that colour is not the only signal.
  void draw_cell(const QRectF& box, const FateLook& look) {
    const QColor colour = frame_.theme.series(look.series);
    frame_.fill(box, look.fate == Fate::Useful   ? mix(colours_.base, colour, 0.55)
                     : look.fate == Fate::Wasted ? frame_.theme.series_fill(look.series)
                                                 : colours_.base);
    if (look.fate == Fate::Wasted) frame_.hatch(box, colour);
    if (box.width() >= 3 || look.fate != Fate::Useful) frame_.outline(box, colour, look.fate == Fate::Missed ? 2 : 1);
  }

  void draw_title(QRectF area) {
    frame_.highlight(area, use_.origin);
    frame_.hotspot({area, {}, Selection::of(use_.origin)});
    const LineShares shares = use_.shares();
    for (const FateLook& look : looks) {
      frame_.flow(area, shares.total() == 0 ? "0" : format_share(shares.*look.count, shares.total()),
                  {colours_.text, Face::Strong}, 4);
      frame_.flow(area, look.name, {colours_.text, Face::Plain}, 14);
    }
    const std::string caveat = use_.caveat();
    frame_.flow(area,
                fmt::format("of {}, each of {} bytes", grouped_count(shares.total(), "line"),
                            use_.line_elements * use_.buffer.type().bytes()),
                {colours_.muted, Face::Plain}, 14);
    frame_.text(area, caveat, {colours_.warning, Face::Plain});
    if (!caveat.empty()) frame_.explain(area, caveat);
  }

  void draw_legend(const QRectF& area) {
    std::vector<Frame::LegendEntry> entries;
    for (const FateLook& look : looks)
      entries.push_back(
          {[&](const QRectF& box) { draw_cell(box, look); }, fmt::format("{}: {}", look.name, look.meaning)});
    entries.push_back(
        {[&](const QRectF& box) { frame_.fill(box.adjusted(0, 5, 0, -4), colours_.text); }, "elements touched"});
    frame_.legend(area, entries);
  }

  void draw_buffer(QRectF area, Viewport& viewport, const std::string& title, bool is_fetched) {
    QRectF heading = take_top(area, line);
    frame_.flow(heading, title, {colours_.text, Face::Strong});
    frame_.text(heading, grouped_count(std::ssize(is_fetched ? use_.fetched : use_.touched), "line"),
                {colours_.muted, Face::Plain});
    const QRectF axis = take_bottom(area, line);
    const auto count = std::ssize(rows_);
    const double height = std::clamp(std::floor(area.height() / count), 6.0, 26.0);
    const QSizeF fitted(area.width(), std::max(area.height(), count * height));
    const QRectF whole = frame_.zoomable({&viewport, {area, fitted, {256, 1}}});
    row_cells_ = {whole.top(), height, count};
    columns_ = {whole.left(), whole.width() / (end_column_ - first_column_), end_column_ - first_column_};
    draw_axis({axis.left(), std::min(axis.top(), row_cells_.edge(count)), axis.width(), line});
    const Frame::Clip clip(frame_, area);
    for (int64_t place = row_cells_.at(area.top()); place <= row_cells_.at(area.bottom()); ++place) {
      if (rows_[place])
        draw_row(*rows_[place], {area.left(), row_cells_.edge(place), area.width(), height - 2}, is_fetched);
    }
  }

  void draw_axis(const QRectF& area) {
    const int64_t step = columns_.step_for(60);
    for (int64_t column = (first_column_ + columns_.at(area.left()) + step - 1) / step * step;; column += step) {
      const double x = columns_.edge(column - first_column_);
      if (x + 4 + frame_.width_of(with_commas(column)) > area.right()) return;
      if (x < area.left()) continue;
      frame_.vertical(x, area.top(), area.top() + 6, colours_.border);
      frame_.text({x + 3, area.top(), 60, line}, with_commas(column), {colours_.muted});
    }
  }

  void draw_row(int64_t row, const QRectF& strip, bool is_fetched) {
    const int64_t start = row * use_.row_length + first_column_;
    const auto box_of = [&](int64_t begin, int64_t end) {
      const double left = columns_.edge(std::max<int64_t>(begin - start, 0));
      return QRectF(left, strip.top(), columns_.edge(std::min(end - start, columns_.count)) - left, strip.height());
    };
    const int64_t low = start + columns_.at(strip.left());
    const int64_t high = start + columns_.at(strip.right());
    const int64_t size = use_.line_elements;
    if (is_inside(row)) frame_.fill(strip, colours_.panel);
    for (int64_t number = use_.line_of(low); is_inside(row) && size * columns_.size >= 5 && number * size <= high;
         ++number)
      frame_.vertical(box_of(number * size, number * size).left(), strip.top(), strip.bottom(), colours_.border);
    const std::set<int64_t>& lines = is_fetched ? use_.fetched : use_.touched;
    for (auto number = lines.lower_bound(use_.line_of(low)); number != lines.end() && *number * size <= high; ++number)
      draw_cell(box_of(*number * size, (*number + 1) * size), *look_of(*number));
    const std::set<int64_t>& elements = use_.touched_elements;
    for (auto element = elements.lower_bound(low); !is_fetched && element != elements.end() && *element <= high;) {
      const int64_t begin = *element;
      int64_t end = begin;
      for (; element != elements.end() && *element == end && end <= high; ++element) ++end;
      const QRectF run = box_of(begin, end);
      frame_.fill({run.left(), run.center().y() - 1, std::max(run.width(), 1.0), 2}, colours_.text);
    }
    frame_.hotspot({strip, [&use = use_, start, columns = columns_](QPointF point) {
                      return describe(use, start + columns.at(point.x()));
                    }});
  }

  static std::string describe(const PrefetchUse& use, int64_t element) {
    const int64_t number = use.line_of(element);
    const int64_t first = number * use.line_elements;
    return fmt::format("Line {} of {}\nElements {}..{}{}\n{} at {}, and {} at {}", with_commas(number),
                       use.buffer.name(), first, first + use.line_elements,
                       first < 0 || first >= use.elements ? ", outside the buffer" : "",
                       use.fetched.contains(number) ? "Fetched" : "Not fetched", use.iteration(0),
                       use.touched.contains(number) ? "touched" : "not touched", use.iteration(use.offset));
  }

  void draw_row_labels(const QRectF& area) {
    const Frame::Clip clip(frame_, area);
    const int64_t step = row_cells_.step_for(12);
    for (int64_t place = row_cells_.at(area.top()); place <= row_cells_.at(area.bottom()); ++place) {
      const std::optional<int64_t>& row = rows_[place];
      if (place % step != 0) continue;
      frame_.text({area.left(), row_cells_.edge(place + 0.5) - line / 2 - 1, area.width(), line},
                  !row              ? "⋮"
                  : is_inside(*row) ? "row " + with_commas(*row)
                                    : "outside",
                  {colours_.muted, Face::Small, Qt::AlignRight});
    }
  }

  void draw_along(QRectF area, const std::function<void(int64_t)>& go_to) {
    const PrefetchUse::Loop& loop = use_.loops[use_.from];
    const bool is_whole = std::ssize(report_.along) == loop.end - loop.begin;
    frame_.text(take_left(area, label_width).adjusted(0, 0, -6, 0), (is_whole ? "each " : "some ") + loop.name,
                {colours_.muted, Face::Small, Qt::AlignRight});
    const double width = std::min(area.width() / std::ssize(report_.along), 56.0);
    for (const auto& [index, shares] : report_.along) {
      QRectF cell = take_left(area, width).adjusted(0, 0, -2, 0);
      frame_.hotspot({cell,
                      [name = loop.name, index, &shares](QPointF) {
                        return fmt::format("{} = {}\n{} useful, {} wasted, {} missed\nClick to draw it.", name, index,
                                           shares.useful, shares.wasted, shares.missed);
                      },
                      {},
                      [go_to, index](QPointF) { go_to(index); }});
      if (index == loop.value) frame_.fill(cell.adjusted(-1, -2, 1, 2), colours_.current);
      const QRectF label = take_bottom(cell, line - 4);
      if (frame_.width_of(std::to_string(index)) <= label.width())
        frame_.text(label, std::to_string(index),
                    {index == loop.value ? colours_.text : colours_.muted, Face::Small, Qt::AlignCenter});
      if (shares.total() == 0) frame_.outline(cell, colours_.border);
      const double whole = cell.width();
      for (const FateLook& look : looks) {
        if (shares.*look.count > 0) draw_cell(take_left(cell, whole * (shares.*look.count) / shares.total()), look);
      }
    }
  }

  Frame& frame_;
  const Colours& colours_;
  const PrefetchReport& report_;
  const PrefetchUse& use_;
  /// Nothing stands for rows that are left out.
  std::vector<std::optional<int64_t>> rows_;
  int64_t first_column_ = 0;
  int64_t end_column_ = 0;
  /// Of the pane being drawn.
  Cells row_cells_;
  Cells columns_;
};

}  // namespace

void draw_prefetch(Frame& frame, const PrefetchReport& report, Viewport& viewport,
                   const std::function<void(int64_t)>& go_to) {
  PrefetchPicture(frame, report).draw(viewport, go_to);
}

}  // namespace stepwell
