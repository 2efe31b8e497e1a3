#pragma once

#include <QDockWidget>
#include <QPointer>
#include <map>

#include "views/lesson/lesson_view.h"

class QMainWindow;

namespace stepwell {

class EditorTab;
class EditorView;
class Panels;

/// Shows a lesson beside the views, and turns them to what each step names.
class LessonDock : public QDockWidget {
 public:
  LessonDock(QMainWindow& window, Panels& panels, EditorView& editor, Session& session, Theme& theme);

  /// Throws if it cannot be read, with the place in the message.
  void open(const std::string& path);
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] LessonView& view() const { return *view_; }

 private:
  /// Opens it again if it was closed.
  EditorTab& tab_of_step();
  void enter_step();

  QMainWindow& window_;
  Panels& panels_;
  EditorView& editor_;
  Session& session_;
  LessonView* view_;
  std::string path_;
  /// Empty after the last, and after a teacher's own.
  std::string next_lesson_;
  /// By the names of the lesson's programs.
  std::map<std::string, QPointer<EditorTab>> tabs_;
};

}  // namespace stepwell
