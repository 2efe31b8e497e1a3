#pragma once

#include <QToolBar>

#include "core/device/discovery.h"
#include "views/session/session.h"
#include "views/theme/theme.h"

class QComboBox;
class QLabel;
class QPushButton;

namespace stepwell {

/// Stepping, the function, the kernel, the values, the architecture, the device, Run and Check.
class ToolBar : public QToolBar {
 public:
  ToolBar(Session& session, const Theme& theme, const QList<QAction*>& steps,
          const std::function<void()>& edit_c_options);

  /// Looks for GPUs in the background. Unless `keep_architecture`, the session then takes the first one's.
  void find_devices(const std::string& launcher, bool keep_architecture);

 private:
  void add_choosers();
  void add_commands(const Theme& theme);
  void add_experiments(const Theme& theme);
  void add_c_controls(const std::function<void()>& edit_c_options);
  void show_c_controls();
  void show_devices(const GpuSurvey& survey);
  void name_auto_target();
  void show_cursor();
  void show_options();

  Session& session_;
  QLabel* position_;
  QComboBox* function_;
  QAction* function_slot_ = nullptr;
  QAction* c_options_ = nullptr;
  QComboBox* kernel_;
  QAction* kernel_slot_ = nullptr;
  QPushButton* overrides_;
  QAction* overrides_slot_ = nullptr;
  QComboBox* architecture_;
  QComboBox* device_;
  bool keep_architecture_ = false;
  /// What the automatic target is for a program with kernels.
  QString for_kernels_;
  Job survey_{this};
};

}  // namespace stepwell
