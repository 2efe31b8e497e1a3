#include "views/passes/pass_list.h"

#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>

#include "core/support/text.h"
#include "views/common/controls.h"

namespace stepwell {
namespace {

using State = PassRow::State;

constexpr int row_height = 19;
constexpr int name_left = 28;
constexpr int time_width = 34;
constexpr int verdict_width = 20;

QString tip_of(const PassRow& row) {
  if (row.state == State::Heading) return {};
  QStringList lines = {row.pass ? to_qt(row.pass->summary) : "The program as it was read"};
  if (row.lines)
    lines << to_qt(fmt::format("Adds {} and removes {}", count_of(row.lines->added, "line"), row.lines->removed));
  if (row.state == State::Unchanged) lines << "Changes nothing in this program";
  if (row.state == State::Failed) lines << "Stops with an error: see Problems";
  if (row.state == State::NotReached) lines << "Not reached, because an earlier pass failed";
  if (row.verdict) lines << "Check: " + to_qt(to_string(*row.verdict));
  if (row.pass)
    lines << (row.pass->skippable() ? "Clear the box to skip it"
                                    : "It cannot be skipped: " + to_qt(row.pass->required_because));
  return tooltip_markup(lines.join('\n').toStdString());
}

class PassDelegate : public QStyledItemDelegate {
 public:
  PassDelegate(PassList& list, const Session& session, const Theme& theme)
      : QStyledItemDelegate(&list), list_(list), session_(session), theme_(theme) {}

  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
    return {0, qRound(row_height * theme_.magnification())};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& on_screen, const QModelIndex& index) const override {
    const double scale = theme_.magnification();
    QStyleOptionViewItem option = on_screen;
    option.rect = {0, 0, qRound(on_screen.rect.width() / scale), row_height};
    const PassRow& row = list_.rows()[index.row()];
    const bool checked = std::ranges::any_of(list_.rows(), [](const PassRow& any) { return any.verdict.has_value(); });
    const QRect time_area = option.rect.adjusted(0, 0, checked ? -verdict_width - 4 : -8, 0);
    const QRect lines_area = time_area.adjusted(0, 0, shows_times() ? -time_width : 0, 0);
    painter->save();
    painter->translate(on_screen.rect.topLeft());
    painter->scale(scale, scale);
    painter->setRenderHint(QPainter::Antialiasing);
    if (row.state == State::Heading) {
      paint_heading(*painter, option.rect, row);
      if (index.row() == 0) {
        theme_.labels().draw(*painter, lines_area.adjusted(0, 4, 0, 0), Qt::AlignRight, "lines");
        if (shows_times()) theme_.labels().draw(*painter, time_area.adjusted(0, 4, 0, 0), Qt::AlignRight, "ms");
      }
    } else {
      paint_background(*painter, option, row);
      paint_state(*painter, QRect(option.rect.left() + 9, option.rect.center().y() - 5, 12, 12), row);
      paint_name(*painter, lines_area.adjusted(name_left, 0, -paint_figures(*painter, lines_area, time_area, row), 0),
                 row);
      paint_verdict(*painter, QRect(option.rect.right() - verdict_width + 1, option.rect.top() + 2, 14, 14), row);
    }
    painter->restore();
  }

 private:
  /// Magnified names need that room.
  [[nodiscard]] bool shows_times() const { return !theme_.is_presenting(); }

  [[nodiscard]] bool is_current(const PassRow& row) const {
    return session_.trace() && row.takes_cursor() && row.pass == session_.pass();
  }

  void paint_heading(QPainter& painter, const QRect& area, const PassRow& row) const {
    QFont font = theme_.small_font();
    font.setWeight(QFont::DemiBold);
    painter.setFont(font);
    painter.setPen(theme_.colours().muted);
    theme_.labels().draw(painter, area.adjusted(9, 4, 0, 0), Qt::AlignLeft, to_qt(row.name));
    painter.setFont(theme_.small_font());
  }

  void paint_background(QPainter& painter, const QStyleOptionViewItem& option, const PassRow& row) const {
    const Colours& colours = theme_.colours();
    if (is_current(row)) {
      painter.fillRect(option.rect, colours.current);
    } else if (option.state.testFlag(QStyle::State_MouseOver)) {
      painter.fillRect(option.rect, colours.panel);
    }
    const bool made_selection = std::ranges::any_of(session_.selection().origins,
                                                    [&](const Origin& origin) { return origin->pass == row.name; });
    if (made_selection || is_current(row)) {
      painter.fillRect(QRect(option.rect.topLeft(), QSize(2, row_height)),
                       made_selection ? colours.pinned_edge : colours.accent);
    }
  }

  /// A box for a pass that may be skipped. For the others a dot, which is hollow if nothing changed.
  void paint_state(QPainter& painter, const QRect& area, const PassRow& row) const {
    const Colours& colours = theme_.colours();
    if (row.state == State::Failed)
      return theme_.icon("error", &Colours::error).paint(&painter, area.adjusted(-1, -1, 1, 1));
    painter.setPen(colours.faint);
    if (row.pass && row.pass->skippable()) {
      painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), 2.5, 2.5);
      if (!session_.options().skip.contains(row.name)) {
        theme_.icon("check", &Colours::text).paint(&painter, area.adjusted(1, 1, -1, -1));
      }
    } else {
      if (row.state == State::Changed) painter.setBrush(colours.faint);
      painter.drawEllipse(QRectF(area).center(), 2.5, 2.5);
    }
  }

  /// Returns the width taken at the right of `lines_area`.
  int paint_figures(QPainter& painter, const QRect& lines_area, const QRect& time_area, const PassRow& row) const {
    const Colours& colours = theme_.colours();
    painter.setFont(theme_.small_font());
    int taken = 0;
    const auto put = [&](const QString& text, const QColor& colour) {
      painter.setPen(colour);
      taken += qRound(theme_.labels().draw(painter, lines_area.adjusted(0, 0, -taken, 0), Qt::AlignRight, text)) + 4;
    };
    if (row.state == State::Skipped) put("skipped", colours.warning);
    if (row.state == State::Failed) put("failed", colours.error);
    if (row.lines && row.lines->removed > 0) put(QString("−%1").arg(row.lines->removed), colours.removed);
    if (row.lines && row.lines->added > 0) put(QString("+%1").arg(row.lines->added), colours.added);
    if (shows_times() && row.has_snapshot() && row.state != State::Skipped) {
      painter.setPen(colours.muted);
      theme_.labels().draw(painter, time_area, Qt::AlignRight,
                           QString::number(row.milliseconds, 'f', row.milliseconds < 10 ? 2 : 0));
    }
    return taken;
  }

  void paint_name(QPainter& painter, const QRect& area, const PassRow& row) const {
    const Colours& colours = theme_.colours();
    QFont font = theme_.font();
    font.setStrikeOut(row.state == State::Skipped);
    painter.setFont(font);
    const bool prominent = row.state == State::Changed || row.state == State::Failed || is_current(row);
    painter.setPen(prominent ? colours.text : row.state == State::NotReached ? colours.faint : colours.muted);
    if (row.verdict == Verdict::Fault) painter.setPen(colours.error);
    theme_.labels().draw(painter, area, Qt::AlignLeft, to_qt(row.name));
  }

  void paint_verdict(QPainter& painter, const QRect& area, const PassRow& row) const {
    if (row.verdict == Verdict::Ok) theme_.icon("check", &Colours::success).paint(&painter, area);
    if (row.verdict == Verdict::Fault) theme_.icon("error", &Colours::error).paint(&painter, area);
    if (row.verdict == Verdict::Unknown) theme_.icon("unknown", &Colours::warning).paint(&painter, area);
    if (row.verdict == Verdict::NotRunnable)
      theme_.icon("zoom-out", &Colours::faint).paint(&painter, area.adjusted(2, 2, -2, -2));
  }

  const PassList& list_;
  const Session& session_;
  const Theme& theme_;
};

}  // namespace

PassList::PassList(Session& session, Theme& theme) : session_(session), theme_(theme) {
  setItemDelegate(new PassDelegate(*this, session, theme));
  setUniformItemSizes(true);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  viewport()->setAttribute(Qt::WA_Hover);
  // Queued, because moving the cursor may replace the rows while the list is still handling the click.
  connect(
      this, &QListWidget::currentTextChanged, this,
      [this](const QString& name) {
        if (!name.isEmpty()) session_.go_to_pass(name.toStdString());
        viewport()->update();
      },
      Qt::QueuedConnection);
  connect(&theme, &Theme::changed, this, [this] { doItemsLayout(); });
  connect(&session, &Session::options_changed, viewport(), qOverload<>(&QWidget::update));
  connect(&session, &Session::selected, viewport(), qOverload<>(&QWidget::update));
}

void PassList::set_rows(std::vector<PassRow> rows) {
  const QSignalBlocker quiet(this);
  // A step then repaints only two rows.
  if (rows != rows_) replace_items(std::move(rows));
  const auto current = std::ranges::find_if(
      rows_, [this](const PassRow& row) { return row.takes_cursor() && row.pass == session_.pass(); });
  setCurrentRow(current == rows_.end() ? -1 : static_cast<int>(current - rows_.begin()));
}

/// A pass's options take room from the list just after it has scrolled to that pass.
void PassList::resizeEvent(QResizeEvent* event) {
  QListWidget::resizeEvent(event);
  if (currentItem() != nullptr) scrollToItem(currentItem());
}

void PassList::replace_items(std::vector<PassRow> rows) {
  while (count() > std::ssize(rows)) delete takeItem(count() - 1);
  rows_ = std::move(rows);
  while (count() < std::ssize(rows_)) addItem(QString());
  for (int index = 0; index < count(); ++index) {
    const PassRow& row = rows_[index];
    item(index)->setText(to_qt(row.name));
    item(index)->setToolTip(tip_of(row));
    item(index)->setFlags(row.takes_cursor() ? Qt::ItemIsEnabled | Qt::ItemIsSelectable : Qt::NoItemFlags);
  }
  viewport()->update();
}

bool PassList::toggle_skip(int row) {
  const Pass* pass = row >= 0 ? rows_[row].pass : nullptr;
  if (pass == nullptr || !pass->skippable()) return false;
  session_.set_skipped(pass->name, !session_.options().skip.contains(pass->name));
  return true;
}

void PassList::mousePressEvent(QMouseEvent* event) {
  const bool on_box = event->button() == Qt::LeftButton && event->pos().x() < (name_left - 3) * theme_.magnification();
  if (!on_box || !toggle_skip(indexAt(event->pos()).row())) QListWidget::mousePressEvent(event);
}

void PassList::keyPressEvent(QKeyEvent* event) {
  if (event->key() != Qt::Key_Space || !toggle_skip(currentRow())) QListWidget::keyPressEvent(event);
}

}  // namespace stepwell
