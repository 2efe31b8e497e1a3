#pragma once

#include <QPointer>

#include "app/ide/log_window.h"

namespace stepwell {

/// The windows of the open logs, and the capturing of new ones.
class LogWindows : public QObject {
  Q_OBJECT

 public:
  LogWindows(Compiler compiler, Theme& theme, QWidget* main_window);
  ~LogWindows() override;

  /// Raises its window, if it has one.
  LogWindow& open(const std::string& path, const Arguments& arguments = {});
  void ask_for_command();
  /// The words are split as a shell would split them, but no shell sees them.
  void capture(const QString& command, const QString& folder);
  /// The last that was opened; null if none is open.
  [[nodiscard]] LogWindow* latest() const;
  [[nodiscard]] bool busy() const;
  void close_all();

 Q_SIGNALS:
  void program_requested(const SourceFile& source, const CompileOptions& options);
  void open_requested();

 private:
  Compiler compiler_;
  Theme& theme_;
  QWidget* main_window_;
  QList<QPointer<LogWindow>> windows_;
  QString command_;
  QString folder_;
  Job capturing_{this};
};

}  // namespace stepwell
