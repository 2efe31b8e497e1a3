#pragma once

#include <QWidget>
#include <functional>

#include "views/iterations/iterations_model.h"

class QComboBox;
class QLabel;
class QSpinBox;

namespace stepwell {

/// Chooses the statement, two of its loops, and a value for each loop. A spin box's object name is "loop.INDEX".
class SliceBar : public QWidget {
 public:
  SliceBar();

  void show_slice(const Iterations& iterations);

  std::function<void(int statement)> on_statement;
  std::function<void(int down, int across)> on_plane;
  std::function<void(int loop, int value)> on_value;

 private:
  struct LoopEditor {
    QLabel* label;
    QSpinBox* value;
  };

  void show_planes(const Iterations& iterations);
  void show_values(const Iterations& iterations);

  QComboBox* statements_;
  QComboBox* planes_;
  /// Down and across, for each of its items.
  std::vector<std::pair<int, int>> pairs_;
  /// By loop. They are kept, and with them the focus.
  std::vector<LoopEditor> editors_;
};

}  // namespace stepwell
