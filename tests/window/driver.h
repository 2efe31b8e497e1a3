#pragma once

#include <QApplication>
#include <QTest>

#include "app/ide/main_window.h"
#include "app/ide/offscreen.h"
#include "passes/compile.h"
#include "views/editor/editor_view.h"

namespace stepwell {

/// The real window, offscreen, and a user's hands. Keys go through the window system, so shortcuts apply.
class Driver {
 public:
  Driver(Theme& theme, const Arguments& arguments, const QString& state_folder = {})
      : window(*session, theme, state_folder) {
    window.start(arguments);
    window.activateWindow();
    if (!QTest::qWaitForWindowActive(&window)) throw internal_error("the window did not become active");
    window.settle();
  }

  void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
    QTest::keyClick(window.windowHandle(), key, modifiers);
    window.settle();
  }
  void type(std::string_view text) {
    for (const char letter : text) QTest::keyClick(window.windowHandle(), letter);
    window.settle();
  }
  /// Selects `length` bytes in the editor, so that typing replaces them.
  void select_text(size_t offset, size_t length) {
    editor().setFocus();
    editor().send(QsciScintillaBase::SCI_SETSEL, static_cast<long>(offset), static_cast<long>(offset + length));
  }

  [[nodiscard]] SourceEditor& editor() const { return window.editor().current()->editor(); }
  template <class ViewType = QWidget>
  ViewType& view(const QString& name) {
    return dynamic_cast<ViewType&>(*window.panels().named(name).view);
  }

  std::unique_ptr<Session> session = std::make_unique<Session>(compile);
  MainWindow window;
};

/// An application that needs no display.
struct OffscreenApplication {
  OffscreenApplication() {
    use_offscreen_platform();
    application.emplace(argument_count, nullptr);
    theme.apply_to_application();
  }

  int argument_count = 0;
  Theme theme;
  std::optional<QApplication> application;
};

}  // namespace stepwell
