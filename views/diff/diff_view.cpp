#include "views/diff/diff_view.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QToolButton>

#include "views/common/controls.h"
#include "views/session/debugging.h"
#include "views/text/text_pane.h"

namespace stepwell {
namespace {

/// Each side then has room for about 65 letters.
constexpr int width_for_two_sides = 1040;

QString signed_count(const QString& sign, int count, const QColor& colour) {
  return count == 0 ? "" : QString("<span style='color: %1'>%2%3</span>&nbsp; ").arg(colour.name(), sign).arg(count);
}

}  // namespace

DiffView::DiffView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent),
      pane_(new TextPane(session, theme)),
      base_chooser_(new QComboBox),
      arrow_(make_label("→", "muted")),
      title_(new ElidedLabel("title")),
      counts_(make_label({}, "muted")),
      heat_(new QComboBox),
      previous_(make_tool_button(theme.icon("up"), "Previous change (Shift+F7)")),
      next_(make_tool_button(theme.icon("down"), "Next change (F7)")),
      folding_(make_tool_button(theme.icon("fold"), "Fold unchanged lines")),
      split_(make_tool_button(theme.icon("split"), "Side by side")) {
  base_chooser_->setToolTip("The pass to compare with");
  base_chooser_->setMaxVisibleItems(30);
  base_chooser_->view()->setMinimumWidth(190);
  counts_->setTextFormat(Qt::RichText);
  heat_->setObjectName("heat");
  heat_->setToolTip("The simulated counter in the margins of the source and the IR");
  heat_->addItem("No heat");
  for (const HeatMetric& metric : Heat::metrics()) heat_->addItem(metric.title);
  heat_->setFixedWidth(122);
  heat_->view()->setMinimumWidth(170);
  folding_->setCheckable(true);
  folding_->setChecked(true);
  split_->setCheckable(true);
  stack_in(
      content(),
      {make_bar({base_chooser_, arrow_, title_, counts_, nullptr, heat_, previous_, next_, folding_, split_}), pane_},
      1);
  setFocusProxy(pane_);

  pane_->offer_copy("Copy the Program Before", [this] { return model_ ? model_->before().listing().text : ""; });
  pane_->offer_copy("Copy the Program After", [this] { return model_ ? model_->after().listing().text : ""; });
  pane_->offer_copy("Copy the Diff", [this] { return model_ ? model_->as_text() : ""; });

  connect(base_chooser_, &QComboBox::activated, this,
          [this](int index) { compare_with(index == 0 ? "" : base_chooser_->itemText(index).toStdString()); });
  connect(heat_, &QComboBox::activated, this, [&session](int index) { session.heat().choose_metric(index - 1); });
  connect(&session.debugging(), &Debugging::marks_changed, this, [this] {
    if (isVisible() && model_ && !pane_->selecting()) reveal_marks();
  });
  connect(&session.heat(), &Heat::changed, this, &DiffView::show_heat);
  connect(previous_, &QToolButton::clicked, this, [this] { walk_changes(-1); });
  connect(next_, &QToolButton::clicked, this, [this] { walk_changes(1); });
  connect(folding_, &QToolButton::clicked, this, &DiffView::show_page);
  connect(split_, &QToolButton::clicked, this, &DiffView::set_side_by_side);
  connect(pane_, &TextPane::unfold_requested, this, [this](int row) {
    model_->unfold(pane_->page().rows[row].folded);
    show_page();
  });
  connect(&session, &Session::selected, this, [this] {
    if (isVisible() && model_ && !pane_->selecting()) reveal_selection();
  });
  connect(&session, &Session::opened, this, [this] {
    base_.clear();
    model_.reset();
    pane_->set_page({});
  });
}

void DiffView::compare_with(const std::string& pass) {
  base_ = pass;
  invalidate();
}

void DiffView::set_side_by_side(bool side_by_side) {
  chosen_side_by_side_ = side_by_side;
  show_page();
}

bool DiffView::side_by_side() const {
  return chosen_side_by_side_.value_or(width() >= width_for_two_sides);
}

void DiffView::resizeEvent(QResizeEvent* /*event*/) {
  if (side_by_side() != split_->isChecked()) show_page();
}

void DiffView::refresh() {
  job_.cancel();
  const std::shared_ptr<const Trace>& trace = session().trace();
  if (!trace) return show_empty().explain_no_trace(session());
  show_content();
  list_passes();
  pane_->set_dimmed(session().stale());

  const int after = session().pass_index();
  const Snapshot* base = trace->find(base_);
  const int before = base ? static_cast<int>(base - trace->snapshots.data()) : std::max(0, after - 1);
  if (model_ && model_->is_of(trace, before, after)) return show_summary();
  const auto work = [this, trace, before, after](const Job::Context&) {
    return [this, model = std::make_shared<DiffModel>(trace, before, after)] { adopt(model); };
  };
  job_.start("Comparing", work, [this](const Error& error) { show_empty().explain("No diff", error.what()); });
}

void DiffView::list_passes() {
  const std::vector<Snapshot>& snapshots = session().trace()->snapshots;
  QStringList names = {"the previous pass"};
  for (const Snapshot& snapshot : snapshots) names.append(to_qt(snapshot.name));
  set_choices(*base_chooser_, names, std::max<int>(0, names.indexOf(to_qt(base_))));
}

void DiffView::adopt(std::shared_ptr<DiffModel> model) {
  const bool same_place = model_ && model_->after().name == model->after().name;
  model_ = std::move(model);
  model_->unfold(session().selection());
  show_summary();
  show_page();
  show_heat();
  // After an edit the reader's place is kept; after a step it is the pinned statement, or else the first change.
  if (!same_place && !session().debugging().focus().actors.empty()) return reveal_marks();
  if (pane_->reveal_words() || same_place || pane_->reveal(session().selection())) return;
  if (const int change = pane_->page().next_change(-1, 1); change >= 0) pane_->scroll_to(change);
}

void DiffView::show_summary() {
  const Diff& diff = model_->difference();
  const Colours& colours = theme().colours();
  const bool alone = &model_->before() == &model_->after();
  title_->setText(to_qt(model_->after().name));
  if (!diff.empty()) {
    counts_->setText(signed_count("+", diff.added + diff.changed, colours.added) +
                     signed_count("−", diff.removed + diff.changed, colours.removed));
  } else if (alone) {
    counts_->setText(model_->after().pass ? "compared with itself" : "the program as it was read");
  } else {
    counts_->setText(model_->after().skipped ? "skipped" : "no change");
  }
  if (session().stale()) counts_->setText("stale");
  const bool comparing = !alone || !base_.empty();
  base_chooser_->setVisible(comparing);
  arrow_->setVisible(comparing);
  for (QToolButton* button : {previous_, next_, folding_, split_}) button->setEnabled(!diff.empty());
}

void DiffView::show_page() {
  split_->setChecked(side_by_side());
  if (model_) pane_->set_page(model_->page(side_by_side(), folding_->isChecked()));
}

void DiffView::show_heat() {
  const Heat& heat = session().heat();
  heat_->setVisible(heat.available());
  heat_->setCurrentIndex(heat.metric() + 1);
  base_chooser_->setFixedWidth(heat.available() ? 142 : 190);
  pane_->set_heat(model_ ? heat.in_listing(model_->after()) : HeatMargin());
  // A hot line is of no use folded away.
  constexpr double hot = 0.25;
  const auto is_hot = [&](int number) {
    return pane_->heat().contains(number) && pane_->heat().at(number).level >= hot;
  };
  if (model_ && model_->unfold_lines(is_hot)) show_page();
}

void DiffView::reveal_marks() {
  const std::vector<Debugging::Mark>& marks = session().debugging().marks();
  const std::vector<ListingLine>& lines = model_->after().listing().lines;
  const auto is_marked = [&](int number) {
    return std::ranges::any_of(marks, [&](const Debugging::Mark& mark) {
      return number > 0 && mark.line == number && mark.statement == lines[number - 1].origin;
    });
  };
  if (model_->unfold_lines(is_marked)) show_page();
  pane_->reveal_debugger();
}

void DiffView::reveal_selection() {
  if (model_->unfold(session().selection())) show_page();
  pane_->reveal(session().selection());
}

void DiffView::walk_changes(int direction) {
  pane_->walk_changes(direction);
}

}  // namespace stepwell
