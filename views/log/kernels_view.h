#pragma once

#include "core/log/review.h"
#include "views/common/view.h"
#include "views/log/log_cursor_model.h"

class QLabel;
class QLineEdit;
class QListWidget;
class QPushButton;
class QTreeWidget;

namespace stepwell {

/// The current Halide pipeline's kernels beside Stepwell's, with the simulator's verdict on them. It opens the lifted
/// statement in the session, for the views of memory and extents.
class KernelsView : public View {
  Q_OBJECT

 public:
  KernelsView(LogCursor& cursor, Session& session, Theme& theme);

  /// Null until there is one.
  [[nodiscard]] const HalideReview* review() const { return review_.get(); }
  [[nodiscard]] const std::optional<CheckResult>& verdict() const { return verdict_; }
  /// Its values are the sizes.
  void set_options(CompileOptions options);
  [[nodiscard]] const CompileOptions& options() const { return options_; }

 Q_SIGNALS:
  void open_requested(const SourceFile& source, const CompileOptions& options);

 protected:
  void refresh() override;

 private:
  void follow_cursor();
  void start();
  void read_sizes();
  void show_kernels();
  void show_findings();

  LogCursor& cursor_;
  QLineEdit* sizes_;
  QPushButton* open_halides_;
  QTreeWidget* table_;
  QListWidget* findings_;
  CompileOptions options_;
  /// The pipeline that was last asked for.
  std::optional<History> pipeline_;
  std::shared_ptr<const HalideReview> review_;
  std::optional<CheckResult> verdict_;
  std::optional<Error> failure_;
  Job job_{this};
};

}  // namespace stepwell
