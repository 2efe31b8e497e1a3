#pragma once

#include <QMainWindow>

#include "app/ide/arguments.h"
#include "views/log/log_cursor_model.h"
#include "views/session/session.h"

class QComboBox;
class QLabel;
class QLineEdit;

class QTabWidget;
class QToolButton;

namespace stepwell {

class DumpView;
class FlowView;
class KernelsView;

/// Another compiler's log: its dumps, their diffs, and what Stepwell makes of its kernels.
class LogWindow : public QMainWindow {
  Q_OBJECT

 public:
  /// Whether the file should open here, and not in the editor.
  static bool takes(const std::string& path);

  LogWindow(const Compiler& compiler, Theme& theme);
  ~LogWindow() override;

  /// It takes the arguments' pass, function, values, architecture and view.
  void open(const std::string& path, const Arguments& arguments);
  /// Stays in the status bar.
  void set_remark(const QString& remark);

  [[nodiscard]] LogCursor& cursor() { return cursor_; }
  [[nodiscard]] DumpView& dump_view() const { return *dump_; }
  [[nodiscard]] FlowView& flow_view() const { return *flow_; }
  [[nodiscard]] KernelsView& kernels_view() const { return *kernels_; }
  [[nodiscard]] bool busy() const;

 Q_SIGNALS:
  void program_requested(const SourceFile& source, const CompileOptions& options);
  void open_requested();
  void capture_requested();

 private:
  void add_commands();
  void add_tool_bar(const QList<QAction*>& steps);
  void add_status_bar();
  void show_history();
  void show_side();
  void show_status();
  void walk_matches(int direction);
  void open_as_program();

  Theme& theme_;
  LogCursor cursor_{this};
  /// The first has no program, and links the diff to the graph. The second has Halide's lifted statement.
  Session text_;
  Session lifted_;
  DumpView* dump_;
  FlowView* flow_;
  KernelsView* kernels_;
  QTabWidget* halide_tabs_;
  QComboBox* functions_ = nullptr;
  QLineEdit* search_ = nullptr;
  QLabel* found_ = nullptr;
  QAction* as_program_ = nullptr;
  QLabel* summary_ = nullptr;
  QLabel* activity_ = nullptr;
  QToolButton* cancel_ = nullptr;
  QString remark_;
  std::vector<Job*> jobs_;
};

}  // namespace stepwell
