#include "views/iterations/slice_bar.h"

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QComboBox>
#include <QSpinBox>

#include "views/canvas/canvas.h"
#include "views/common/controls.h"
#include "views/graph/graph_model.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

constexpr size_t longest_statement = 60;

QComboBox* make_chooser(const char* name, const QString& tip) {
  auto* chooser = new QComboBox;
  chooser->setObjectName(name);
  chooser->setToolTip(tip);
  chooser->setAccessibleName(tip);
  return chooser;
}

}  // namespace

SliceBar::SliceBar()
    : statements_(make_chooser("statement", "The statement to draw")),
      planes_(make_chooser("plane", "The two loops to draw")) {
  statements_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  statements_->setMinimumContentsLength(17);
  planes_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(5);
  row->addWidget(statements_);
  row->addWidget(planes_);
  connect(statements_, &QComboBox::activated, this, [this](int index) { on_statement(index); });
  connect(planes_, &QComboBox::activated, this,
          [this](int index) { on_plane(pairs_[index].first, pairs_[index].second); });
}

void SliceBar::show_slice(const Iterations& iterations) {
  QStringList names;
  for (const PolyhedralStatement& statement : iterations.nests->statements) {
    names << to_qt(statement.name + ": " + shortened(statement.text, longest_statement));
  }
  set_choices(*statements_, names, iterations.index);
  statements_->setToolTip(tooltip_markup("The statement to draw\n" + iterations.statement().text));
  statements_->view()->setMinimumWidth(statements_->view()->sizeHintForColumn(0) + 24);
  show_planes(iterations);
  show_values(iterations);
}

void SliceBar::show_planes(const Iterations& iterations) {
  const std::vector<std::string>& loops = iterations.statement().loops;
  QStringList names;
  pairs_.clear();
  for (int down = 0; down < std::ssize(loops); ++down) {
    for (int across = down + 1; across < std::ssize(loops); ++across) {
      pairs_.emplace_back(down, across);
      names << to_qt(fmt::format("{} and {}", loops[down], loops[across]));
    }
  }
  const auto current = std::ranges::find(pairs_, std::pair(iterations.slice.down, iterations.slice.across));
  set_choices(*planes_, names, static_cast<int>(current - pairs_.begin()));
  planes_->setVisible(names.size() > 1);
}

void SliceBar::show_values(const Iterations& iterations) {
  const IterationSlice& slice = iterations.slice;
  const std::vector<std::string>& loops = iterations.statement().loops;
  while (editors_.size() < loops.size()) {
    const int loop = static_cast<int>(editors_.size());
    const auto [label, value] = editors_.emplace_back(LoopEditor{make_label({}, "muted"), new QSpinBox});
    label->setIndent(6);
    value->setObjectName(QString("loop.%1").arg(loop));
    value->setKeyboardTracking(false);
    layout()->addWidget(label);
    layout()->addWidget(value);
    connect(value, &QSpinBox::valueChanged, this, [this, loop](int number) { on_value(loop, number); });
  }
  for (int loop = 0; loop < std::ssize(editors_); ++loop) {
    const auto& [label, value] = editors_[loop];
    const auto range = std::ranges::find(slice.fixed, loop, &IterationSlice::Fixed::loop);
    label->setVisible(range != slice.fixed.end());
    value->setVisible(range != slice.fixed.end());
    if (range == slice.fixed.end()) continue;
    const bool is_in_plane = loop == slice.across || loop == slice.down;
    const QSignalBlocker quiet(value);
    label->setText(to_qt(loops[loop] + (is_in_plane ? " from" : " =")));
    value->setAccessibleName(label->text());
    value->setToolTip(
        tooltip_markup(fmt::format("{} runs from {} to {} here", loops[loop], range->lowest, range->highest)));
    value->setRange(static_cast<int>(range->lowest), static_cast<int>(range->highest));
    value->setValue(static_cast<int>(range->value));
  }
}

}  // namespace stepwell
