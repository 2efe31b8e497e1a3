#pragma once

#include <QByteArray>
#include <QSize>
#include <QString>
#include <string>
#include <vector>

class QDockWidget;
class QMainWindow;
class QWidget;

namespace stepwell {

class Session;
class Theme;

/// The views, each in a dock around the editor, and their arrangement.
class Panels {
 public:
  struct Panel {
    QString name;
    QString title;
    QWidget* view = nullptr;
    /// Null for the editor.
    QDockWidget* dock = nullptr;
  };

  /// What `--view` accepts.
  static std::vector<std::string> names();

  Panels(QMainWindow& window, QWidget* editor, Session& session, Theme& theme);

  [[nodiscard]] const std::vector<Panel>& all() const { return panels_; }
  [[nodiscard]] const Panel& named(const QString& name) const;
  /// Opens it if it was closed, and brings it to the front of its tabs.
  void show(const QString& name);
  /// Presses one of the view's ModeButtons. Refuses if it has none of that name.
  void choose_mode(const QString& name, const QString& mode) const;

  /// In proportion to the window's present size.
  void reset_layout();
  /// Call these before and after the window changes its size. Qt would give all the new room to the editor.
  void note_shares();
  void restore_shares();
  [[nodiscard]] QByteArray save_layout() const;
  bool restore_layout(const QByteArray& layout);
  /// Unlocked panels have title bars, by which they can be moved, floated and closed.
  void set_locked(bool locked);
  /// Gives the whole window to the panel with the focus, or brings the others back.
  void toggle_maximised();

 private:
  void show_title_bars();

  QMainWindow& window_;
  std::vector<Panel> panels_;
  std::vector<std::pair<QDockWidget*, QSizeF>> shares_;
  bool locked_ = true;
  /// Not empty while one panel has the whole window.
  QByteArray layout_before_maximising_;
};

}  // namespace stepwell
