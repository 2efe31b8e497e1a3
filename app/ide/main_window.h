#pragma once

#include <QMainWindow>

#include "app/ide/arguments.h"
#include "app/ide/panels.h"
#include "app/ide/settings.h"
#include "views/session/session.h"

namespace stepwell {

class CommandPalette;
class EditorTab;
class EditorView;
class LessonDock;
class LogWindows;
class StatusBar;
class ToolBar;

/// The session and the theme must outlive it.
class MainWindow : public QMainWindow {
 public:
  /// Settings and drafts live in `state_folder`. With an empty one nothing is read or kept.
  MainWindow(Session& session, Theme& theme, QString state_folder = {});

  /// Opens the files and shows the window, unless they are all logs. Throws if a file that was named cannot be read.
  void start(const Arguments& arguments);

  [[nodiscard]] Panels& panels() { return panels_; }
  [[nodiscard]] EditorView& editor() const { return *editor_; }
  [[nodiscard]] LogWindows& logs() const { return *logs_; }
  [[nodiscard]] LessonDock& lessons() const { return *lessons_; }
  [[nodiscard]] StatusBar& status() const { return *status_; }
  void welcome();
  /// Whether start() found nothing to open but the first sample.
  [[nodiscard]] bool is_new_user() const { return is_new_user_; }
  /// Handles events until no background work is left and everything is painted.
  void settle();

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  // In menus.cpp.
  QAction* add_command(QMenu* menu, const QString& title, const QList<QKeySequence>& keys,
                       std::function<void()> action);
  void add_tab_command(QMenu* menu, const QString& title, const QList<QKeySequence>& keys,
                       std::function<void(EditorTab&)> action);
  /// Enabled while the program is a C file.
  void add_c_command(QMenu* menu, const QString& title, std::function<void()> action);
  void add_file_menu();
  void add_edit_menu();
  /// Returns the actions that step.
  QList<QAction*> add_passes_menu();
  void add_run_menu();
  void add_debug_menu();
  void add_view_menu();
  void add_learn_menu();
  void add_help_menu();

  /// With `needs_one`, a sample stands in if there are none.
  void open_first_files(const Arguments& arguments, bool needs_one);
  void open_file(const QString& path);
  void open_sample(const QString& name);
  void open_copy(const SourceFile& source, const CompileOptions& options);
  void choose_files();
  void edit_c_options();
  void choose_input(const std::string& name);
  /// Null, after a complaint, if the current pass has no loops.
  const Snapshot* snapshot_with_loops();
  [[nodiscard]] QString loop_file_name() const;
  void export_snapshot();
  void export_trace();
  void edit_snapshot();
  void set_theme(std::optional<Theme::Mode> mode);
  void present(bool is_on);
  void remember_solved_lesson();
  void follow_runs();
  void show_title();
  void show_problem_count();
  void complain(const Error& error);
  void save_settings();

  Session& session_;
  Theme& theme_;
  QString state_folder_;
  Settings settings_;
  Theme::Mode system_theme_;
  EditorView* editor_;
  Panels panels_;
  ToolBar* tools_ = nullptr;
  StatusBar* status_ = nullptr;
  CommandPalette* palette_;
  LogWindows* logs_;
  LessonDock* lessons_;
  bool is_new_user_ = false;
  std::vector<Job*> jobs_;
};

}  // namespace stepwell
