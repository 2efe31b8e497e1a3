#pragma once

#include "views/common/view.h"
#include "views/diff/diff_model.h"

class QComboBox;
class QLabel;
class QToolButton;

namespace stepwell {

class TextPane;

/// What the current pass changed, or how its result differs from that of any other pass.
class DiffView : public View {
 public:
  DiffView(Session& session, Theme& theme, QWidget* parent = nullptr);

  /// Goes to the next run of changed lines, or the one before if `direction` is -1, and wraps around.
  void walk_changes(int direction);
  /// An empty name stands for the pass before the current one.
  void compare_with(const std::string& pass);
  /// Until this is called the view is side by side only where it is wide enough.
  void set_side_by_side(bool side_by_side);

  [[nodiscard]] TextPane& pane() const { return *pane_; }
  /// What is shown; null until the first diff is ready.
  [[nodiscard]] const DiffModel* model() const { return model_.get(); }

 protected:
  void refresh() override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  [[nodiscard]] bool side_by_side() const;
  void list_passes();
  void adopt(std::shared_ptr<DiffModel> model);
  void show_summary();
  void show_page();
  void show_heat();
  void reveal_marks();
  void reveal_selection();

  TextPane* pane_;
  QComboBox* base_chooser_;
  QLabel* arrow_;
  QLabel* title_;
  QLabel* counts_;
  QComboBox* heat_;
  QToolButton* previous_;
  QToolButton* next_;
  QToolButton* folding_;
  QToolButton* split_;
  std::string base_;
  std::optional<bool> chosen_side_by_side_;
  std::shared_ptr<DiffModel> model_;
  Job job_{this};
};

}  // namespace stepwell
