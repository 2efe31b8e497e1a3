#pragma once

#include <QWidget>
#include <functional>
#include <vector>

class QButtonGroup;

namespace stepwell {

/// A row of buttons, one of which is down, that chooses what a view shows.
class ModeButtons : public QWidget {
 public:
  struct Mode {
    /// As in `--view VIEW:NAME`, and the button's object name.
    QString name;
    QString title;
    QString tip;
  };

  /// The first is chosen to begin with.
  ModeButtons(const std::vector<Mode>& modes, std::function<void()> changed);

  [[nodiscard]] int current() const;
  void choose(int index);

 private:
  QButtonGroup* buttons_;
};

}  // namespace stepwell
