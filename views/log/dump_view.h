#pragma once

#include "views/common/view.h"
#include "views/diff/diff_model.h"
#include "views/log/log_cursor_model.h"

class QLabel;
class QToolButton;

namespace stepwell {

class TextPane;

/// What the current dump's pass changed. The session has no program: it only carries the pinned line.
class DumpView : public View {
 public:
  DumpView(LogCursor& cursor, Session& session, Theme& theme);

  [[nodiscard]] TextPane& pane() const { return *pane_; }
  void walk_changes(int direction);
  /// To the next line with the words that are sought, or the one before. False if this dump has no more.
  bool walk_matches(int direction);

 protected:
  void refresh() override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  [[nodiscard]] bool side_by_side() const;
  [[nodiscard]] bool has_words(int number) const;
  void show_summary();
  void show_page();

  LogCursor& cursor_;
  TextPane* pane_;
  QLabel* title_;
  QLabel* counts_;
  QLabel* note_;
  QWidget* notice_;
  QToolButton* folding_;
  QToolButton* split_;
  std::optional<bool> chosen_side_by_side_;
  std::shared_ptr<const LogCursor::Shown> shown_;
  std::optional<DiffModel> model_;
};

}  // namespace stepwell
