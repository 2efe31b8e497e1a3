#include "views/passes/pass_options.h"

#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpressionValidator>

#include "views/common/controls.h"
#include "views/passes/loop_places.h"
#include "views/passes/schedule_files.h"

namespace stepwell {
namespace {

void show_text(QLineEdit& field, const std::string& text) {
  if (!field.isModified() && field.text() != to_qt(text)) field.setText(to_qt(text));
}

std::string field_name(const std::string& option, const std::string& kernel) {
  return kernel.empty() ? option : option + ":" + kernel;
}

}  // namespace

PassOptions::PassOptions(Session& session, const Pass& pass)
    : session_(session),
      pass_(pass),
      grid_(new QGridLayout(this)),
      has_sizes_(reported_size(name_of(pass.options.front())) != nullptr) {
  grid_->setContentsMargins({});
  grid_->setVerticalSpacing(3);
  if (has_sizes_) return;
  grid_->setColumnStretch(1, 1);
  for (int row = 0; const PassOption& option : pass.options) {
    if (name_of(option) == loop_places_option) {
      grid_->addWidget(places_ = new LoopPlaces(session), row++, 0, 1, 2);
      continue;
    }
    QWidget* editor = make_editor(option);
    editor->setToolTip("<p>" + to_qt(option.summary).toHtmlEscaped());
    grid_->addWidget(make_label(to_qt(option.key), ""), row, 0);
    grid_->addWidget(editor, row++, 1);
  }
  if (pass.name == "schedule") add_schedule_buttons();
}

std::string PassOptions::value_of(const PassOption& option) const {
  const std::map<std::string, std::string>& chosen = session_.options().pass_options;
  const auto found = chosen.find(name_of(option));
  return found == chosen.end() ? "" : found->second;
}

QWidget* PassOptions::make_editor(const PassOption& option) {
  const auto set = [this, &option](const std::string& value) {
    session_.set_pass_option(name_of(option), value == option.default_choice ? "" : value);
  };
  if (option.choices.empty()) {
    QLineEdit* field = make_field(name_of(option), set);
    field->setPlaceholderText(option.default_choice.empty() ? "none" : to_qt(option.default_choice));
    return field;
  }
  auto* chooser = new QComboBox;
  chooser->setObjectName(to_qt(name_of(option)));
  for (const std::string& choice : option.choices) chooser->addItem(to_qt(choice));
  connect(chooser, &QComboBox::activated, this, [set, &option](int index) { set(option.choices[index]); });
  return chooser;
}

QLineEdit* PassOptions::make_field(const std::string& name, std::function<void(const std::string&)> entered) {
  auto* field = new QLineEdit;
  field->setObjectName(to_qt(name));
  field->setAccessibleName(to_qt(name));
  connect(field, &QLineEdit::editingFinished, this, [field, entered = std::move(entered)] {
    if (!field->isModified()) return;
    field->setModified(false);
    entered(field->text().trimmed().toStdString());
  });
  // What was typed for one program must not reach the next.
  connect(&session_, &Session::opened, field, [field] { field->setModified(false); });
  return field;
}

void PassOptions::add_schedule_buttons() {
  auto* save = new QPushButton("Save…");
  auto* load = new QPushButton("Load…");
  save->setToolTip("Write this pass's schedule tree to a file, to keep or to edit");
  load->setToolTip("Use a saved schedule tree in place of the scheduler's");
  connect(save, &QPushButton::clicked, this, [this] { save_schedule(session_, window()); });
  connect(load, &QPushButton::clicked, this, [this] { load_schedule(session_, window()); });
  auto* row = new QHBoxLayout;
  row->setSpacing(6);
  row->addWidget(save);
  row->addWidget(load);
  grid_->addLayout(row, grid_->rowCount(), 1);
}

void PassOptions::show_values() {
  if (has_sizes_) return show_sizes();
  for (const PassOption& option : pass_.options) {
    const std::string value = value_of(option);
    if (name_of(option) == loop_places_option) {
      places_->show_loops();
    } else if (option.choices.empty()) {
      show_text(*findChild<QLineEdit*>(to_qt(name_of(option))), value);
    } else {
      findChild<QComboBox*>(to_qt(name_of(option)))
          ->setCurrentText(to_qt(value.empty() ? option.default_choice : value));
    }
  }
}

void PassOptions::show_sizes() {
  const std::vector<KernelSizes> in_use = sizes_in_use(*session_.trace());
  // A refused size leaves no kernels to list, and its row has to stay where it is.
  const bool keeps_rows = in_use.empty() && session_.trace()->failure && !kernels_.empty();
  std::vector<std::string> kernels = keeps_rows ? kernels_ : std::vector<std::string>{""};
  for (const KernelSizes& sizes : in_use) kernels.push_back(sizes.kernel);
  for (const PassOption& option : pass_.options) {
    for (const auto& [kernel, sizes] : sizes_by_kernel(value_of(option))) {
      if (std::ranges::count(kernels, kernel) == 0) kernels.push_back(kernel);
    }
  }
  if (kernels != kernels_) make_size_rows(kernels);

  for (const PassOption& option : pass_.options) {
    std::map<std::string, std::string> given = sizes_by_kernel(value_of(option));
    for (const std::string& kernel : kernels) {
      QLineEdit& field = *findChild<QLineEdit*>(to_qt(field_name(name_of(option), kernel)));
      show_text(field, given[kernel]);
      const auto used = std::ranges::find(in_use, kernel, &KernelSizes::kernel);
      QString sizes = used == in_use.end() ? QString() : to_qt((*used).*reported_size(name_of(option)));
      // "allxall" is valid, but hard to read.
      if (QString(sizes).remove("allx") == "all") sizes = "all";
      field.setPlaceholderText(kernel.empty() ? "default" : sizes);
    }
  }
}

void PassOptions::make_size_rows(const std::vector<std::string>& kernels) {
  kernels_ = kernels;
  // Later, because one of them may be in the middle of reporting its text.
  for (QWidget* old : findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
    old->disconnect(this);
    old->setParent(nullptr);
    old->deleteLater();
  }
  const auto place = [this](QWidget* widget, int row, int column) {
    grid_->addWidget(widget, row, column);
    widget->show();
  };
  for (int column = 1; const PassOption& option : pass_.options) {
    grid_->setColumnStretch(column, 1);
    place(make_label(to_qt(option.key), "muted"), 0, column++);
  }
  for (int row = 1; const std::string& kernel : kernels) {
    place(make_label(kernel.empty() ? "every kernel" : to_qt(kernel), ""), row, 0);
    for (int column = 1; const PassOption& option : pass_.options) {
      QLineEdit* field = make_field(field_name(name_of(option), kernel), [this, &option, kernel](const auto& sizes) {
        session_.set_pass_option(name_of(option), with_sizes(value_of(option), kernel, sizes));
      });
      field->setValidator(new QRegularExpressionValidator(QRegularExpression("[^:;]*"), field));
      field->setToolTip("<p>" + to_qt(option.summary).section(';', 0, 0).toHtmlEscaped() +
                        ", as in 16x8. Grey sizes are those in use.");
      place(field, row, column++);
    }
    ++row;
  }
}

}  // namespace stepwell
