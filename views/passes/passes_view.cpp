#include "views/passes/passes_view.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QSplitter>
#include <QTextEdit>
#include <QToolButton>

#include "views/common/controls.h"
#include "views/passes/pass_example.h"
#include "views/passes/pass_options.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

/// A table of many kernels scrolls.
constexpr int most_options_height = 150;
constexpr int least_description_height = 68;
constexpr int details_margin = 9;

QString description_of(const Pass* pass) {
  if (pass == nullptr)
    return "The program as it was read, before any pass. Each pass below takes it one step closer to the GPU.";
  return to_qt(pass->description);
}

}  // namespace

PassesView::PassesView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent),
      title_(make_label("Passes", "title")),
      filter_(new QLineEdit),
      hide_unchanged_(make_tool_button(theme.icon("changed"), "Hide the passes that change nothing")),
      list_(new PassList(session, theme)),
      name_(make_label({}, "title")),
      example_(new QPushButton("Example")),
      description_(new QTextEdit),
      problem_(make_label({}, "error")),
      options_area_(new QScrollArea) {
  filter_->setPlaceholderText("Filter");
  hide_unchanged_->setCheckable(true);
  auto* parts = new QSplitter(Qt::Vertical);
  parts->setHandleWidth(1);
  parts->addWidget(list_);
  parts->addWidget(build_details());
  parts->setSizes({7350, 2650});
  stack_in(content(), {make_bar({title_, filter_, hide_unchanged_}), parts}, 1);
  setFocusProxy(list_);

  connect(filter_, &QLineEdit::textChanged, this, &PassesView::show_rows);
  connect(hide_unchanged_, &QToolButton::toggled, this, &PassesView::show_rows);
  connect(&session.runs(), &Runs::checked, this, &PassesView::invalidate);
  connect(&session, &Session::options_changed, this, &PassesView::show_options);
  connect(&session, &Session::opened, this, [this] { counts_.clear(); });
}

QWidget* PassesView::build_details() {
  auto* details = new QWidget;
  details->setObjectName("details");
  auto* column = new QVBoxLayout(details);
  column->setContentsMargins(details_margin, 8, 0, 0);
  column->setSpacing(5);
  options_area_->setWidget(new QWidget);
  options_area_->setWidgetResizable(true);
  options_area_->setFocusPolicy(Qt::NoFocus);
  scroll_only_vertically(*options_area_);
  stack_in(options_area_->widget(), {}, 0);
  problem_->setObjectName("problem");
  problem_->setWordWrap(true);
  problem_->setAlignment(Qt::AlignTop);
  problem_->setContentsMargins(0, 0, 10, 0);
  description_->setReadOnly(true);
  description_->setFocusPolicy(Qt::ClickFocus);
  description_->setMinimumSize(1, least_description_height);
  description_->document()->setDocumentMargin(0);
  scroll_only_vertically(*description_);
  example_->setProperty("role", "link");
  example_->setToolTip("What this pass does to a tiny program (F1)");
  connect(example_, &QPushButton::clicked, this, &PassesView::show_example);
  auto* heading = new QHBoxLayout;
  heading->setContentsMargins(0, 0, details_margin, 0);
  heading->addWidget(name_, 1);
  heading->addWidget(example_);
  column->addLayout(heading);
  column->addWidget(options_area_);
  column->addWidget(problem_, 1);
  column->addWidget(description_, 1);
  return details;
}

void PassesView::refresh() {
  show_rows();
  if (!session().trace()) return show_empty().explain("No passes yet", "They appear once a program has been read.");
  show_content();
  title_->setText(session().stale() ? "Passes (stale)" : "Passes");
  set_faded(*list_, session().stale());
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
  const Pass* pass = session().pass();
  name_->setText(pass != nullptr ? to_qt(pass->name) : "source");
  example_->setVisible(pass != nullptr);
  description_->setFont(theme().magnified(theme().font()));
  const QString description = description_of(pass);
  if (description != description_->toPlainText()) description_->setPlainText(description);
  const bool failed = pass != nullptr && pass == session().failed_pass();
  if (failed) {
    const Diagnostic& why = session().trace()->failure->diagnostic;
    problem_->setText(to_qt(why.message + (why.help.empty() ? "" : "\nhelp: " + why.help)));
  }
  problem_->setVisible(failed);
  // A splitter does not ask how high wrapped text is.
  problem_->setMinimumHeight(0);
  if (failed) problem_->setMinimumHeight(problem_->heightForWidth(width() - details_margin));
  description_->setVisible(!failed);
  show_options();
}

void PassesView::show_example() {
  if (session().pass() == nullptr) return;
  auto* example = new PassExample(*session().pass(), session().compiler(), theme(), this);
  example->setAttribute(Qt::WA_DeleteOnClose);
  example->open();
}

void PassesView::show_options() {
  const Pass* pass = session().pass();
  const bool has_options = pass != nullptr && !pass->options.empty();
  options_area_->setVisible(has_options);
  if (!has_options) return;
  PassOptions*& current = options_[pass];
  if (current == nullptr) options_area_->widget()->layout()->addWidget(current = new PassOptions(session(), *pass));
  for (const auto& [owner, editors] : options_) editors->setVisible(owner == pass);
  current->show_values();
  options_area_->setFixedHeight(std::min(current->sizeHint().height(), most_options_height));
}

}  // namespace stepwell
