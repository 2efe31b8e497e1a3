#pragma once

#include <QWidget>

#include "views/passes/loop_places_model.h"
#include "views/session/session.h"

class QComboBox;
class QGridLayout;
class QToolButton;

namespace stepwell {

/// A row for each loop, which says where it went and offers the other places. A row's list is named "OPTION:LOOP".
class LoopPlaces : public QWidget {
 public:
  explicit LoopPlaces(Session& session);

  void show_loops();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  struct Row {
    QToolButton* name;
    QComboBox* places;
  };
  void add_row();
  static void show_row(const Row& row, const LoopPlace& place);

  Session& session_;
  QGridLayout* grid_;
  std::vector<LoopPlace> loops_;
  /// Those past the last loop are hidden.
  std::vector<Row> rows_;
};

}  // namespace stepwell
