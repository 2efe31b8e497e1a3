#include "app/ide/command_palette.h"

#include <QApplication>
#include <QBoxLayout>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenuBar>
#include <QTreeWidget>
#include <map>

namespace stepwell {
namespace {

void collect(const QList<QAction*>& actions, const QString& prefix, std::vector<Command>& commands) {
  for (QAction* action : actions) {
    if (action->isSeparator() || !action->isEnabled()) continue;
    const QString title = prefix + action->text().remove('&').section('\t', 0, 0);
    if (QMenu* menu = action->menu()) {
      Q_EMIT menu->aboutToShow();  // Some menus are filled only then.
      collect(menu->actions(), title + ": ", commands);
    } else {
      commands.push_back({title, action->shortcut().toString(QKeySequence::NativeText), [kept = QPointer(action)] {
                            if (kept) kept->trigger();
                          }});
    }
  }
}

}  // namespace

std::vector<Command> commands_in(const QMenuBar& menus) {
  std::vector<Command> commands;
  collect(menus.actions(), {}, commands);
  return commands;
}

std::optional<int> match_cost(const QString& title, const QString& query) {
  if (title.endsWith(": " + query.trimmed(), Qt::CaseInsensitive)) return 0;
  if (title.contains(query.trimmed(), Qt::CaseInsensitive)) return 1;
  int cost = 2;
  qsizetype from = 0;
  for (const QChar letter : query) {
    if (letter.isSpace()) continue;
    const qsizetype at = title.indexOf(letter, from, Qt::CaseInsensitive);
    if (at < 0) return std::nullopt;
    if (at > from) cost += title[at - 1].isLetter() ? 4 : 1;  // Jumping to the start of a word is natural.
    from = at + 1;
  }
  return cost;
}

CommandPalette::CommandPalette(QWidget* window) : QFrame(window), query_(new QLineEdit), list_(new QTreeWidget) {
  setObjectName("palette");
  query_->setPlaceholderText("Type a command, a pass or a sample");
  query_->installEventFilter(this);
  list_->setColumnCount(2);
  list_->setHeaderHidden(true);
  list_->setRootIsDecorated(false);
  list_->setAllColumnsShowFocus(true);
  list_->setFocusPolicy(Qt::NoFocus);
  list_->setFocusProxy(query_);
  list_->header()->setStretchLastSection(false);
  list_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
  list_->header()->resizeSection(1, 120);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(8, 8, 8, 8);
  column->addWidget(query_);
  column->addWidget(list_);
  hide();
  connect(query_, &QLineEdit::textChanged, this, &CommandPalette::filter);
  connect(query_, &QLineEdit::returnPressed, this, &CommandPalette::run_current);
  connect(list_, &QTreeWidget::clicked, this, &CommandPalette::run_current);
}

void CommandPalette::open(std::vector<Command> commands) {
  commands_ = std::move(commands);
  if (isHidden()) previous_focus_ = QApplication::focusWidget();
  query_->clear();
  filter();
  const int width = std::min(560, parentWidget()->width() - 40);
  setGeometry((parentWidget()->width() - width) / 2, 64, width, 344);
  show();
  raise();
  activateWindow();
  query_->setFocus();
}

void CommandPalette::filter() {
  std::multimap<int, int> by_cost;
  for (int index = 0; index < std::ssize(commands_); ++index) {
    if (const auto cost = match_cost(commands_[index].title, query_->text())) by_cost.emplace(*cost, index);
  }
  list_->clear();
  for (const auto& [cost, index] : by_cost) {
    auto* item = new QTreeWidgetItem(list_, {commands_[index].title, commands_[index].shortcut});
    item->setData(0, Qt::UserRole, index);
    item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    item->setForeground(1, QApplication::palette().placeholderText());
  }
  list_->setCurrentItem(list_->topLevelItem(0));
  if (by_cost.empty()) (new QTreeWidgetItem(list_, {"No command matches"}))->setDisabled(true);
}

void CommandPalette::dismiss() {
  if (previous_focus_) previous_focus_->setFocus();
  hide();
}

void CommandPalette::run_current() {
  if (list_->currentItem() == nullptr) return;
  const Command command = commands_[list_->currentItem()->data(0, Qt::UserRole).toInt()];
  dismiss();
  command.run();
}

bool CommandPalette::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::FocusOut) hide();
  if (event->type() != QEvent::KeyPress && event->type() != QEvent::ShortcutOverride) return false;
  const int key = static_cast<QKeyEvent*>(event)->key();
  const bool moves = key == Qt::Key_Up || key == Qt::Key_Down || key == Qt::Key_PageUp || key == Qt::Key_PageDown;
  if (!moves && key != Qt::Key_Escape) return false;
  if (event->type() == QEvent::KeyPress && moves) QApplication::sendEvent(list_, event);
  if (event->type() == QEvent::KeyPress && !moves) dismiss();
  event->accept();
  return true;
}

}  // namespace stepwell
