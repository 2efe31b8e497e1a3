#include "views/editor/find_bar.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>
#include <algorithm>

#include "views/common/controls.h"

namespace stepwell {
namespace {

using Sci = QsciScintillaBase;

}  // namespace

FindBar::FindBar(CodeEdit& editor, const Theme& theme)
    : editor_(editor),
      query_(new QLineEdit),
      replacement_(new QLineEdit),
      match_case_(make_toggle("Aa", "Match case")),
      whole_words_(make_toggle("Word", "Whole words only")),
      count_(make_label({}, "muted")) {
  QToolButton* previous = make_tool_button(theme.icon("up"), "Previous match (Shift+F3)");
  QToolButton* next = make_tool_button(theme.icon("down"), "Next match (F3)");
  QToolButton* close = make_tool_button(theme.icon("close"), "Close (Esc)");
  auto* one = new QPushButton("Replace");
  auto* all = new QPushButton("Replace All");
  query_->setPlaceholderText("Find");
  replacement_->setPlaceholderText("Replace with");
  replace_row_ = make_bar({replacement_, one, all});
  stack_in(this, {make_bar({query_, count_, match_case_, whole_words_, previous, next, close}), replace_row_}, 0);
  setTabOrder(query_, replacement_);
  hide();

  const auto search_again = [this] { select_from(editor_.send(Sci::SCI_GETSELECTIONSTART), 1); };
  connect(query_, &QLineEdit::textEdited, this, search_again);
  connect(match_case_, &QToolButton::toggled, this, search_again);
  connect(whole_words_, &QToolButton::toggled, this, search_again);
  connect(query_, &QLineEdit::returnPressed, this, [this] { find(1); });
  connect(replacement_, &QLineEdit::returnPressed, this, &FindBar::replace_one);
  connect(previous, &QToolButton::clicked, this, [this] { find(-1); });
  connect(next, &QToolButton::clicked, this, [this] { find(1); });
  connect(close, &QToolButton::clicked, this, &QWidget::hide);
  connect(one, &QPushButton::clicked, this, &FindBar::replace_one);
  connect(all, &QPushButton::clicked, this, &FindBar::replace_all);
}

void FindBar::open(bool with_replace) {
  const QString selected = editor_.selectedText();
  if (!selected.isEmpty() && !selected.contains('\n')) query_->setText(selected);
  replace_row_->setVisible(with_replace);
  count_->clear();
  show();
  query_->setFocus();
  query_->selectAll();
}

bool FindBar::event(QEvent* event) {
  const bool key = event->type() == QEvent::ShortcutOverride || event->type() == QEvent::KeyPress;
  if (!key || static_cast<QKeyEvent*>(event)->key() != Qt::Key_Escape) return QWidget::event(event);
  event->accept();
  if (event->type() == QEvent::KeyPress) {
    editor_.setFocus();
    hide();
  }
  return true;
}

std::vector<FindBar::Match> FindBar::matches() const {
  const QByteArray query = query_->text().toUtf8();
  editor_.send(Sci::SCI_SETSEARCHFLAGS, (match_case_->isChecked() ? Sci::SCFIND_MATCHCASE : 0) |
                                            (whole_words_->isChecked() ? Sci::SCFIND_WHOLEWORD : 0));
  std::vector<Match> found;
  while (!query.isEmpty()) {
    editor_.send(Sci::SCI_SETTARGETRANGE, found.empty() ? 0 : found.back().end, editor_.length());
    const long begin =
        editor_.SendScintilla(Sci::SCI_SEARCHINTARGET, static_cast<uintptr_t>(query.size()), query.data());
    if (begin < 0) break;
    found.push_back({begin, editor_.send(Sci::SCI_GETTARGETEND)});
  }
  return found;
}

void FindBar::find(int direction) {
  if (query_->text().isEmpty()) return open(false);
  select_from(editor_.send(direction > 0 ? Sci::SCI_GETSELECTIONEND : Sci::SCI_GETSELECTIONSTART), direction);
}

void FindBar::select_from(long position, int direction) {
  const std::vector<Match> all = matches();
  if (all.empty()) return count_->setText(query_->text().isEmpty() ? "" : "no match");
  const size_t following = std::ranges::lower_bound(all, position, {}, &Match::begin) - all.begin();
  const size_t index = (following + (direction > 0 ? 0 : all.size() - 1)) % all.size();
  editor_.ensureLineVisible(editor_.send(Sci::SCI_LINEFROMPOSITION, all[index].begin));
  editor_.send(Sci::SCI_SETSEL, all[index].begin, all[index].end);
  count_->setText(QString("%1 of %2").arg(index + 1).arg(all.size()));
}

void FindBar::replace(const Match& match) {
  const QByteArray text = replacement_->text().toUtf8();
  editor_.send(Sci::SCI_SETTARGETRANGE, match.begin, match.end);
  editor_.SendScintilla(Sci::SCI_REPLACETARGET, static_cast<uintptr_t>(text.size()), text.data());
}

void FindBar::replace_one() {
  const Match selected{editor_.send(Sci::SCI_GETSELECTIONSTART), editor_.send(Sci::SCI_GETSELECTIONEND)};
  const auto is_selected = [&](const Match& match) {
    return match.begin == selected.begin && match.end == selected.end;
  };
  if (std::ranges::none_of(matches(), is_selected)) return select_from(selected.begin, 1);
  replace(selected);
  select_from(editor_.send(Sci::SCI_GETTARGETEND), 1);
}

void FindBar::replace_all() {
  const std::vector<Match> all = matches();
  editor_.beginUndoAction();
  std::for_each(all.rbegin(), all.rend(), [this](const Match& match) { replace(match); });
  editor_.endUndoAction();
  count_->setText(QString("%1 replaced").arg(all.size()));
}

}  // namespace stepwell
