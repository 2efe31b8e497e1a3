#pragma once

#include <QWidget>

#include "views/editor/code_edit.h"

class QLabel;
class QLineEdit;
class QToolButton;

namespace stepwell {

/// Find and replace for one editor. It is hidden until it is opened.
class FindBar : public QWidget {
 public:
  FindBar(CodeEdit& editor, const Theme& theme);

  void open(bool with_replace);
  /// Selects the next match, or the one before if `direction` is -1, and wraps around.
  void find(int direction);

 protected:
  bool event(QEvent* event) override;

 private:
  struct Match {
    long begin = 0;
    long end = 0;
  };
  [[nodiscard]] std::vector<Match> matches() const;
  void select_from(long position, int direction);
  void replace(const Match& match);
  void replace_one();
  void replace_all();

  CodeEdit& editor_;
  QLineEdit* query_;
  QLineEdit* replacement_;
  QToolButton* match_case_;
  QToolButton* whole_words_;
  QLabel* count_;
  QWidget* replace_row_;
};

}  // namespace stepwell
