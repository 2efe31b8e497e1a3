#include "app/ide/tool_bar.h"

#include <QComboBox>
#include <QPushButton>
#include <QToolButton>

#include "app/ide/values_menu.h"
#include "core/support/text.h"
#include "views/canvas/canvas.h"
#include "views/canvas/quantities.h"
#include "views/common/controls.h"
#include "views/session/runs.h"
#include "views/text/syntax_model.h"

namespace stepwell {
namespace {

QComboBox* make_chooser(const QString& tip) {
  auto* chooser = new QComboBox;
  chooser->setToolTip(tip);
  chooser->setAccessibleName(tip);
  chooser->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  chooser->setFocusPolicy(Qt::TabFocus);
  return chooser;
}

}  // namespace

ToolBar::ToolBar(Session& session, const Theme& theme, const QList<QAction*>& steps,
                 const std::function<void()>& edit_c_options)
    : QToolBar("Toolbar"),
      session_(session),
      position_(make_label({}, "muted")),
      function_(make_chooser("The function to lower")),
      kernel_(make_chooser("The kernel that the views show")),
      overrides_(new QPushButton(theme.icon("close"), {})),
      architecture_(make_chooser("The GPU architecture to compile for")),
      device_(new DeviceChooser(session)) {
  setObjectName("toolbar");
  setMovable(false);
  setIconSize({16, 16});
  toggleViewAction()->setVisible(false);
  addActions(steps);
  position_->setMinimumWidth(138);
  position_->setIndent(6);
  addWidget(position_);
  addSeparator();
  add_choosers();
  addSeparator();
  add_commands(theme);
  addSeparator();
  add_c_controls(edit_c_options);
  add_experiments(theme);

  show_cursor();
  show_options();
  show_c_controls();
  connect(&session, &Session::trace_changed, this, &ToolBar::show_c_controls);
  connect(&session, &Session::cursor_changed, this, &ToolBar::show_cursor);
  connect(&session, &Session::options_changed, this, &ToolBar::show_options);
}

void ToolBar::add_choosers() {
  for (const Architecture& architecture : architectures()) architecture_->addItem(to_qt(architecture.name));
  addWidget(architecture_);
  addWidget(device_);
  connect(architecture_, &QComboBox::activated, this, [this](int index) {
    device_->keep_architecture();
    session_.set_architecture(architectures()[index]);
  });

  connect(kernel_, &QComboBox::activated, this,
          [this](int index) { session_.go_to_kernel(session_.kernel_names()[index]); });
}

void ToolBar::add_commands(const Theme& theme) {
  auto* run = new QPushButton(theme.icon("run", &Colours::on_accent), "Run");
  auto* check = new QPushButton(theme.icon("check", &Colours::text), "Check");
  run->setProperty("role", "primary");
  run->setToolTip("Run the lowered program (F5)");
  check->setToolTip("Run the program after every pass on the simulator, and compare the results (F6)");
  for (QPushButton* button : {run, check, overrides_}) {
    button->setFocusPolicy(Qt::TabFocus);
    button->setIconSize({12, 12});
  }
  addWidget(run);
  addWidget(check);
  connect(run, &QPushButton::clicked, &session_.runs(), &Runs::run);
  connect(check, &QPushButton::clicked, &session_.runs(), &Runs::check);
}

void ToolBar::add_c_controls(const std::function<void()>& edit_c_options) {
  c_options_ = addAction("C options", this, edit_c_options);
  function_->setObjectName("function");
  function_->setMaximumWidth(170);
  function_->setPlaceholderText("choose a function");
  function_slot_ = addWidget(function_);
  connect(function_, &QComboBox::activated, this, [this](int index) {
    COptions options = COptions::of(session_.options());
    options.function = session_.functions()[index];
    session_.set_c_options(options);
  });
}

void ToolBar::show_c_controls() {
  const CompileOptions& options = session_.options();
  QStringList flags;
  for (const std::string& folder : options.include_folders) flags << "-I " + to_qt(folder);
  for (const std::string& definition : options.definitions) flags << "-D " + to_qt(definition);
  c_options_->setText(flags.isEmpty() ? "C options" : QString("C options (%1)").arg(flags.size()));
  c_options_->setToolTip(
      tooltip_markup(("Include folders and definitions\n" + flags.join('\n')).trimmed().toStdString()));
  c_options_->setVisible(language_of(session_.source().path) == Language::C);

  const QString spelling = language_of(session_.source().path) == Language::Mlir ? "@%1" : "%1()";
  QStringList functions;
  for (const std::string& name : session_.functions()) functions << spelling.arg(to_qt(name));
  const auto current = static_cast<int>(functions.indexOf(spelling.arg(to_qt(session_.function()))));
  set_choices(*function_, functions, current);
  // If the chosen function has been renamed, even a list of one is needed.
  function_slot_->setVisible(functions.size() > (current < 0 ? 0 : 1));
}

void ToolBar::add_experiments(const Theme& theme) {
  kernel_slot_ = addWidget(kernel_);

  QToolButton* values = make_tool_button(theme.icon("options"), "Try other values of the consts and params");
  values->setText("Values");
  values->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  values->setPopupMode(QToolButton::InstantPopup);
  values->setMenu(new ValuesMenu(session_, values));
  addWidget(values);
  overrides_->setProperty("role", "chip");
  overrides_slot_ = addWidget(overrides_);
  connect(overrides_, &QPushButton::clicked, &session_, &Session::reset_options);
}

void ToolBar::show_cursor() {
  const Trace* trace = session_.trace().get();
  const int index = session_.pass_index();
  position_->setText(trace == nullptr ? ""
                     : index == 0     ? "before the first pass"
                                      : QString("after pass %1 of %2").arg(index).arg(trace->route.size()));
  QStringList kernels;
  for (const std::string& name : session_.kernel_names()) kernels << to_qt(kernel_title(name));
  set_choices(*kernel_, kernels, static_cast<int>(kernels.indexOf(to_qt(kernel_title(session_.kernel_name())))));
  kernel_slot_->setVisible(kernels.size() > 1);
}

void ToolBar::show_options() {
  architecture_->setCurrentText(to_qt(session_.options().architecture->name));
  const QString overrides = to_qt(join(session_.overrides(), " · "));
  overrides_->setText(fontMetrics().elidedText(overrides, Qt::ElideRight, 360).replace("&", "&&"));
  overrides_->setToolTip(
      tooltip_markup("Click to drop what differs from the source\n" + join(session_.overrides(), "\n")));
  overrides_slot_->setVisible(!overrides.isEmpty());
}

}  // namespace stepwell
