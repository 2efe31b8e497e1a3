#pragma once

#include <QWidget>

#include "core/lesson/grade.h"
#include "views/session/session.h"

class QLabel;
class QPushButton;
class QTextBrowser;

namespace stepwell {

class Theme;

/// One step of a lesson at a time, and at the last its exercise with hints and a grade.
class LessonView : public QWidget {
  Q_OBJECT

 public:
  LessonView(Session& session, Theme& theme, QWidget* parent = nullptr);

  /// Starts at its first step. With `has_next`, solving it offers the next lesson.
  void open(Lesson lesson, bool has_next);
  void go_to(int step);
  /// Judges this text in the background.
  void grade(const SourceFile& solution);

  [[nodiscard]] const Lesson& lesson() const { return lesson_; }
  /// From 0.
  [[nodiscard]] int step_number() const { return step_; }
  [[nodiscard]] const LessonStep& step() const { return lesson_.steps[step_]; }

 Q_SIGNALS:
  /// The window is to show what step() names.
  void step_entered();
  void grade_requested();
  void solved();
  void close_requested();
  void next_lesson_requested();

 private:
  [[nodiscard]] bool is_at_exercise() const;
  void show_step();
  void show_grade(std::optional<Grade> result);
  [[nodiscard]] std::string goals_text() const;

  Session& session_;
  Theme& theme_;
  Lesson lesson_;
  int step_ = 0;
  size_t hints_shown_ = 0;
  bool has_next_ = false;
  /// The latest, and the text that it is of.
  std::optional<Grade> result_;
  std::string graded_text_;
  Job grading_;
  QLabel* title_;
  QTextBrowser* text_;
  QLabel* grade_;
  QLabel* place_;
  QPushButton* back_;
  QPushButton* next_;
  QPushButton* hint_;
  QPushButton* check_;
  QPushButton* onwards_;
};

}  // namespace stepwell
