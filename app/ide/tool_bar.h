#pragma once

#include <QToolBar>

#include "app/ide/device_chooser.h"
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

  [[nodiscard]] DeviceChooser& devices() const { return *device_; }

 private:
  void add_choosers();
  void add_commands(const Theme& theme);
  void add_experiments(const Theme& theme);
  void add_c_controls(const std::function<void()>& edit_c_options);
  void show_c_controls();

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
  DeviceChooser* device_;
};

}  // namespace stepwell
