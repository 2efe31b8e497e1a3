#pragma once

#include <QFrame>
#include <QTimer>

#include "views/session/session.h"

class QLabel;

namespace stepwell {

/// One line under the code: the kernel's registers, spills and occupancy, and what limits it.
class ResourcesBar : public QFrame {
 public:
  ResourcesBar();

  /// Assembles it in the background. After an edit that waits for a pause, so that ptxas does not slow typing.
  void show_kernel(const std::shared_ptr<const Trace>& trace, const std::string& kernel);
  void clear();

 private:
  void assemble();
  void say(const std::string& text);

  QLabel* label_;
  std::shared_ptr<const Trace> trace_;
  std::string kernel_;
  QTimer pause_;
  Job job_{this};
};

}  // namespace stepwell
