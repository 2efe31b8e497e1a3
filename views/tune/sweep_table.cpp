#include "views/tune/sweep_table.h"

#include <QHeaderView>
#include <cmath>
#include <limits>

#include "views/canvas/quantities.h"
#include "views/common/controls.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

constexpr int key_role = Qt::UserRole;
constexpr int point_role = Qt::UserRole + 1;
constexpr double unknown = std::numeric_limits<double>::infinity();

class Row : public QTreeWidgetItem {
 public:
  void add(const std::string& text, double key) {
    const int column = columnCount();
    setText(column, to_qt(text));
    setData(column, key_role, key);
    setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
  }
  void add(const Size& count) { add(count ? with_commas(*count) : "", count ? static_cast<double>(*count) : unknown); }

  /// Over all columns, whose keys still sort it.
  void span(const std::string& text, const QColor& colour) {
    setText(0, to_qt(" " + text));
    setToolTip(0, tooltip_markup(text));
    setTextAlignment(0, Qt::AlignLeft | Qt::AlignVCenter);
    setForeground(0, colour);
    setSizeHint(0, {1, treeWidget()->fontMetrics().height()});
    setFirstColumnSpanned(true);
  }

  bool operator<(const QTreeWidgetItem& other) const override {
    const int column = treeWidget()->sortColumn();
    return data(column, key_role).toDouble() < other.data(column, key_role).toDouble();
  }
};

}  // namespace

SweepTable::SweepTable() {
  setObjectName("points");
  setAccessibleName("The points of the sweep");
  setRootIsDecorated(false);
  setUniformRowHeights(true);
  setAllColumnsShowFocus(true);
  header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  header()->setMinimumSectionSize(10);
  header()->setStretchLastSection(false);
  connect(header(), &QHeaderView::sortIndicatorChanged, this, &SweepTable::mark_sorted_column);
}

void SweepTable::show_sweep(const Sweep& sweep, const Colours& colours) {
  const QSignalBlocker quiet(this);
  QStringList headings;
  for (const Knob& knob : sweep.knobs) headings << to_qt(knob.name);
  headings << (sweep.is_measured ? "time" : "estimate") << "" << "threads" << "shared" << "registers" << "occupancy"
           << "conflicts" << "sectors";
  const bool is_same = std::exchange(headings_, headings) == headings;
  setSortingEnabled(false);
  clear();
  setColumnCount(static_cast<int>(headings.size()));
  setHeaderLabels(headings);
  for (int column = 0; column < columnCount(); ++column)
    headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
  for (int index = 0; const SweepPoint& point : sweep.points) {
    auto* row = new Row;
    for (size_t i = 0; i < sweep.knobs.size(); ++i) {
      const std::vector<std::string>& choices = sweep.knobs[i].choices;
      bool is_number = false;
      const double number = to_qt(point.values[i]).toDouble(&is_number);
      row->add(point.values[i],
               is_number ? number : static_cast<double>(std::ranges::find(choices, point.values[i]) - choices.begin()));
    }
    const PointSummary sum(point.profile);
    const double rank = point.is_legal() ? point.cost : unknown;
    row->add(sweep.is_measured ? format_time(point.cost) : sweep.against_best(point), rank);
    row->add(sum.spill_bytes > 0 ? "spills" : sweep.is_measured ? sweep.against_best(point) : "", rank);
    for (const Size& count : {sum.threads, sum.shared_bytes, sum.registers}) row->add(count);
    row->add(sum.occupancy ? format_share(*sum.occupancy, 1) : "", sum.occupancy.value_or(unknown));
    for (const Size& count : {sum.bank_conflicts, sum.global_sectors}) row->add(count);
    row->setData(0, point_role, index++);
    addTopLevelItem(row);
    if (!point.is_legal()) row->span(sweep.describe(point) + " is illegal: " + point.why_not, colours.muted);
  }
  if (!is_same) header()->setSortIndicator(static_cast<int>(sweep.knobs.size()), Qt::AscendingOrder);
  setSortingEnabled(true);
  header()->setSortIndicatorShown(false);
  mark_sorted_column();
}

/// With Qt's own arrow every heading keeps room for one, and the columns do not fit.
void SweepTable::mark_sorted_column() {
  const QString arrow = header()->sortIndicatorOrder() == Qt::AscendingOrder ? " ↑" : " ↓";
  for (int column = 0; column < headings_.size(); ++column)
    headerItem()->setText(column, headings_[column] + (column == header()->sortIndicatorSection() ? arrow : ""));
}

int SweepTable::point_of(const QTreeWidgetItem* item) {
  return item == nullptr ? -1 : item->data(0, point_role).toInt();
}

void SweepTable::choose(int point) {
  const QSignalBlocker quiet(this);
  for (int row = 0; row < topLevelItemCount(); ++row) {
    if (point_of(topLevelItem(row)) == point) setCurrentItem(topLevelItem(row));
  }
}

}  // namespace stepwell
