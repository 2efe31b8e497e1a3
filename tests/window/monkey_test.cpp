// Uses the window at random, and often does not wait for it. STEPWELL_MONKEY="FIRST COUNT" tries other seeds.

#include <QAbstractButton>
#include <QDialog>
#include <QMenu>
#include <random>
#include <sstream>

#include "tests/window/fixture.h"

namespace stepwell {
namespace {

constexpr int actions_for_a_seed = 120;

class Monkey : public Window {
 protected:
  /// A dialog would wait for an answer.
  void dismiss_popups_soon() {
    QObject::connect(&dismissal_, &QTimer::timeout, [] {
      if (QWidget* popup = QApplication::activePopupWidget()) popup->close();
      if (auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget())) dialog->reject();
    });
    dismissal_.start(5);
  }

  template <class Items>
  auto any_of(const Items& items) {
    return items[dice_() % std::size(items)];
  }

  template <class Widget>
  Widget* any_shown() {
    QList<Widget*> widgets = user->window.findChildren<Widget*>();
    widgets.removeIf(
        [](const Widget* widget) { return !widget->isVisible() || !widget->isEnabled() || widget->size().isEmpty(); });
    return widgets.empty() ? nullptr : any_of(widgets);
  }

  void press_a_key() {
    const std::array keys = {"F5",     "Shift+F5",  "Ctrl+F5", "F6",        "F7",       "F8",
                             "F9",     "F10",       "F10",     "Shift+F10", "Ctrl+F10", "Ctrl+Shift+F10",
                             "F11",    "Shift+F11", "F12",     "Ctrl+Tab",  "Ctrl+Tab", "Ctrl+E",
                             "Ctrl+T", "Ctrl+.",    "Esc",     "Ctrl+Z",    "Ctrl+W",   "Ctrl+M",
                             "PgDown", "Down",      "Right"};
    const QKeyCombination key = QKeySequence(any_of(keys))[0];
    QTest::keyClick(user->window.windowHandle(), key.key(), key.keyboardModifiers());
  }

  void click_somewhere() {
    auto* widget = any_shown<QWidget>();
    const QPoint place(static_cast<int>(dice_() % widget->width()), static_cast<int>(dice_() % widget->height()));
    QTest::mouseClick(user->window.windowHandle(), Qt::LeftButton, {},
                      user->window.mapFromGlobal(widget->mapToGlobal(place)));
  }

  void choose_something() {
    auto* box = any_shown<QComboBox>();
    // The devices' list could start a launcher.
    if (box != nullptr && box->objectName() != "device")
      QTest::keyClick(box, dice_() % 3 == 0 ? Qt::Key_Up : Qt::Key_Down);
  }

  void edit_a_letter() {
    if (user->window.editor().current() == nullptr || user->editor().contents().empty()) return;
    user->select_text(dice_() % user->editor().contents().size(), dice_() % 2);
    QTest::keyClick(&user->editor(), any_of(std::string_view("  124x(")));
  }

  void act() {
    const std::array samples = {"stencil_chain.pipe", "matmul.pipe",        "wavefront.c",       "min_tiles.mlir",
                                "false_claim.mlir",   "double_buffer.pipe", "row_prefetch.pipe", "triangular_solve.c"};
    const unsigned kind = dice_() % 20;
    if (kind < 7) return press_a_key();
    if (kind < 12) return click_somewhere();
    if (kind < 15) return user->window.panels().show(to_qt(any_of(Panels::names())));
    if (kind < 16) return choose_something();
    if (kind < 17) return edit_a_letter();
    if (auto* button = any_shown<QAbstractButton>(); kind < 19 && button != nullptr) return button->click();
    const QString sample = any_of(samples);
    QFile::copy(STEPWELL_SOURCE_DIR "/samples/" + sample, folder.filePath(sample));
    user->window.editor().open(folder.filePath(sample).toStdString());
  }

  std::mt19937 dice_;
  QTimer dismissal_;
};

TEST_F(Monkey, LeavesAWindowThatStillWorks) {
  int first = 0;
  int count = 3;
  std::istringstream(qEnvironmentVariable("STEPWELL_MONKEY", "0 3").toStdString()) >> first >> count;
  dismiss_popups_soon();
  for (int seed = first; seed < first + count; ++seed) {
    std::fprintf(stderr, "seed %d\n", seed);  // A crash leaves no other trace of it.
    dice_.seed(seed);
    for (int action = 0; action < actions_for_a_seed; ++action) {
      act();
      QTest::qWait(static_cast<int>(dice_() % 30));
      EXPECT_THAT(status(), testing::Not(testing::HasSubstr("a bug in Stepwell")));
    }
    // The next start keeps the runs and the layout, but not the damaged texts.
    user.reset();
    QDir(folder.filePath("state/drafts")).removeRecursively();
    write_file(path, blur);
    start({path});
    EXPECT_THAT(status(), testing::HasSubstr("Lowered to 1 kernel"));
  }
}

}  // namespace
}  // namespace stepwell
