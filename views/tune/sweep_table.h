#pragma once

#include <QTreeWidget>

#include "core/run/sweep.h"
#include "views/theme/theme.h"

namespace stepwell {

/// A row for each point. A click on a heading sorts by that column's numbers.
class SweepTable : public QTreeWidget {
 public:
  SweepTable();

  /// Keeps the order that the user has chosen, while the knobs stay the same.
  void show_sweep(const Sweep& sweep, const Colours& colours);
  /// These are indices into Sweep::points; -1 for none. Choosing sends no signal.
  [[nodiscard]] static int point_of(const QTreeWidgetItem* item);
  void choose(int point);

 private:
  void mark_sorted_column();

  QStringList headings_;
};

}  // namespace stepwell
