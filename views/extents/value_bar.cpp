#include "views/extents/value_bar.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QSpinBox>
#include <QToolButton>
#include <QWidgetAction>

#include "views/canvas/canvas.h"
#include "views/common/controls.h"

namespace stepwell {
namespace {

/// The rest go into a menu.
constexpr size_t values_in_bar = 5;

QFormLayout* add_overflow_menu(QBoxLayout& row, size_t count) {
  auto* button = new QToolButton;
  auto* menu = new QMenu(button);
  auto* action = new QWidgetAction(menu);
  action->setDefaultWidget(new QWidget);
  menu->addAction(action);
  button->setText(QString("%1 more…").arg(count));
  button->setMenu(menu);
  button->setPopupMode(QToolButton::InstantPopup);
  row.addWidget(button);
  return new QFormLayout(action->defaultWidget());
}

}  // namespace

ValueBar::ValueBar(Session& session, QWidget* parent) : QWidget(parent), session_(session) {
  (new QHBoxLayout(this))->setContentsMargins(0, 0, 0, 0);
}

void ValueBar::show_values(const Program& program) {
  std::vector<Value> values;
  std::vector<Scalar> current;
  for (const Constant& constant : program.constants) {
    values.push_back({constant.name, constant.value.type, true, constant.choices});
    current.push_back(constant.value);
  }
  for (const Param& param : program.params) {
    values.push_back({param.var.name(), param.value.type});
    current.push_back(param.value);
  }
  setVisible(!values.empty());
  const bool same = values == values_;
  if (!same) {
    values_ = std::move(values);
    make_editors();
  }
  // What the user has just entered is newer than this program.
  if (same && session_.compiling()) return;
  for (size_t index = 0; index < editors_.size(); ++index) {
    QWidget* editor = editors_[index];
    const QSignalBlocker quiet(editor);
    const auto& chosen = session_.options().values;
    const auto refused = session_.failure() ? chosen.find(values_[index].name) : chosen.end();
    const QString text = to_qt(refused == chosen.end() ? to_string(current[index]) : refused->second);
    if (auto* number = qobject_cast<QSpinBox*>(editor)) {
      if (number->value() != text.toInt()) number->setValue(text.toInt());
    } else if (auto* box = qobject_cast<QComboBox*>(editor)) {
      box->setCurrentIndex(box->findText(text));
      box->setEditText(text);
    } else {
      static_cast<QLineEdit*>(editor)->setText(text);
    }
  }
}

void ValueBar::make_editors() {
  delete holder_;
  editors_.clear();
  holder_ = new QWidget;
  auto* row = new QHBoxLayout(holder_);
  row->setContentsMargins(0, 0, 0, 0);
  row->setSpacing(5);
  QFormLayout* overflow = nullptr;
  for (const Value& value : values_) {
    if (editors_.size() == values_in_bar) overflow = add_overflow_menu(*row, values_.size() - values_in_bar);
    QLabel* label = make_label(fontMetrics().elidedText(to_qt(value.name), Qt::ElideRight, 90), "muted");
    QWidget* editor = editors_.emplace_back(make_editor(value));
    editor->setObjectName(to_qt(value.name));
    editor->setAccessibleName(to_qt(value.name));
    editor->setToolTip(
        tooltip_markup(fmt::format("{} {}: {}\nTry another value. The source stays as it is.",
                                   value.is_const ? "const" : "param", value.name, to_string(value.type))));
    if (overflow) {
      overflow->addRow(label, editor);
    } else {
      row->addWidget(label);
      row->addWidget(editor);
      row->addSpacing(7);
    }
  }
  layout()->addWidget(holder_);
}

QWidget* ValueBar::make_editor(const Value& value) {
  if (!value.choices.empty()) {
    auto* box = new QComboBox;
    box->setEditable(true);
    box->setInsertPolicy(QComboBox::NoInsert);
    box->setCompleter(nullptr);
    box->setFixedWidth(62);
    for (const Scalar& choice : value.choices) box->addItem(to_qt(to_string(choice)));
    const auto entered = [this, value, box] { apply(value, box->currentText()); };
    connect(box, &QComboBox::currentIndexChanged, this, entered);
    connect(box->lineEdit(), &QLineEdit::editingFinished, this, entered);
    return box;
  }
  if (value.type == types::i32) {
    auto* number = new QSpinBox;
    number->setRange(INT32_MIN, INT32_MAX);
    number->setKeyboardTracking(false);
    number->setFixedWidth(76);
    connect(number, &QSpinBox::valueChanged, this,
            [this, value](int chosen) { apply(value, QString::number(chosen)); });
    return number;
  }
  auto* edit = new QLineEdit;
  edit->setFixedWidth(70);
  connect(edit, &QLineEdit::editingFinished, this, [this, value, edit] { apply(value, edit->text()); });
  return edit;
}

void ValueBar::apply(const Value& value, const QString& text) {
  // Leaving an editor also finishes it, which must not pin a value that was never changed.
  const std::string entered = text.trimmed().toStdString();
  const auto& chosen = session_.options().values;
  if (const auto found = chosen.find(value.name); found != chosen.end()) {
    if (found->second == entered) return;
  } else if (const Snapshot* snapshot = session_.snapshot()) {
    const std::optional<Scalar> parsed = parse_scalar(value.type, entered);
    for (const Constant& constant : snapshot->program.constants) {
      if (constant.name == value.name && parsed == constant.value) return;
    }
    for (const Param& param : snapshot->program.params) {
      if (param.var.name() == value.name && parsed == param.value) return;
    }
  }
  session_.set_value(value.name, entered);
}

}  // namespace stepwell
