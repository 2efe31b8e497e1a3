#pragma once

#include <QTimer>

#include "views/code/code_model.h"
#include "views/common/view.h"

class QLabel;
class QToolButton;

namespace stepwell {

class ModeButtons;
class ResourcesBar;
class TextPane;

/// The current kernel as PTX, beside its LLVM IR, its CUDA C++ or the program in MLIR. They are generated in the
/// background, and only while the view is shown.
class CodeView : public View {
 public:
  CodeView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] TextPane& source_pane() const { return *source_.pane; }
  [[nodiscard]] TextPane& ptx_pane() const { return *ptx_.pane; }

 protected:
  void refresh() override;
  void showEvent(QShowEvent* event) override;

 private:
  struct Column {
    TextPane* pane = nullptr;
    QLabel* caption = nullptr;
  };
  QWidget* build(Column& column, QWidget* title, QWidget* extra);
  [[nodiscard]] Language language() const;
  void generate(const Kernel& kernel);
  void explain_failure(const Error& error);
  void adopt(std::shared_ptr<const KernelTexts> code);
  void show_what_is_ready();
  void show_code();
  void show_captions();

  Column source_;
  Column ptx_;
  ModeButtons* languages_;
  ModeButtons* machines_;
  QToolButton* everything_;
  ResourcesBar* resources_;
  /// What was last asked for.
  std::shared_ptr<const Trace> trace_;
  std::string kernel_;
  /// What is shown. After an edit it stays until the new is ready, so that typing does not make the view flicker.
  std::shared_ptr<const KernelTexts> code_;
  /// Stands in the pane that has no code.
  GeneratedText why_no_ptx_;
  /// The new source, while its PTX is still being generated.
  std::shared_ptr<const KernelTexts> early_;
  /// Runs out if the new code is slow to come. The view then shows what there is, and marks the rest as outdated.
  QTimer patience_;
  bool source_outdated_ = false;
  bool ptx_outdated_ = false;
  Job job_{this};
};

}  // namespace stepwell
