#include "views/passes/passes_view.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QSplitter>
#include <QTextEdit>
#include <QToolButton>

#include "views/common/controls.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

QString description_of(const Pass* pass) {
  if (pass == nullptr)
    return "The program as it was read, before any pass. Each pass below takes it one step closer to the GPU.";
  return to_qt(pass->description);
}

}  // namespace

PassesView::PassesView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent),
      filter_(new QLineEdit),
      hide_unchanged_(make_tool_button(theme.icon("changed"), "Hide the passes that change nothing")),
      list_(new PassList(session, theme)),
      name_(make_label({}, "title")),
      description_(new QTextEdit) {
  filter_->setPlaceholderText("Filter");
  hide_unchanged_->setCheckable(true);
  auto* parts = new QSplitter(Qt::Vertical);
  parts->setHandleWidth(1);
  parts->addWidget(list_);
  parts->addWidget(build_details());
  parts->setSizes({7350, 2650});
  stack_in(content(), {make_bar({make_label("Passes", "title"), filter_, hide_unchanged_}), parts}, 1);
  setFocusProxy(list_);

  connect(filter_, &QLineEdit::textChanged, this, &PassesView::show_rows);
  connect(hide_unchanged_, &QToolButton::toggled, this, &PassesView::show_rows);
  connect(&session.runs(), &Runs::checked, this, &PassesView::invalidate);
  connect(&session, &Session::opened, this, [this] { counts_.clear(); });
}

QWidget* PassesView::build_details() {
  auto* details = new QWidget;
  details->setObjectName("details");
  auto* column = new QVBoxLayout(details);
  column->setContentsMargins(9, 8, 0, 0);
  column->setSpacing(5);
  options_ = new QFormLayout;
  options_->setContentsMargins(0, 0, 6, 0);
  description_->setReadOnly(true);
  description_->setFocusPolicy(Qt::ClickFocus);
  description_->setMinimumSize(1, 1);
  description_->document()->setDocumentMargin(0);
  scroll_only_vertically(*description_);
  column->addWidget(name_);
  column->addLayout(options_);
  column->addWidget(description_, 1);
  return details;
}

void PassesView::refresh() {
  show_rows();
  if (!session().trace()) return show_empty().explain("No passes yet", "They appear once a program has been read.");
  show_content();
  show_details();
  if (counted_ == session().trace()) return;
  counted_ = session().trace();
  const auto work = [this, trace = counted_](const Job::Context& context) {
    return [this, trace, counts = count_changed_lines(*trace, context.cancellation)] {
      if (trace != session().trace()) return;
      counts_ = counts;
      show_rows();
    };
  };
  job_.start("Counting changed lines", work, [this](const Error&) { counts_.clear(); });
}

void PassesView::show_rows() {
  list_->set_rows(pass_rows(session(), counts_, {filter_->text().toStdString(), hide_unchanged_->isChecked()}));
}

void PassesView::show_details() {
  const Snapshot& snapshot = *session().snapshot();
  name_->setText(to_qt(snapshot.name));
  const QString description = description_of(snapshot.pass);
  if (description != description_->toPlainText()) description_->setPlainText(description);
  if (std::exchange(options_of_, snapshot.pass) != snapshot.pass) show_options(snapshot.pass);
  for (int row = 0; row < options_->rowCount(); ++row) {
    const PassOption& option = snapshot.pass->options[row];
    const std::map<std::string, std::string>& chosen = session().options().pass_options;
    const auto found = chosen.find(snapshot.name + "." + option.key);
    auto* chooser = static_cast<QComboBox*>(options_->itemAt(row, QFormLayout::FieldRole)->widget());
    chooser->setCurrentText(to_qt(found == chosen.end() ? option.default_choice : found->second));
  }
}

void PassesView::show_options(const Pass* pass) {
  while (options_->rowCount() > 0) options_->removeRow(0);
  if (pass == nullptr) return;
  for (const PassOption& option : pass->options) {
    auto* chooser = new QComboBox;
    for (const std::string& choice : option.choices) chooser->addItem(to_qt(choice));
    chooser->setToolTip(to_qt(option.summary));
    connect(chooser, &QComboBox::activated, this, [this, pass, &option](int index) {
      const std::string& choice = option.choices[index];
      session().set_pass_option(pass->name + "." + option.key, choice == option.default_choice ? "" : choice);
    });
    options_->addRow(to_qt(option.key), chooser);
  }
}

}  // namespace stepwell
