#pragma once

#include <QFrame>
#include <QPointer>
#include <functional>
#include <optional>

class QLineEdit;
class QMenuBar;
class QTreeWidget;

namespace stepwell {

struct Command {
  QString title;
  QString shortcut;
  std::function<void()> run;
};

/// Every enabled action of the menus, as "Menu: Action".
std::vector<Command> commands_in(const QMenuBar& menus);

/// Lower is better; nothing unless the title holds the query's letters in order.
std::optional<int> match_cost(const QString& title, const QString& query);

/// Finds a command by a few letters of its title. It lies over the window while it has the focus.
class CommandPalette : public QFrame {
 public:
  explicit CommandPalette(QWidget* window);

  void open(std::vector<Command> commands);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void filter();
  void dismiss();
  void run_current();

  QLineEdit* query_;
  QTreeWidget* list_;
  std::vector<Command> commands_;
  QPointer<QWidget> previous_focus_;
};

}  // namespace stepwell
