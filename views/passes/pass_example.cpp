#include "views/passes/pass_example.h"

#include <QBoxLayout>

#include "views/common/controls.h"
#include "views/diff/diff_view.h"
#include "views/passes/pass_example_model.h"
#include "views/passes/reasons_view.h"
#include "views/theme/theme.h"

namespace stepwell {

PassExample::PassExample(const Pass& pass, const Compiler& compile, Theme& theme, QWidget* parent)
    : QDialog(parent), session_(compile) {
  constexpr int margin = 12;
  setObjectName("pass example");
  setWindowTitle("An example of " + to_qt(pass.name));
  const std::optional<SourceFile> example = example_for(pass.name, compile);
  QLabel* description = make_label(to_qt(pass.description), "");
  description->setWordWrap(true);
  description->setAlignment(Qt::AlignTop);
  QLabel* source = make_label(example ? to_qt(example->text).trimmed() : "There is no example of this pass.", "muted");
  source->setStyleSheet(QString("font-family: '%1'").arg(theme.code_font().family()));
  source->setAlignment(Qt::AlignTop);
  source->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* head = new QWidget;
  auto* row = new QHBoxLayout(head);
  row->setContentsMargins(margin, margin, margin, margin);
  row->setSpacing(2 * margin);
  row->addWidget(description, 1);
  row->addWidget(source);
  auto* reasons = new ReasonsView(session_, theme);
  reasons->setFixedHeight(120);
  stack_in(this, {head, new DiffView(session_, theme, nullptr), reasons}, 1);
  resize(1040, 620);
  if (!example) return;
  session_.open(*example);
  session_.go_to_pass(pass.name);
}

PassExample::~PassExample() {
  // The views refer to the session, which would otherwise go first.
  qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

}  // namespace stepwell
