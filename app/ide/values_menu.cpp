#include "app/ide/values_menu.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QStyle>
#include <QWidgetAction>

#include "views/common/controls.h"
#include "views/session/session.h"

namespace stepwell {
namespace {

/// Takes effect as it is typed, whenever it is a value of the right type.
QWidget* make_field(Session& session, const std::string& name, Scalar value, const std::vector<Scalar>& choices) {
  auto* line = new QLineEdit;
  QWidget* field = line;
  if (!choices.empty()) {
    auto* chooser = new QComboBox;
    chooser->setLineEdit(line);
    chooser->setCompleter(nullptr);
    chooser->setInsertPolicy(QComboBox::NoInsert);
    for (const Scalar choice : choices) chooser->addItem(to_qt(to_string(choice)));
    field = chooser;
  }
  line->setText(to_qt(to_string(value)));
  line->setPlaceholderText("as in the source");
  field->setToolTip("A value of type " + to_qt(to_string(value.type)));
  QObject::connect(line, &QLineEdit::textChanged, &session,
                   [&session, line, name, type = value.type](const QString& typed) {
                     const std::string text = typed.trimmed().toStdString();
                     const bool valid = text.empty() || parse_scalar(type, text);
                     if (valid) session.set_value(name, text);
                     line->setProperty("refused", !valid);
                     line->style()->polish(line);
                   });
  return field;
}

}  // namespace

ValuesMenu::ValuesMenu(Session& session, QWidget* parent) : QMenu(parent), session_(session) {
  connect(this, &QMenu::aboutToShow, this, &ValuesMenu::fill);
}

void ValuesMenu::fill() {
  clear();
  auto* fields = new QWidget;
  auto* form = new QFormLayout(fields);
  if (session_.trace()) {
    const Program& program = session_.trace()->snapshots.front().program;
    // In a .loop file the consts are only a record: nothing refers to them any more.
    for (const Constant& constant : program.pipeline ? program.constants : std::vector<Constant>{}) {
      form->addRow("const " + to_qt(constant.name),
                   make_field(session_, constant.name, constant.value, constant.choices));
    }
    for (const Param& param : program.params) {
      form->addRow("param " + to_qt(param.var.name()), make_field(session_, param.var.name(), param.value, {}));
    }
  }
  if (form->rowCount() == 0) form->addRow(make_label("This program has no const or param.", "muted"));
  auto* holder = new QWidgetAction(this);
  holder->setDefaultWidget(fields);
  addAction(holder);
}

}  // namespace stepwell
