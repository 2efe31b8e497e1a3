#include "app/ide/log_window.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QFileInfo>
#include <QLineEdit>
#include <QMenuBar>
#include <QPushButton>
#include <QSplitter>
#include <QStatusBar>
#include <QTabWidget>
#include <QToolBar>
#include <QToolButton>
#include <climits>

#include "core/support/limits.h"
#include "core/support/text.h"
#include "views/common/controls.h"
#include "views/extents/extents_view.h"
#include "views/log/dump_list.h"
#include "views/log/dump_view.h"
#include "views/log/flow_view.h"
#include "views/log/kernels_view.h"
#include "views/memory/memory_view.h"

namespace stepwell {
namespace {

QSplitter* split(Qt::Orientation orientation, std::initializer_list<QWidget*> parts, const QList<int>& sizes) {
  auto* splitter = new QSplitter(orientation);
  splitter->setHandleWidth(1);
  splitter->setChildrenCollapsible(false);
  for (QWidget* part : parts) splitter->addWidget(part);
  splitter->setSizes(sizes);
  return splitter;
}

}  // namespace

bool LogWindow::takes(const std::string& path) {
  const QFileInfo file(to_qt(path));
  if (path == "-" || !file.exists()) return path == "-";
  // What is too large to be a program is not read here, where the window would wait.
  return !file.isFile() || std::cmp_greater(file.size(), limits::source_bytes) || Log::open(path).is_log();
}

LogWindow::LogWindow(const Compiler& compiler, Theme& theme)
    : theme_(theme),
      text_(compiler),
      lifted_(compiler),
      dump_(new DumpView(cursor_, text_, theme)),
      flow_(new FlowView(cursor_, text_, theme)),
      kernels_(new KernelsView(cursor_, lifted_, theme)),
      halide_tabs_(new QTabWidget) {
  setWindowIcon(theme.icon("stepwell", &Colours::accent));
  halide_tabs_->setObjectName("halide");
  halide_tabs_->setDocumentMode(true);
  halide_tabs_->addTab(kernels_, "Kernels");
  halide_tabs_->addTab(new MemoryView(lifted_, theme, nullptr), "Memory");
  halide_tabs_->addTab(new ExtentsView(lifted_, theme, nullptr), "Extents");
  for (const int tab : {1, 2}) halide_tabs_->setTabToolTip(tab, "What Stepwell's passes make of the pipeline");
  auto* list = new DumpList(cursor_, theme);
  setCentralWidget(split(Qt::Horizontal, {list, split(Qt::Vertical, {dump_, flow_, halide_tabs_}, {5800, 3000, 4200})},
                         {2900, 7100}));
  add_commands();
  add_status_bar();
  connect(&cursor_, &LogCursor::history_changed, this, &LogWindow::show_history);
  connect(&cursor_, &LogCursor::moved, this, &LogWindow::show_side);
  connect(&cursor_, &LogCursor::figures_changed, this, &LogWindow::show_status);
  connect(kernels_, &KernelsView::open_requested, this, &LogWindow::program_requested);
  show_side();
  list->setFocus();
}

/// The views use the sessions and the cursor, which as members would go first.
LogWindow::~LogWindow() {
  for (const Job* job : jobs_) disconnect(job, nullptr, this, nullptr);
  delete takeCentralWidget();
}

void LogWindow::open(const std::string& path, const Arguments& arguments) {
  setWindowTitle((path == "-" ? "Standard input" : QFileInfo(to_qt(path)).fileName()) + " – Stepwell");
  kernels_->set_options(arguments.options);
  halide_tabs_->setCurrentIndex(static_cast<int>(QStringList{"memory", "extents"}.indexOf(arguments.view)) + 1);
  cursor_.open(path, arguments.options.function, arguments.pass);
}

void LogWindow::set_remark(const QString& remark) {
  remark_ = remark;
  show_status();
}

bool LogWindow::busy() const {
  return !lifted_.idle() || std::ranges::any_of(jobs_, &Job::busy);
}

void LogWindow::add_commands() {
  const auto add = [this](QMenu* menu, const QString& title, const char* keys, std::function<void()> action) {
    QAction* command = menu->addAction(title, this, std::move(action));
    command->setShortcuts(QKeySequence::listFromString(keys));
    return command;
  };
  QMenu* file = menuBar()->addMenu("&File");
  add(file, "&Open…", "Ctrl+O", [this] { Q_EMIT open_requested(); });
  add(file, "Capture a Lo&g…", "", [this] { Q_EMIT capture_requested(); });
  as_program_ = add(file, "Open This Dump as a &Program", "Ctrl+E", [this] { open_as_program(); });
  add(file, "&Close", "Ctrl+W", [this] { close(); });
  QMenu* passes = menuBar()->addMenu("&Passes");
  QList<QAction*> steps;
  for (const auto& [title, keys, icon, count] :
       {std::tuple("&First", "Ctrl+Shift+F10", "first", -INT_MAX), std::tuple("&Previous", "Shift+F10", "previous", -1),
        std::tuple("&Next", "F10", "next", 1), std::tuple("&Last", "Ctrl+F10", "last", INT_MAX)}) {
    steps << add(passes, title, keys, [this, count] { cursor_.step(count); });
    steps.back()->setIcon(theme_.icon(icon, &Colours::text));
  }
  passes->addSeparator();
  add(passes, "Next &Change", "F7", [this] { dump_->walk_changes(1); });
  add(passes, "Previous C&hange", "Shift+F7", [this] { dump_->walk_changes(-1); });
  add(passes, "Compare &Others with This", "", [this] { cursor_.set_base(cursor_.dump()); });
  add(passes, "Compare Each with the One &Before", "", [this] { cursor_.set_base(-1); });
  passes->addSeparator();
  add(passes, "&Search All Passes", "Ctrl+F", [this] {
    search_->setFocus();
    search_->selectAll();
  });
  add(passes, "Next &Match", "F3", [this] { walk_matches(1); });
  add(passes, "Previous M&atch", "Shift+F3", [this] { walk_matches(-1); });
  add_tool_bar(steps);
}

void LogWindow::add_tool_bar(const QList<QAction*>& steps) {
  QToolBar* bar = addToolBar("Passes");
  bar->setMovable(false);
  bar->toggleViewAction()->setVisible(false);
  bar->setIconSize({16, 16});
  bar->addActions(steps);
  bar->addSeparator();
  functions_ = new QComboBox;
  functions_->setObjectName("function");
  functions_->setAccessibleName("Function");
  functions_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  functions_->setMinimumContentsLength(18);
  functions_->setMaxVisibleItems(30);
  functions_->view()->setMinimumWidth(360);
  QToolButton* hides = make_tool_button({}, "Leave out the dumps that change nothing");
  hides->setText("Hide unchanged");
  hides->setProperty("role", "switch");
  hides->setCheckable(true);

  hides->setObjectName("hide unchanged");
  search_ = new QLineEdit;
  search_->setObjectName("search");
  search_->setPlaceholderText("Where does this first appear?");
  search_->addAction(theme_.icon("search"), QLineEdit::LeadingPosition);
  search_->setFixedWidth(260);
  found_ = new ElidedLabel;
  found_->setObjectName("found");
  found_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  auto* program = new QPushButton("Open as a program");
  program->setToolTip("Lower, run and check this dump in the main window (Ctrl+E)");
  for (QWidget* control : std::initializer_list<QWidget*>{functions_, hides}) bar->addWidget(control);
  bar->addSeparator();
  for (QWidget* control : std::initializer_list<QWidget*>{search_, found_, program}) bar->addWidget(control);
  connect(functions_, &QComboBox::activated, this, [this](int index) { cursor_.choose_function(index - 1); });
  connect(hides, &QToolButton::toggled, &cursor_, &LogCursor::hide_unchanged);
  connect(search_, &QLineEdit::returnPressed, this, [this] {
    search_->text().toStdString() == cursor_.words() ? walk_matches(1) : cursor_.search(search_->text().toStdString());
  });
  connect(program, &QPushButton::clicked, as_program_, &QAction::trigger);
  connect(as_program_, &QAction::enabledChanged, program, &QWidget::setEnabled);
}

void LogWindow::add_status_bar() {
  summary_ = new ElidedLabel;
  activity_ = make_label({}, "muted");
  cancel_ = make_tool_button({}, "Stop this work");
  cancel_->setText("Cancel");
  statusBar()->setSizeGripEnabled(false);
  statusBar()->setFixedHeight(25);
  statusBar()->setContentsMargins(6, 0, 0, 0);
  statusBar()->addWidget(summary_, 1);
  for (QWidget* part : std::initializer_list<QWidget*>{activity_, cancel_}) statusBar()->addPermanentWidget(part);
  // Shorter work is over before it could be read.
  auto* patience = new QTimer(this);
  patience->setSingleShot(true);
  patience->setInterval(200);
  const auto show_work = [this] {
    const auto job = std::ranges::find_if(jobs_, &Job::busy);
    activity_->setText(job == jobs_.end() ? "" : (*job)->activity() + "…");
    cancel_->setVisible(job != jobs_.end());
  };
  connect(patience, &QTimer::timeout, this, show_work);
  for (Job* job : findChildren<Job*>()) {
    jobs_.push_back(job);
    connect(job, &Job::progressed, this,
            [this, patience, show_work] { cancel_->isVisible() ? show_work() : patience->start(); });
    connect(cancel_, &QToolButton::clicked, job, &Job::abort);
  }
  show_work();
}

void LogWindow::show_history() {
  const History& history = *cursor_.history();
  QStringList names = {history.log().dumps[0].format == LogFormat::Halide ? "All pipelines" : "All functions"};
  for (const LogFunction& function : history.log().functions) names << to_qt(function.name);
  set_choices(*functions_, names, history.function() + 1);
  show_status();
}

void LogWindow::show_side() {
  const auto is = [this](LogFormat format) {
    return cursor_.dump() >= 0 && cursor_.history()->log().dumps[cursor_.dump()].format == format;
  };
  flow_->setVisible(is(LogFormat::Llvm));
  halide_tabs_->setVisible(is(LogFormat::Halide));
  as_program_->setEnabled(is(LogFormat::Halide) || is(LogFormat::Mlir));
}

void LogWindow::show_status() {
  if (!cursor_.history()) return;
  const Log& log = cursor_.history()->log();
  std::vector<std::string> parts = log.notes;
  if (!remark_.isEmpty()) parts.insert(parts.begin(), remark_.toStdString());
  parts.insert(parts.begin(),
               fmt::format("A log of {}, with {}", log.compilers(), count_of(std::ssize(log.dumps), "dump")));
  summary_->setText(to_qt(join(parts, "; ")));
  const auto& sightings = cursor_.sightings();
  found_->setText(!sightings           ? ""
                  : sightings->empty() ? " In no dump"
                                       : to_qt(" First after " + log.name_of(sightings->front().dump)));
}

void LogWindow::walk_matches(int direction) {
  if (!dump_->walk_matches(direction)) cursor_.step_to_sighting(direction);
}

void LogWindow::open_as_program() {
  const History& history = *cursor_.history();
  CompileOptions options = kernels_->options();
  options.function = entry_of(history, cursor_.dump());
  try {
    Q_EMIT program_requested(program_of(history, cursor_.dump()), options);
  } catch (const Error& error) {
    show_error(this, "The dump was not opened", error);
  }
}

}  // namespace stepwell
