#pragma once

#include <QStatusBar>
#include <QTimer>

#include "views/session/session.h"
#include "views/theme/theme.h"

class QLabel;
class QProgressBar;
class QToolButton;

namespace stepwell {

/// How the last compilation, run or check went, and the progress of work that takes long, with Cancel.
class StatusBar : public QStatusBar {
  Q_OBJECT

 public:
  StatusBar(Session& session, const Theme& theme, std::vector<Job*> jobs);

  [[nodiscard]] QString outcome() const;
  void cancel_jobs();

 Q_SIGNALS:
  void problems_requested();

 private:
  [[nodiscard]] Job* busy_job() const;
  void say(const QIcon& icon, const QString& text);
  void show_compilation();
  void show_run();
  void show_check();
  void show_progress();

  Session& session_;
  const Theme& theme_;
  std::vector<Job*> jobs_;
  QToolButton* icon_;
  QLabel* outcome_;
  QLabel* activity_;
  QProgressBar* progress_;
  QToolButton* cancel_;
  QTimer patience_;
};

}  // namespace stepwell
