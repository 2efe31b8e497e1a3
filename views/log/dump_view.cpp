#include "views/log/dump_view.h"

#include <QToolButton>

#include "views/common/controls.h"
#include "views/text/text_pane.h"

namespace stepwell {
namespace {

constexpr int width_for_two_sides = 1240;

Language language_of(LogFormat format) {
  return format == LogFormat::Halide ? Language::Halide : format == LogFormat::Mlir ? Language::Mlir : Language::Llvm;
}

}  // namespace

DumpView::DumpView(LogCursor& cursor, Session& session, Theme& theme)
    : View(session, theme, nullptr),
      cursor_(cursor),
      pane_(new TextPane(session, theme)),
      title_(new ElidedLabel("title")),
      counts_(new ElidedLabel),
      note_(new ElidedLabel),
      notice_(make_bar({note_}, "notice")),
      folding_(make_tool_button(theme.icon("fold"), "Fold unchanged lines")),
      split_(make_tool_button(theme.icon("split"), "Side by side")) {
  for (QToolButton* button : {folding_, split_}) button->setCheckable(true);
  folding_->setChecked(true);
  QToolButton* previous = make_tool_button(theme.icon("up"), "Previous change (Shift+F7)");
  QToolButton* next = make_tool_button(theme.icon("down"), "Next change (F7)");
  stack_in(content(), {make_bar({title_, counts_, nullptr, previous, next, folding_, split_}), notice_, pane_}, 2);
  setFocusProxy(pane_);
  pane_->offer_copy("Copy the Text Before", [this] { return shown_ ? shown_->difference.before.text : ""; });
  pane_->offer_copy("Copy the Text After", [this] { return shown_ ? shown_->difference.after.text : ""; });
  connect(previous, &QToolButton::clicked, this, [this] { walk_changes(-1); });
  connect(next, &QToolButton::clicked, this, [this] { walk_changes(1); });
  connect(folding_, &QToolButton::clicked, this, &DumpView::show_page);
  connect(split_, &QToolButton::clicked, this, [this](bool checked) {
    chosen_side_by_side_ = checked;
    show_page();
  });
  connect(pane_, &TextPane::unfold_requested, this, [this](int row) {
    model_->unfold(pane_->page().rows[row].folded);
    show_page();
  });
  connect(&session, &Session::selected, this, [this, &session] {
    if (!model_ || pane_->selecting()) return;
    if (model_->unfold(session.selection())) show_page();
    pane_->reveal(session.selection());
  });
  connect(&cursor, &LogCursor::read, this, &DumpView::invalidate);
}

bool DumpView::side_by_side() const {
  return chosen_side_by_side_.value_or(width() >= width_for_two_sides);
}

void DumpView::resizeEvent(QResizeEvent* /*event*/) {
  if (side_by_side() != split_->isChecked()) show_page();
}

bool DumpView::has_words(int number) const {
  return number > 0 && !cursor_.words().empty() &&
         shown_->difference.after.line(number - 1).find(cursor_.words()) != std::string_view::npos;
}

void DumpView::refresh() {
  if (const std::optional<Error>& failure = cursor_.failure()) {
    const bool is_cancelled = failure->kind == ErrorKind::Cancelled;
    return show_empty().explain(is_cancelled ? "Cancelled" : to_qt(failure->diagnostic.message),
                                to_qt(failure->diagnostic.help), cursor_.path() == "-" ? "" : "Read it again",
                                [this] { cursor_.open(cursor_.path()); });
  }
  if (!cursor_.shown()) return show_empty().explain("Reading the log…", {});
  show_content();
  if (std::exchange(shown_, cursor_.shown()) == shown_) return;
  const TextDiff& difference = shown_->difference;
  model_.emplace(shown_, difference.before, difference.after, difference.diff,
                 language_of(cursor_.history()->log().dumps[shown_->dump].format));
  model_->unfold_lines([this](int number) { return has_words(number); });
  show_summary();
  show_page();
  session().select({});
  pane_->scroll_to(std::max(pane_->page().next_change(-1, 1), 0));
  walk_matches(1);
}

void DumpView::show_summary() {
  const Log& log = cursor_.history()->log();
  const TextDiff& difference = shown_->difference;
  title_->setText(to_qt((cursor_.base() < 0 ? "" : log.name_of(cursor_.base()) + " → ") + log.name_of(shown_->dump)));
  std::string counts = describe_counts(difference.diff.added, difference.diff.removed, difference.diff.changed);
  if (counts.empty() && shown_->has_both) counts = "no change";
  if (difference.renumbered > 0) counts += fmt::format(", and {} only renumbered", difference.renumbered);
  counts_->setText(to_qt(counts));
  note_->setText(to_qt(shown_->note));
  notice_->setVisible(!shown_->note.empty());
}

void DumpView::show_page() {
  split_->setChecked(side_by_side());
  if (model_) pane_->set_page(model_->page(side_by_side(), folding_->isChecked()));
}

void DumpView::walk_changes(int direction) {
  pane_->walk_changes(direction);
}

bool DumpView::walk_matches(int direction) {
  const int count = shown_ ? static_cast<int>(shown_->difference.after.lines.size()) : 0;
  const int pinned = session().selection().where().line;
  for (int number = pinned > 0      ? pinned + direction
                    : direction > 0 ? 1
                                    : count;
       number > 0 && number <= count; number += direction) {
    if (!has_words(number)) continue;
    session().select(Selection::of_line(number));
    return true;
  }
  return false;
}

}  // namespace stepwell
