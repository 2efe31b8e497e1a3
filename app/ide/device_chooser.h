#pragma once

#include <QComboBox>

#include "core/device/discovery.h"
#include "views/session/runs.h"
#include "views/session/session.h"

namespace stepwell {

/// Where Run runs: each GPU here, the simulator, the CPU, and the GPUs behind each saved launcher.
/// A launcher is started only once the user has chosen it.
class DeviceChooser : public QComboBox {
  Q_OBJECT

 public:
  explicit DeviceChooser(Session& session);

  /// Looks in the background for the GPUs here, or behind the session's launcher. Unless `keep_architecture`, the
  /// session then takes the architecture of its GPU.
  void start(const QStringList& saved, bool keep_architecture);
  /// Saves it, and turns to it.
  void add_launcher(const QString& launcher);
  [[nodiscard]] const QStringList& saved() const { return saved_; }
  /// The user has chosen one, which a survey must not change.
  void keep_architecture() { keeps_architecture_ = true; }

 Q_SIGNALS:
  void saved_changed();

 private:
  struct Choice {
    Target target = Target::Auto;
    std::string launcher;
    int gpu = 0;
  };

  void choose(const Choice& choice);
  void look_behind(const std::string& launcher);
  void take_architecture();
  void list();
  void list_gpus(const std::string& launcher);
  void add(const QString& name, const QString& tip, const Choice& choice);
  void ask_for_launcher();
  void forget_launcher();

  Session& session_;
  QStringList saved_;
  /// By launcher; this machine's is empty.
  std::map<std::string, GpuSurvey> surveys_;
  /// What each item does.
  std::vector<std::function<void()>> actions_;
  bool keeps_architecture_ = false;
  Job survey_{this};
};

}  // namespace stepwell
