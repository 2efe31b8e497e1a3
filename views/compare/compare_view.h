#pragma once

#include "core/run/figures.h"
#include "views/common/view.h"
#include "views/diff/diff_model.h"
#include "views/session/runs.h"

class QComboBox;
class QLabel;
class QTreeWidget;

namespace stepwell {

class TextPane;

/// Two runs side by side: their figures, and the difference of their IR. To begin with, A is the baseline or else the
/// run before the last, and B is the last.
class CompareView : public View {
 public:
  CompareView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] const std::vector<FigureRow>& rows() const { return rows_; }
  [[nodiscard]] TextPane& pane() const { return *pane_; }
  [[nodiscard]] QString verdict() const;
  /// Runs another file with this one's options, and compares it with the last run.
  void compare_with(const QString& path);

 protected:
  void refresh() override;

 private:
  void ask_for_file();
  void show_figures(const RunRecord& first, const RunRecord& second);
  void show_ir();

  std::array<QComboBox*, 2> choosers_;
  QLabel* verdict_;
  QTreeWidget* table_;
  TextPane* pane_;
  /// Run numbers; 0 leaves the choice to the view.
  std::array<int, 2> chosen_ = {};
  std::array<std::shared_ptr<const RunRecord>, 2> shown_;
  std::vector<FigureRow> rows_;
  std::optional<DiffModel> diff_;
};

}  // namespace stepwell
