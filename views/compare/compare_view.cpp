#include "views/compare/compare_view.h"

#include <QComboBox>
#include <QFileDialog>
#include <QHeaderView>
#include <QPushButton>
#include <QSplitter>
#include <QTreeWidget>

#include "core/ir/parser.h"
#include "views/common/controls.h"
#include "views/text/text_pane.h"
#include "views/timings/timings_model.h"

namespace stepwell {
namespace {

/// Narrower than this, the IR is one column.
constexpr int side_by_side_width = 900;

Snapshot snapshot_of(const RunRecord& run) {
  Snapshot snapshot;
  snapshot.program =
      run.trace ? run.trace->after(run.execution.snapshot).program : parse_loop({"the run's IR", run.ir});
  return snapshot;
}

}  // namespace

CompareView::CompareView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent),
      choosers_{new QComboBox, new QComboBox},
      verdict_(new ElidedLabel),
      table_(new QTreeWidget),
      pane_(new TextPane(session, theme)) {
  for (int side = 0; side < 2; ++side) {
    QComboBox* chooser = choosers_[side];
    chooser->setObjectName(side == 0 ? "a" : "b");
    chooser->setAccessibleName(side == 0 ? "Run A" : "Run B");
    chooser->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    chooser->setMaximumWidth(230);
    connect(chooser, &QComboBox::activated, this, [this, side](int index) {
      chosen_ = {shown_[0]->number, shown_[1]->number};
      chosen_[side] = this->session().runs().history()[index]->number;
      invalidate();
    });
  }
  auto* other = new QPushButton("Another file…");
  other->setToolTip("Run another file, and compare it with the last run");
  connect(other, &QPushButton::clicked, this, &CompareView::ask_for_file);
  table_->setObjectName("figures");
  table_->setAccessibleName("The figures of both runs");
  table_->setHeaderLabels({"", "A", "B", ""});
  for (const int column : {1, 2}) table_->headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
  table_->setRootIsDecorated(false);
  table_->setUniformRowHeights(true);
  table_->header()->setStretchLastSection(false);
  for (const int column : {0, 1, 2, 3})
    table_->header()->setSectionResizeMode(column,
                                           column % 3 == 0 ? QHeaderView::ResizeToContents : QHeaderView::Stretch);
  auto* columns = new QSplitter;
  columns->setHandleWidth(1);
  columns->addWidget(table_);
  columns->addWidget(pane_);
  columns->setSizes({4800, 5200});
  stack_in(content(),
           {make_bar({make_label("A", "title"), choosers_[0], make_label("B", "title"), choosers_[1], verdict_, nullptr,
                      other}),
            columns},
           1);
  setFocusProxy(table_);
  connect(pane_, &TextPane::unfold_requested, this, [this](int row) {
    diff_->unfold(pane_->page().rows[row].folded);
    show_ir();
  });
  connect(&session.runs(), &Runs::changed, this, &CompareView::invalidate);
  for (const auto reset : {&Runs::ran, &Runs::forgot}) {
    connect(&session.runs(), reset, this, [this] {
      chosen_ = {};
      invalidate();
    });
  }
}

QString CompareView::verdict() const {
  return verdict_->text();
}

void CompareView::ask_for_file() {
  const QString path = QFileDialog::getOpenFileName(this, "Compare with",
                                                    QFileInfo(to_qt(session().source().path)).path(), program_filter);
  if (!path.isEmpty()) compare_with(path);
}

void CompareView::compare_with(const QString& path) {
  session().runs().run_another_file(path.toStdString());
}

void CompareView::refresh() {
  Runs& runs = session().runs();
  const std::vector<std::shared_ptr<const RunRecord>>& history = runs.history();
  if (history.size() < 2) {
    shown_ = {};
    rows_.clear();
    if (!session().trace()) return show_empty().explain_no_trace(session());
    if (runs.busy()) return show_empty().explain("Running…", {});
    const QString how =
        "Run the program, change its schedule or an option, and run it again. Both runs then stand side by side here.";
    if (history.empty())
      return show_empty().explain("There are no runs to compare", how, "Run (F5)", [&runs] { runs.run(); });
    return show_empty().explain("There is only one run", how, "Compare with another file…", [this] { ask_for_file(); });
  }
  const auto place_of = [&](int number, size_t otherwise) {
    const auto found = std::ranges::find(history, number, &RunRecord::number);
    return found == history.end() ? otherwise : static_cast<size_t>(found - history.begin());
  };
  const size_t second = place_of(chosen_[1], history.size() - 1);
  const int baseline = runs.baseline() && runs.baseline() != history[second] ? runs.baseline()->number : 0;
  const size_t first = place_of(chosen_[0] > 0 ? chosen_[0] : baseline, history.size() - 2);
  QStringList names;
  for (const std::shared_ptr<const RunRecord>& run : history)
    names << to_qt(fmt::format("{}: {}", run->number, HistoryEntry(*run).label));
  set_choices(*choosers_[0], names, static_cast<int>(first));
  set_choices(*choosers_[1], names, static_cast<int>(second));
  show_content();
  show_figures(*history[first], *history[second]);
  if (std::exchange(shown_, {history[first], history[second]}) == shown_) return;
  try {
    diff_.emplace(std::make_shared<const Trace>(Trace{.snapshots = {snapshot_of(*shown_[0]), snapshot_of(*shown_[1])}}),
                  0, 1);
    show_ir();
    pane_->scroll_to(0);
  } catch (const Error& error) {
    diff_.reset();
    pane_->set_page({});
    verdict_->setText(verdict() + " There is no IR: " + to_qt(error.diagnostic.message));
  }
}

void CompareView::show_figures(const RunRecord& first, const RunRecord& second) {
  const Colours& colours = theme().colours();
  verdict_->setText(to_qt(verdict_on(first.profile, second.profile)));
  rows_ = compare_profiles(first.profile, second.profile);
  table_->clear();
  std::string section;
  for (const FigureRow& row : rows_) {
    if (std::exchange(section, row.section) != row.section) {
      auto* heading = new QTreeWidgetItem(table_, {to_qt(section)});
      QFont font = table_->font();
      font.setWeight(QFont::DemiBold);
      heading->setFont(0, font);
    }
    auto* item = new QTreeWidgetItem(
        table_, {to_qt("   " + row.label), to_qt(row.values[0]), to_qt(row.values[1]), to_qt(row.change)});
    for (const int column : {1, 2, 3}) {
      item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
      item->setToolTip(column, tooltip_markup(item->text(column).toStdString()));
    }
    for (const int column : {0, 1, 2})
      item->setForeground(column, row.values[0] == row.values[1] ? colours.muted : colours.text);
    item->setForeground(3, row.trend == FigureRow::Trend::None     ? colours.muted
                           : row.trend == FigureRow::Trend::Better ? colours.success
                                                                   : colours.error);
  }
}

void CompareView::show_ir() {
  pane_->set_page(diff_->page(pane_->width() >= side_by_side_width, true));
}

}  // namespace stepwell
