#pragma once

#include "views/code/code_model.h"
#include "views/common/view.h"

class QLabel;
class QToolButton;

namespace stepwell {

class TextPane;

/// The current kernel as LLVM IR and PTX. They are generated in the background, and only while the view is shown.
class CodeView : public View {
 public:
  CodeView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] TextPane& ptx_pane() const { return *ptx_.pane; }

 protected:
  void refresh() override;
  void showEvent(QShowEvent* event) override;

 private:
  struct Column {
    Language language;
    GeneratedText KernelCode::* text;
    TextPane* pane = nullptr;
    QLabel* caption = nullptr;
  };
  QWidget* build(Column& column, const QString& title, QWidget* extra);
  void generate(const Kernel& kernel);
  void show_code();

  Column llvm_{Language::Llvm, &KernelCode::llvm_ir};
  Column ptx_{Language::Ptx, &KernelCode::ptx};
  QToolButton* everything_;
  /// What was last asked for.
  std::shared_ptr<const Trace> trace_;
  std::string kernel_;
  std::shared_ptr<const KernelCode> code_;
  Job job_{this};
};

}  // namespace stepwell
