#include "views/text/text_pane.h"

#include <QApplication>
#include <QClipboard>
#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <algorithm>

#include "core/support/text.h"
#include "views/canvas/canvas.h"
#include "views/common/controls.h"
#include "views/session/debugging.h"

namespace stepwell {
namespace {

using Mark = PageLine::Mark;

constexpr int top_margin = 3;

bool has(const PageLine& line, const Debugging::Mark& mark) {
  return line.origin != nullptr && line.mark != Mark::Removed && *line.origin == mark.statement &&
         line.number == mark.line;
}

QString provenance(const PageLine& line) {
  const SourceRange source = line.selection().where();
  const QString place = source.known() ? QString("line %1 of the source").arg(source.line) : QString();
  if (line.origin == nullptr || !*line.origin || (*line.origin)->pass == "source") {
    return place.isEmpty() ? place : "From " + place;
  }
  return "Made by " + to_qt((*line.origin)->pass) + (place.isEmpty() ? place : ", for " + place);
}

}  // namespace

TextPane::TextPane(Session& session, Theme& theme) : session_(session), theme_(theme), code_(theme) {
  scroll_only_vertically(*this);
  setContextMenuPolicy(Qt::ActionsContextMenu);
  viewport()->setMouseTracking(true);
  offer_copy("Copy Selected Lines", [this] {
    if (current_row_ < 0) return std::string();
    return page_.text(current_side_, std::min(anchor_row_, current_row_), std::max(anchor_row_, current_row_));
  });
  connect(&session, &Session::highlight_changed, viewport(), qOverload<>(&QWidget::update));
  for (const auto signal : {&Debugging::breakpoints_changed, &Debugging::marks_changed}) {
    connect(&session.debugging(), signal, viewport(), qOverload<>(&QWidget::update));
  }
  connect(&theme, &Theme::changed, this, [this] {
    code_.emplace(theme_);
    lay_out();
  });
}

void TextPane::set_page(Page page) {
  page_ = std::move(page);
  current_row_ = anchor_row_ = -1;
  current_side_ = page_.sides - 1;
  lay_out();
}

void TextPane::set_dimmed(bool dimmed) {
  dimmed_ = dimmed;
  viewport()->update();
}

void TextPane::set_heat(HeatMargin heat) {
  heat_ = std::move(heat);
  lay_out();
}

int TextPane::marked_row(char letter) const {
  const std::vector<Debugging::Mark>& marks = session_.debugging().marks();
  const auto mark = std::ranges::find(marks, letter, &Debugging::Mark::letter);
  if (mark == marks.end()) return -1;
  const auto row =
      std::ranges::find_if(page_.rows, [&](const PageRow& each) { return has(each.sides[page_.sides - 1], *mark); });
  return row == page_.rows.end() ? -1 : static_cast<int>(row - page_.rows.begin());
}

bool TextPane::reveal_debugger() {
  const int row = marked_row(Debugging::here);
  if (row >= 0 && !in_sight(row)) scroll_to(row);
  return row >= 0;
}

const HeatCell* TextPane::heat_of(const PageLine& line, int side) const {
  const bool is_newer = side == page_.sides - 1 && line.mark != Mark::Removed && line.mark != Mark::Absent;
  const auto found = heat_.find(line.number);
  return is_newer && found != heat_.end() ? &found->second : nullptr;
}

void TextPane::offer_copy(const QString& title, std::function<std::string()> make) {
  addAction(title, this, [make = std::move(make)] {
    if (const std::string text = make(); !text.empty()) QApplication::clipboard()->setText(to_qt(text));
  });
}

void TextPane::lay_out() {
  int highest = 99;
  for (const PageRow& row : page_.rows) highest = std::max({highest, row.sides[0].number, row.sides[1].number});
  heat_width_ = heat_.empty() ? 0 : qRound(code_->width("9999")) + 8;
  gutter_ = heat_width_ + qRound(code_->width(std::to_string(highest) + " + ")) + 6;
  const int side_width = viewport()->width() / page_.sides;
  columns_ = static_cast<int>((side_width - gutter_ - 4) / code_->letter_width());

  tops_.assign(1, 0);
  for (const PageRow& row : page_.rows) {
    size_t height = 1;
    for (const PageLine& line : row.sides) {
      if (std::ssize(line.text) > columns_) height = std::max(height, wrap_line(line.text, columns_).size());
    }
    tops_.push_back(tops_.back() + static_cast<int>(height));
  }
  const int lines_in_sight = std::max(1, (viewport()->height() - top_margin) / code_->line_height());
  verticalScrollBar()->setPageStep(lines_in_sight);
  verticalScrollBar()->setRange(0, std::max(0, tops_.back() - lines_in_sight));
  viewport()->update();
}

void TextPane::resizeEvent(QResizeEvent* /*event*/) {
  const int top_row = row_at(top_margin);
  lay_out();
  if (top_row < std::ssize(page_.rows)) verticalScrollBar()->setValue(tops_[top_row]);
}

QRect TextPane::row_area(int row) const {
  const int height = code_->line_height();
  return {0, top_margin + (tops_[row] - verticalScrollBar()->value()) * height, viewport()->width(),
          (tops_[row + 1] - tops_[row]) * height};
}

/// One past the last row for a point below it.
int TextPane::row_at(int y) const {
  const int line = std::max(0, verticalScrollBar()->value() + (y - top_margin) / code_->line_height());
  return static_cast<int>(std::ranges::upper_bound(tops_, line) - tops_.begin()) - 1;
}

int TextPane::side_at(int x) const {
  return page_.sides == 2 && x >= viewport()->width() / 2 ? 1 : 0;
}

const PageLine* TextPane::line_at(QPoint point) const {
  const int row = row_at(point.y());
  return row < std::ssize(page_.rows) ? &page_.rows[row].sides[side_at(point.x())] : nullptr;
}

bool TextPane::in_sight(int row) const {
  return viewport()->rect().contains(row_area(row));
}

void TextPane::scroll_to(int row) {
  const int context = std::min(3, verticalScrollBar()->pageStep() / 5);
  if (row >= std::ssize(page_.rows)) return;
  // From the start of a row, not from the middle of a wrapped one.
  verticalScrollBar()->setValue(*std::ranges::lower_bound(tops_, tops_[row] - context));
}

bool TextPane::reveal_words() {
  const std::string& words = session_.sought_words();
  if (words.empty()) return false;
  const auto found = std::ranges::find_if(page_.rows, [&](const PageRow& row) {
    const PageLine& line = row.sides[page_.sides - 1];
    return line.mark != PageLine::Mark::Removed && line.text.find(words) != std::string_view::npos;
  });
  if (found != page_.rows.end()) scroll_to(static_cast<int>(found - page_.rows.begin()));
  return found != page_.rows.end();
}

bool TextPane::reveal(const Selection& selection) {
  if (reveal_words()) return true;
  const int marked = marked_row(Debugging::here);
  const int row = marked >= 0 && page_.rows[marked].relates_to(selection) ? marked : page_.find(selection);
  if (row >= 0 && !in_sight(row)) scroll_to(row);
  return row >= 0;
}

void TextPane::set_current_row(int row) {
  current_row_ = anchor_row_ = row;
  if (!in_sight(row)) scroll_to(row);
  viewport()->update();
}

void TextPane::walk_changes(int direction) {
  int row = page_.next_change(current_row(), direction);
  if (row < 0) row = page_.next_change(direction > 0 ? -1 : static_cast<int>(page_.rows.size()), direction);
  if (row >= 0) set_current_row(row);
}

void TextPane::pin(const Selection& selection) {
  // The page may be of an older trace for a moment, and selecting may replace it, so nothing of it is used afterwards.
  selecting_ = true;
  session_.select(selection);
  selecting_ = false;
}

void TextPane::mousePressEvent(QMouseEvent* event) {
  const int row = row_at(event->pos().y());
  if (event->button() != Qt::LeftButton) return;
  if (row == std::ssize(page_.rows)) return pin({});
  if (page_.rows[row].is_fold()) return Q_EMIT unfold_requested(row);
  current_row_ = row;
  viewport()->update();
  if (event->modifiers().testFlag(Qt::ShiftModifier) && anchor_row_ >= 0) return;
  anchor_row_ = row;
  current_side_ = side_at(event->pos().x());
  const Selection clicked = line_at(event->pos())->selection();
  pin(clicked == session_.selection() ? Selection{} : clicked);
}

void TextPane::mouseMoveEvent(QMouseEvent* event) {
  const int row = row_at(event->pos().y());
  const int last = static_cast<int>(page_.rows.size()) - 1;
  if (event->buttons().testFlag(Qt::LeftButton) && anchor_row_ >= 0) {
    current_row_ = std::min(row, last);
    const int y = event->pos().y();
    verticalScrollBar()->setValue(verticalScrollBar()->value() + (y > viewport()->height()) - (y < 0));
    return viewport()->update();
  }
  viewport()->setCursor(row <= last && page_.rows[row].is_fold() ? Qt::PointingHandCursor : Qt::ArrowCursor);
  const PageLine* line = line_at(event->pos());
  session_.hover(line ? line->selection() : Selection{});
}

void TextPane::keyPressEvent(QKeyEvent* event) {
  const int last = static_cast<int>(page_.rows.size()) - 1;
  const int step = (event->key() == Qt::Key_Down) - (event->key() == Qt::Key_Up);
  if (last < 0) return QAbstractScrollArea::keyPressEvent(event);
  if (event->matches(QKeySequence::Copy)) {
    actions().constFirst()->trigger();
  } else if (event->matches(QKeySequence::SelectAll)) {
    anchor_row_ = 0;
    current_row_ = last;
  } else if (event->key() == Qt::Key_Home || event->key() == Qt::Key_End) {
    set_current_row(event->key() == Qt::Key_Home ? 0 : last);
  } else if (event->key() == Qt::Key_Return && current_row_ >= 0 && page_.rows[current_row_].is_fold()) {
    Q_EMIT unfold_requested(current_row_);
  } else if (step != 0) {
    const int anchor = anchor_row_;
    set_current_row(std::clamp(current_row_ < 0 ? row_at(top_margin) : current_row_ + step, 0, last));
    if (event->modifiers().testFlag(Qt::ShiftModifier) && anchor >= 0) {
      anchor_row_ = anchor;
    } else {
      pin(page_.rows[current_row_].sides[current_side_].selection());
    }
  } else {
    QAbstractScrollArea::keyPressEvent(event);
  }
  viewport()->update();
}

bool TextPane::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::Leave) session_.hover({});
  if (event->type() != QEvent::ToolTip) return QAbstractScrollArea::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const PageLine* line = line_at(help->pos());
  QString text = line && session_.trace() ? provenance(*line) : QString();
  const HeatCell* heat = line ? heat_of(*line, side_at(help->pos().x())) : nullptr;
  if (heat != nullptr && help->pos().x() % (viewport()->width() / page_.sides) < gutter_)
    text = tooltip_markup(heat->tip);
  QToolTip::showText(help->globalPos(), text, viewport());
  return true;
}

void TextPane::paintEvent(QPaintEvent* /*event*/) {
  const Colours& colours = theme_.colours();
  QPainter painter(viewport());
  const QRect all = viewport()->rect();
  painter.fillRect(all, colours.base);
  if (dimmed_) painter.setOpacity(0.5);
  const int side_width = all.width() / page_.sides;
  const auto [first_selected, last_selected] = std::minmax(anchor_row_, current_row_);
  for (int index = row_at(top_margin); index < std::ssize(page_.rows); ++index) {
    const PageRow& row = page_.rows[index];
    const QRect area = row_area(index);
    if (area.top() > all.bottom()) break;
    if (row.is_fold()) paint_fold(painter, area, row);
    for (int side = 0; side < page_.sides && !row.is_fold(); ++side) {
      const QRect cell(side * side_width, area.top(), side_width, area.height());
      const bool selected = side == current_side_ && index >= first_selected && index <= last_selected;
      if (selected && first_selected != last_selected) painter.fillRect(cell, colours.current);
      paint_background(painter, cell, row.sides[side]);
      paint_margin(painter, cell, row.sides[side], side);
      paint_text(painter, cell, row.sides[side]);
    }
    if (index == current_row_) painter.fillRect(QRect(0, area.top(), 2, area.height()), colours.accent);
  }
  code_->flush(painter);
  if (page_.sides == 2) painter.fillRect(QRect(side_width, 0, 1, all.height()), colours.border);
}

void TextPane::paint_fold(QPainter& painter, const QRect& area, const PageRow& row) const {
  painter.fillRect(area, theme_.colours().panel);
  theme_.icon("fold").paint(&painter, QRect(gutter_ - 22, area.center().y() - 5, 12, 12));
  painter.setFont(theme_.small_font());
  painter.setPen(theme_.colours().muted);
  painter.drawText(area.adjusted(gutter_, 0, 0, 0), Qt::AlignVCenter,
                   to_qt(count_of(row.folded.end - row.folded.begin, "unchanged line")));
}

void TextPane::paint_background(QPainter& painter, const QRect& area, const PageLine& line) const {
  const Colours& colours = theme_.colours();
  if (line.mark == Mark::Absent) return painter.fillRect(area, mix(colours.base, colours.panel, 0.6));
  if (line.mark != Mark::Same)
    painter.fillRect(area, line.mark == Mark::Added ? colours.added_line : colours.removed_line);
  if (line.relates_to(session_.selection())) {
    // A changed line is lit only in the gutter, so that its own colour can still be told.
    const QRect lit(area.topLeft(), QSize(line.mark == Mark::Same ? area.width() : gutter_ - 4, area.height()));
    painter.fillRect(lit, mix(colours.base, colours.pinned, colours.pinned.alphaF()));
    painter.fillRect(QRect(area.left() + gutter_ - 5, area.top(), 2, area.height()), colours.pinned_edge);
  } else if (line.relates_to(session_.hovered())) {
    painter.fillRect(area, colours.hovered);
  }
}

void TextPane::paint_margin(QPainter& painter, const QRect& area, const PageLine& line, int side) {
  const Colours& colours = theme_.colours();
  if (const HeatCell* heat = heat_of(line, side)) {
    painter.fillRect(QRect(area.topLeft(), QSize(heat_width_ - 2, area.height())), heat_colour(colours, heat->level));
    code_->add({area.left() + heat_width_ - 5 - code_->width(heat->label), area.top() + 0.0}, heat->label,
               heat->level > 0 ? colours.text : colours.faint);
  }
  if (line.origin != nullptr && !line.text.ends_with('}')) paint_marks(painter, area, line);
}

void TextPane::paint_marks(QPainter& painter, const QRect& area, const PageLine& line) {
  const Colours& colours = theme_.colours();
  const double middle = area.top() + code_->line_height() / 2.0;
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  for (const Selection& breakpoint : session_.debugging().breakpoints()) {
    painter.setBrush(colours.error);
    if (std::ranges::count(breakpoint.origins, *line.origin) > 0)
      painter.drawEllipse(QPointF(area.left() + heat_width_ + 4, middle), 3, 3);
  }
  // A kernel's statements are indented, which leaves room for these.
  double left = area.left() + gutter_ - 1;
  for (const Debugging::Mark& mark : session_.debugging().marks()) {
    if (!has(line, mark)) continue;
    if (mark.letter == Debugging::here) {
      painter.setBrush(colours.accent);
      painter.drawPolygon(QPolygonF({{left, middle - 5}, {left + 8, middle}, {left, middle + 5}}));
    } else {
      painter.fillRect(QRectF(left, area.top() + 1, code_->letter_width() + 4, code_->line_height() - 2),
                       colours.error);
      code_->add({left + 2, area.top() + 0.0}, std::string(1, mark.letter), colours.base);
    }
    left += code_->letter_width() + 5;
  }
  painter.restore();
}

void TextPane::paint_text(QPainter& painter, const QRect& area, const PageLine& line) {
  if (line.mark == Mark::Absent) return;
  const Colours& colours = theme_.colours();
  const bool added = line.mark == Mark::Added;
  const double left = area.left() + gutter_;
  const std::string number = std::to_string(line.number);
  code_->add({left - code_->width(number + " + "), area.top() + 0.0}, number, colours.faint);
  if (line.mark != Mark::Same) {
    code_->add({left - code_->width("+ ") - 1, area.top() + 0.0}, added ? "+" : "−",
               added ? colours.added : colours.removed);
  }

  std::vector<Style> styles(line.text.size());
  bool in_comment = false;
  style_line(line.language.value_or(page_.language), line.text, in_comment, styles);
  double top = area.top();
  for (const Segment& segment : wrap_line(line.text, columns_)) {
    const auto x_of = [&](int offset) {
      const int length = std::clamp(offset, segment.begin, segment.end) - segment.begin;
      return left + segment.indent * code_->letter_width() + code_->width(line.text.substr(segment.begin, length));
    };
    if (top > -code_->line_height() && top < viewport()->height()) {
      for (const TextSpan& span : line.spans) {
        const QRectF token(QPointF(x_of(span.offset), top + 1),
                           QPointF(x_of(span.offset + span.length), top + code_->line_height() - 1));
        if (token.width() > 0) painter.fillRect(token, added ? colours.added_token : colours.removed_token);
      }
      const int length = segment.end - segment.begin;
      code_->add({x_of(0), top}, line.text.substr(segment.begin, length),
                 std::span(styles).subspan(segment.begin, length));
    }
    top += code_->line_height();
  }
}

}  // namespace stepwell
