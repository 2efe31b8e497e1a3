#pragma once

#include <QWidget>
#include <functional>

class QLabel;
class QSlider;
class QToolButton;

namespace stepwell {

class Theme;

/// Buttons and a slider that walk through some decisions.
class ReplayBar : public QWidget {
 public:
  ReplayBar(const Theme& theme, std::function<void()> moved);

  /// Keeps the position as far as it can.
  void set_count(int count);
  /// From 0. Past an end is that end.
  void go_to(int position);
  [[nodiscard]] int position() const;

 private:
  void show_position();

  QToolButton* previous_;
  QToolButton* next_;
  QSlider* slider_;
  QLabel* label_;
};

}  // namespace stepwell
