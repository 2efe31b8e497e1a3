#pragma once

#include "views/common/view.h"
#include "views/passes/pass_list.h"

class QLabel;
class QLineEdit;
class QPushButton;
class QScrollArea;
class QTextEdit;
class QToolButton;

namespace stepwell {

class PassOptions;

/// The pass list with its filter and, below it, the current pass's options and description.
class PassesView : public View {
 public:
  PassesView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] PassList& list() const { return *list_; }
  /// Of the current pass, in a window of its own.
  void show_example();

 protected:
  void refresh() override;

 private:
  QWidget* build_details();
  void show_rows();
  void show_details();
  void show_options();

  QLabel* title_;
  QLineEdit* filter_;
  QToolButton* hide_unchanged_;
  PassList* list_;
  QLabel* name_;
  QPushButton* example_;
  /// Not a wrapping label, which a layout would ask to shape its text at several widths on every step.
  QTextEdit* description_;
  /// Why the current pass failed.
  QLabel* problem_;
  QScrollArea* options_area_;
  /// Made when a pass is first shown, and kept.
  std::map<const Pass*, PassOptions*> options_;
  /// The counts are of an older trace until the job delivers, so that they do not flicker during typing.
  LineCountsByPass counts_;
  std::shared_ptr<const Trace> counted_;
  Job job_{this};
};

}  // namespace stepwell
