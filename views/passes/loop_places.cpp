#include "views/passes/loop_places.h"

#include <QComboBox>
#include <QEvent>
#include <QGridLayout>
#include <QStandardItemModel>
#include <QToolButton>

#include "views/common/controls.h"

namespace stepwell {
namespace {

/// The first leaves the choice to the file and the pass.
constexpr const char* all_places[] = {"",         "block.x",  "block.y",  "block.z",
                                      "thread.x", "thread.y", "thread.z", "sequential"};
constexpr int most_indented = 5;

}  // namespace

LoopPlaces::LoopPlaces(Session& session) : session_(session), grid_(new QGridLayout(this)) {
  grid_->setContentsMargins({});
  grid_->setVerticalSpacing(3);
  grid_->setColumnStretch(1, 1);
}

void LoopPlaces::show_loops() {
  const std::map<std::string, std::string>& options = session_.options().pass_options;
  loops_ = loop_places(*session_.trace(), options.contains(loop_places_option) ? options.at(loop_places_option) : "");
  while (rows_.size() < loops_.size()) add_row();
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (i < loops_.size()) show_row(rows_[i], loops_[i]);
    rows_[i].name->setVisible(i < loops_.size());
    rows_[i].places->setVisible(i < loops_.size());
  }
}

void LoopPlaces::add_row() {
  const int index = static_cast<int>(rows_.size());
  const Row row = rows_.emplace_back(Row{make_tool_button({}, "Show this loop"), new QComboBox});
  row.name->setToolButtonStyle(Qt::ToolButtonTextOnly);
  row.name->setMaximumWidth(110);
  row.places->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  // The wheel scrolls the table, and must not remap whichever loop passes under it.
  row.places->setFocusPolicy(Qt::StrongFocus);
  row.places->installEventFilter(this);
  for (const char* place : all_places) row.places->addItem(place);
  grid_->addWidget(row.name, index, 0, Qt::AlignLeft);
  grid_->addWidget(row.places, index, 1);
  connect(row.name, &QToolButton::clicked, this,
          [this, index] { session_.select(Selection::of(loops_[index].loop.origin)); });
  connect(row.places, &QComboBox::activated, this, [this, index](int choice) {
    session_.set_pass_option(loop_places_option, with_place(loops_, loops_[index].loop.name, all_places[choice]));
  });
}

bool LoopPlaces::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Wheel) event->ignore();
  return event->type() == QEvent::Wheel;
}

void LoopPlaces::show_row(const Row& row, const LoopPlace& place) {
  const auto& [loop, chosen] = place;
  row.name->setText(QString(qsizetype{2} * std::min(loop.depth, most_indented), ' ') + to_qt(loop.name));
  row.places->setObjectName(to_qt(fmt::format("{}:{}", loop_places_option, loop.name)));
  row.places->setAccessibleName("The place of " + to_qt(loop.name));
  const QString in_use = to_qt(loop.place).replace(" and ", " + ");
  row.places->setItemText(0, chosen.empty() && !in_use.isEmpty() ? in_use + " (auto)" : "auto");
  row.places->setCurrentIndex(std::max(row.places->findText(to_qt(chosen)), 0));
  const QString tip = loop.dependence.empty() ? "Its iterations may run in any order."
                                              : "It must stay in order; " + to_qt(loop.dependence) + ".";
  row.places->setToolTip("<p>" + (in_use.isEmpty() ? "" : "Now: " + in_use + ". ") + tip.toHtmlEscaped());
  const auto* items = qobject_cast<QStandardItemModel*>(row.places->model());
  for (int i = 1; i + 1 < items->rowCount(); ++i) items->item(i)->setEnabled(loop.dependence.empty());
}

}  // namespace stepwell
