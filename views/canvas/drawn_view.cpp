#include "views/canvas/drawn_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>

#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr int control_height = 23;

}  // namespace

DrawnView::DrawnView(const QString& name, Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent),
      canvas_(new Canvas(session, theme, [this](Frame& frame) { draw(frame); })),
      panes_(new QSplitter),
      controls_(new QHBoxLayout),
      kernels_(new QComboBox),
      notice_label_(new ElidedLabel("")),
      notice_button_(new QPushButton) {
  setObjectName(name);
  canvas_->setAccessibleName(name + " picture");
  auto* bar = new QFrame;
  bar->setProperty("role", "bar");
  bar->setFixedHeight(30);
  auto* row = new QHBoxLayout(bar);
  row->setContentsMargins(10, 0, 6, 0);
  row->setSpacing(2);
  controls_->setSpacing(12);
  row->addLayout(controls_);
  row->addSpacing(12);
  row->addStretch();
  row->addWidget(notice_label_);
  row->addSpacing(6);
  row->addWidget(notice_button_);
  row->addSpacing(10);
  const auto add_button = [&](const char* icon, const QString& tip, const std::function<void()>& action) {
    QToolButton* button = make_tool_button(theme.icon(icon), tip);
    button->setObjectName(icon);
    connect(button, &QToolButton::clicked, this, action);
    row->addWidget(button);
  };
  add_button("zoom-out", "Zoom out (−)", [this] { canvas_->zoom(1 / 1.5); });
  add_button("zoom-in", "Zoom in (+, or the wheel); drag to pan", [this] { canvas_->zoom(1.5); });
  add_button("fit", "Fit (0)", [this] { canvas_->fit(); });
  add_button("export", "Export the picture as SVG or PNG…", [this] { ask_where_to_export(); });

  stack_in(content(), {bar, panes_}, 1);
  panes_->setChildrenCollapsible(false);
  panes_->setHandleWidth(1);
  panes_->addWidget(canvas_);
  setFocusProxy(canvas_);

  kernels_->setObjectName("kernel");
  kernel_control_ = add_control(kernels_, "Kernel");
  connect(kernels_, &QComboBox::currentTextChanged, this,
          [&session](const QString& kernel) { session.go_to_kernel(kernel.toStdString()); });
  notice_button_->setObjectName("offer");
  notice_button_->setFixedHeight(control_height);
  connect(notice_button_, &QPushButton::clicked, this, [this] {
    // A copy, because accepting replaces the notice.
    const std::function<void()> accept = notice_.accept;
    accept();
  });
  connect(&session, &Session::opened, canvas_, &Canvas::fit);
}

QWidget* DrawnView::add_control(QWidget* control, const QString& label) {
  if (auto* box = qobject_cast<QComboBox*>(control)) {
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    box->setMaximumWidth(220);
  }
  control->setFixedHeight(control_height);
  QWidget* whole = control;
  if (!label.isEmpty()) {
    whole = new QWidget;
    QLabel* caption = make_label(label, "muted");
    control->setAccessibleName(label);
    auto* row = new QHBoxLayout(whole);
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(5);
    row->addWidget(caption);
    row->addWidget(control);
  }
  controls_->addWidget(whole);
  return whole;
}

void DrawnView::add_beside(QWidget* panel) {
  panes_->addWidget(panel);
  panes_->setSizes({600, 400});
}

void DrawnView::refresh() {
  canvas_->redraw();
  notice_ = {};
  several_kernels_ = false;
  rebuild();
  if (session().stale()) set_notice(stale_notice);
  set_faded(*canvas_, session().stale());
  kernel_control_->setVisible(several_kernels_);
  notice_label_->setText(notice_.text);
  notice_button_->setText(notice_.offer);
  notice_button_->setVisible(!notice_.offer.isEmpty());
}

QString DrawnView::notice() const {
  return notice_.text;
}

void DrawnView::set_notice(const QString& text, const QString& offer, std::function<void()> accept) {
  notice_ = {text, offer, std::move(accept)};
}

void DrawnView::set_preview_notice(const std::vector<int>& snapshots) {
  std::vector<std::string> names;
  names.reserve(snapshots.size());
  for (const int index : snapshots) names.push_back(session().trace()->snapshots[index].name);
  set_notice(to_qt("As it will be after " + list_of(names)),
             names.size() == 1 ? "Go there" : to_qt("Go to " + names.front()),
             [this, pass = names.front()] { session().go_to_pass(pass); });
}

void DrawnView::set_model_notice(const Snapshot& shown) {
  const int index = static_cast<int>(&shown - session().trace()->snapshots.data());
  if (index > session().pass_index()) set_preview_notice({index});
  if (index < session().pass_index()) set_notice(to_qt("As it was after " + shown.name));
}

bool DrawnView::is_current(const RunRecord& run) const {
  return run.trace == session().trace() && !session().stale();
}

void DrawnView::set_run_notice(const RunRecord& run) {
  Runs& runs = session().runs();
  const std::vector<Finding>& findings = run.execution.result.findings;
  if (runs.busy()) {
    set_notice("Running…");
  } else if (runs.failure()) {
    set_notice(QString("This is an earlier result. The last try failed: ") + runs.failure()->what());
  } else if (!is_current(run)) {
    set_notice("Stale: the program or an input has changed", "Run again", [&runs] { runs.run(); });
  } else if (const auto fault = std::ranges::find_if(findings, &Finding::is_fault); fault != findings.end()) {
    set_notice(to_qt("This run went wrong: " + fault->message));
  }
}

const KernelFacts& DrawnView::choose_kernel(const Facts& facts) {
  const auto found = std::ranges::find(facts.kernels, session().kernel_name(), &KernelFacts::name);
  const int current = found == facts.kernels.end() ? 0 : static_cast<int>(found - facts.kernels.begin());
  QStringList names;
  for (const KernelFacts& kernel : facts.kernels) names.append(to_qt(kernel.name));
  set_choices(*kernels_, names, current);
  several_kernels_ = names.size() > 1;
  return facts.kernels[current];
}

void DrawnView::explain_no_kernels(const std::string& needed_pass) {
  const Trace* trace = session().trace().get();
  if (!trace || trace->failure) {
    show_empty().explain_needs_pass(session(), needed_pass, "Lowering has stopped",
                                    trace ? trace->failure->what() : "");
  } else if (trace->snapshots.back().program.kernels.empty()) {
    show_empty().explain_no_kernel(session());
  } else {
    show_empty().explain("This file starts after " + to_qt(needed_pass),
                         "That pass finds what this view draws. Open the program from an earlier point.");
  }
}

void DrawnView::export_to(const QString& path) {
  std::string caption = QFileInfo(to_qt(session().source().path)).fileName().toStdString() + " · " + subject();
  if (!notice_.text.isEmpty()) caption += " · " + notice_.text.toStdString();
  canvas_->save(path, caption);
}

QString DrawnView::ask_for_file_to_write(const QString& title, const QString& name, const QStringList& formats) {
  QFileDialog dialog(this, title);
  const auto use_format = [&](const QString& format) { dialog.setDefaultSuffix(format.section('.', -1).chopped(1)); };
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setNameFilters(formats);
  use_format(formats.front());
  dialog.selectFile(name + "." + dialog.defaultSuffix());
  connect(&dialog, &QFileDialog::filterSelected, this, use_format);
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().front() : QString();
}

void DrawnView::ask_and_save(const QString& what, const QString& name_ending, const QStringList& formats,
                             FunctionRef<void(const QString& path)> save) {
  const QString name = QFileInfo(to_qt(session().source().path)).completeBaseName() + "-" + name_ending;
  const QString path = ask_for_file_to_write("Save the " + what, name, formats);
  if (path.isEmpty()) return;
  try {
    save(path);
    Q_EMIT session().wrote(path);
  } catch (const Error& error) {
    show_error(this, "The " + what + " was not saved", error);
  }
}

void DrawnView::ask_where_to_export() {
  ask_and_save("picture", objectName(), {"SVG drawing (*.svg)", "PNG image (*.png)"},
               [this](const QString& path) { export_to(path); });
}

}  // namespace stepwell
