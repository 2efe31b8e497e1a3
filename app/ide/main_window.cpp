#include "app/ide/main_window.h"

#include <QApplication>
#include <QCloseEvent>
#include <QDockWidget>
#include <QFileDialog>
#include <QMimeData>
#include <QScreen>

#include "app/ide/c_options_dialog.h"
#include "app/ide/command_palette.h"
#include "app/ide/lesson_dock.h"
#include "app/ide/log_windows.h"
#include "app/ide/page_export.h"
#include "app/ide/samples.h"
#include "app/ide/status_bar.h"
#include "app/ide/tool_bar.h"
#include "app/ide/waiting.h"
#include "app/ide/welcome_page.h"
#include "views/common/controls.h"
#include "views/editor/editor_view.h"
#include "views/session/debugging.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

constexpr int most_recent_files = 10;
constexpr QSize preferred_size = {1600, 960};

bool is_lesson(const std::string& path) {
  return path.ends_with(".md");
}

}  // namespace

MainWindow::MainWindow(Session& session, Theme& theme, QString state_folder)
    : session_(session),
      theme_(theme),
      state_folder_(std::move(state_folder)),
      settings_(Settings::load(state_folder_)),
      system_theme_(theme.dark() ? Theme::Mode::Dark : Theme::Mode::Light),
      editor_(new EditorView(session, theme, state_folder_.isEmpty() ? QString() : state_folder_ + "/drafts")),
      panels_(*this, editor_, session, theme),
      palette_(new CommandPalette(this)),
      logs_(new LogWindows(session.compiler(), theme, this)),
      lessons_(new LessonDock(*this, panels_, *editor_, session, theme)) {
  setAcceptDrops(true);
  setWindowIcon(theme.icon("stepwell", &Colours::accent));
  add_file_menu();
  add_edit_menu();
  tools_ = new ToolBar(session, theme, add_passes_menu(), [this] { edit_c_options(); });
  addToolBar(tools_);
  add_run_menu();
  add_debug_menu();
  add_view_menu();
  add_learn_menu();
  add_help_menu();

  jobs_ = {&session.compilation(), &session.runs().job()};
  for (Job* job : findChildren<Job*>()) jobs_.push_back(job);
  status_ = new StatusBar(session, theme, jobs_);
  setStatusBar(status_);
  connect(status_, &StatusBar::problems_requested, this, [this] { panels_.show("problems"); });
  connect(editor_, &EditorView::changed, this, &MainWindow::show_title);
  connect(editor_, &EditorView::open_requested, this, &MainWindow::choose_files);
  connect(&session, &Session::sample_wanted, this, &MainWindow::open_sample, Qt::QueuedConnection);
  connect(logs_, &LogWindows::open_requested, this, &MainWindow::choose_files);
  connect(logs_, &LogWindows::program_requested, this, &MainWindow::open_copy);
  connect(&lessons_->view(), &LessonView::solved, this, &MainWindow::remember_solved_lesson);
  follow_runs();
}

void MainWindow::start(const Arguments& arguments) {
  theme_.set_mode(arguments.theme.value_or(settings_.theme.value_or(system_theme_)));
  theme_.set_code_zoom(settings_.code_zoom);
  if (arguments.size.isValid() || !restoreGeometry(settings_.geometry)) {
    const QSize fitting = preferred_size.boundedTo(screen()->availableSize());
    resize(arguments.size.isValid() ? arguments.size : fitting);
    // The title bar needs room too, and only the window manager knows how much.
    if (!arguments.size.isValid() && fitting != preferred_size) setWindowState(Qt::WindowMaximized);
  }
  panels_.reset_layout();
  panels_.restore_layout(settings_.layout);
  lessons_->hide();

  session_.set_architecture(*arguments.options.architecture);
  session_.runs().set_target(arguments.target);
  session_.runs().set_launcher(arguments.launcher);
  session_.runs().set_gpu(arguments.gpu);
  if (!state_folder_.isEmpty()) session_.runs().set_folder(state_folder_.toStdString() + "/runs");
  Arguments programs = arguments;
  std::vector<std::string> logs;
  std::ranges::copy_if(arguments.files, std::back_inserter(logs), LogWindow::takes);
  std::erase_if(programs.files, [&](const std::string& file) { return std::ranges::count(logs, file) > 0; });
  const bool has_only_logs = arguments.files.size() == logs.size() && !logs.empty();
  std::erase_if(programs.files, is_lesson);
  if (has_only_logs) programs = {.options = {.architecture = arguments.options.architecture}};
  open_first_files(programs, std::ranges::none_of(arguments.files, is_lesson));

  tools_->devices().start(settings_.launchers, arguments.architecture_given);
  connect(&tools_->devices(), &DeviceChooser::saved_changed, this, [this] {
    settings_.launchers = tools_->devices().saved();
    save_settings();
  });
  if (!programs.pass.empty()) session_.go_to_pass(programs.pass);
  // A crash then costs no more than the layout.
  connect(&session_, &Session::opened, this, &MainWindow::save_settings, Qt::QueuedConnection);
  if (!has_only_logs) show();
  for (const std::string& file : arguments.files) {
    if (is_lesson(file)) lessons_->open(file);
  }
  if (arguments.step > 0 && !lessons_->isHidden()) lessons_->view().go_to(arguments.step - 1);
  show_title();
  editor_->setFocus();
  for (const std::string& log : logs) logs_->open(log, has_only_logs ? arguments : Arguments());
}

void MainWindow::open_first_files(const Arguments& arguments, bool needs_one) {
  editor_->set_c_options(settings_.c_options);
  if (arguments.files.empty()) {
    for (const QString& path : settings_.open_files + QStringList(settings_.current_file)) {
      if (QFileInfo(path).isFile()) open_file(path);
    }
  }
  const COptions given = COptions::of(arguments.options);
  for (const std::string& path : arguments.files) {
    editor_->open(path);
    if (given != COptions()) session_.set_c_options({given.include_folders, given.definitions});
  }
  editor_->recover_drafts();
  if (!arguments.files.empty()) editor_->open(arguments.files.back());
  is_new_user_ = needs_one && editor_->current() == nullptr;
  if (is_new_user_) open_sample("blur.pipe");
  if (EditorTab* tab = editor_->current()) {
    const COptions remembered = COptions::of(session_.options());
    tab->set_options((given == COptions() ? remembered : given).applied_to(arguments.options), arguments.input_files);
    tab->enter();
  }
}

void MainWindow::welcome() {
  auto* page = new WelcomePage(settings_, [this](const QString& path) { open_file(path); }, this);
  page->setAttribute(Qt::WA_DeleteOnClose);
  page->open();
}

void MainWindow::remember_solved_lesson() {
  const QString name = QFileInfo(to_qt(lessons_->path())).fileName();
  if (std::ranges::count(shipped_lessons(), lessons_->path()) == 0 || settings_.solved_lessons.contains(name)) return;
  settings_.solved_lessons << name;
  save_settings();
}

void MainWindow::settle() {
  wait_while([this] { return !session_.idle() || logs_->busy() || std::ranges::any_of(jobs_, &Job::busy); });
}

void MainWindow::follow_runs() {
  Runs& runs = session_.runs();
  connect(&runs, &Runs::changed, this, &MainWindow::show_problem_count);
  connect(&session_.debugging(), &Debugging::focused, this, [this] {
    if (session_.debugging().focus().actors.empty()) return;
    panels_.show("threads");
    panels_.named("threads").view->setFocus();
  });
  connect(&runs, &Runs::failed, this, [this] { panels_.show("problems"); });
  connect(&runs, &Runs::ran, this, [this, &runs] {
    if (first_fault(runs.latest()->execution.result.findings) != nullptr) return panels_.show("problems");
    // Someone who is comparing times, or debugging, wants to go on doing so.
    const auto is_in_front = [this](const char* name) { return panels_.named(name).view->isVisible(); };
    if (std::ranges::any_of(std::array{"timings", "compare", "occupancy", "tune", "threads"}, is_in_front)) return;
    panels_.show(runs.latest()->profile.kernel_time() ? "timings" : "data");
  });
  connect(&runs, &Runs::checked, this, [this, &runs] {
    const CheckRecord* check = runs.current_check();
    if (check == nullptr || (check->result.verdict == Verdict::Ok && !check->result.excused_bad_access())) return;
    panels_.show("problems");
    if (!check->result.first_bad_pass.empty()) session_.go_to_pass(check->result.first_bad_pass);
  });
}

void MainWindow::open_file(const QString& path) {
  try {
    if (is_lesson(path.toStdString())) return lessons_->open(path.toStdString());
    const bool is_log = LogWindow::takes(path.toStdString());
    const size_t tabs = editor_->tabs().size();
    const QString opened =
        is_log ? QFileInfo(path).absoluteFilePath() : to_qt(editor_->open(path.toStdString()).document().path());
    if (editor_->tabs().size() > tabs) session_.go_to_pass("source");
    if (is_log) logs_->open(opened.toStdString());
    if (!is_log && logs_->latest() != nullptr) show();  // A log's window may have asked, while this one was hidden.

    settings_.recent_files.removeAll(opened);
    settings_.recent_files = (QStringList(opened) + settings_.recent_files).mid(0, most_recent_files);
  } catch (const Error& error) {
    complain(error);
  }
}

void MainWindow::open_sample(const QString& name) {
  for (const QFileInfo& sample : find_samples()) {
    if (sample.fileName() == name) open_file(sample.filePath());
  }
}

void MainWindow::open_copy(const SourceFile& source, const CompileOptions& options) {
  EditorTab& tab = editor_->open_untitled(source.path, source.text);
  tab.set_options(options, {});
  tab.enter();
  session_.go_to_pass("source");
  show();
  raise();
  activateWindow();
}

void MainWindow::choose_files() {
  const QString folder = QFileInfo(to_qt(session_.source().path)).path();
  for (const QString& path : QFileDialog::getOpenFileNames(this, "Open", folder, program_filter)) open_file(path);
}

void MainWindow::edit_c_options() {
  auto* dialog = new COptionsDialog(session_, this);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &QDialog::accepted, this, &MainWindow::save_settings);
  dialog->open();
}

void MainWindow::choose_input(const std::string& name) {
  const QString path = QFileDialog::getOpenFileName(this, "Data for " + to_qt(name), {}, data_filter);
  if (!path.isEmpty()) session_.set_input_file(name, path.toStdString());
}

const Snapshot* MainWindow::snapshot_with_loops() {
  const Snapshot* snapshot = session_.snapshot();
  if (snapshot == nullptr || (!snapshot->program.pipeline && snapshot->program.mlir.empty())) return snapshot;
  complain(refusal({}, "{}",
                   snapshot->program.pipeline ? "before the first pass there are no loops"
                                              : "before import-mlir the program is still MLIR")
               .help("step to a pass with F10"));
  return nullptr;
}

QString MainWindow::loop_file_name() const {
  return QFileInfo(to_qt(session_.source().path)).completeBaseName() + "." + to_qt(session_.snapshot()->name) + ".loop";
}

void MainWindow::edit_snapshot() {
  const Snapshot* snapshot = snapshot_with_loops();
  if (snapshot == nullptr) return;
  // The copy has no folder, so its default data needs a whole path.
  Program program = snapshot->program;
  const QDir folder = QFileInfo(to_qt(session_.source().path)).absoluteDir();
  for (Argument& argument : program.arguments) {
    if (!argument.file.empty()) argument.file = folder.filePath(to_qt(argument.file)).toStdString();
  }
  CompileOptions options = COptions().applied_to(session_.options());
  // The copy does not go through the polyhedral or mapping passes that are behind it, and would refuse their options.
  for (const Pass& pass : session_.trace()->route.first(session_.pass_index())) {
    if (pass.phase != "Polyhedral" && pass.phase != "Mapping") continue;
    options.skip.erase(pass.name);
    for (const PassOption& option : pass.options) options.pass_options.erase(pass.name + "." + option.key);
  }
  // The text has the consts. A param that was set must stay so, or a default file would size it again.
  for (const Constant& constant : program.constants) options.values.erase(constant.name);
  const std::map<std::string, std::string> input_files = session_.input_files();
  EditorTab& tab = editor_->open_untitled(loop_file_name().toStdString(), print(program).text);
  tab.set_options(std::move(options), input_files);
  tab.enter();
  session_.go_to_pass("source");
  editor_->setFocus();
}

void MainWindow::export_snapshot() {
  const Snapshot* snapshot = snapshot_with_loops();
  if (snapshot == nullptr) return;
  const std::string text = snapshot->listing().text;
  const QString name = QFileInfo(to_qt(session_.source().path)).dir().filePath(loop_file_name());
  const QString path = QFileDialog::getSaveFileName(this, "Save This Pass's Result", name, "Loop IR (*.loop)");
  try {
    if (path.isEmpty()) return;
    write_file(path.toStdString(), text);
    Q_EMIT session_.wrote(path);
  } catch (const Error& error) {
    complain(error);
  }
}

void MainWindow::export_trace() {
  const QFileInfo source(to_qt(session_.source().path));
  const QString path = QFileDialog::getSaveFileName(
      this, "Export as a Page", source.dir().filePath(source.completeBaseName() + ".html"), "Web page (*.html)");
  try {
    if (path.isEmpty()) return;
    export_page(session_, path.toStdString());
    Q_EMIT session_.wrote(path);
  } catch (const Error& error) {
    complain(error);
  }
}

void MainWindow::set_theme(std::optional<Theme::Mode> mode) {
  settings_.theme = mode;
  theme_.set_mode(mode.value_or(system_theme_));
  save_settings();
}

void MainWindow::present(bool is_on) {
  if (is_on == theme_.is_presenting()) return;
  save_settings();
  theme_.set_presenting(is_on);
  panels_.note_shares();
  setWindowState(windowState().setFlag(Qt::WindowFullScreen, is_on));
}

void MainWindow::show_title() {
  const EditorTab* tab = editor_->current();
  setWindowTitle(tab ? to_qt(tab->document().name()) + "[*] – Stepwell" : "Stepwell[*]");
  setWindowModified(tab != nullptr && tab->modified());
}

void MainWindow::show_problem_count() {
  const size_t count = problems_of(session_).size();
  const Panels::Panel& panel = panels_.named("problems");
  panel.dock->setWindowTitle(count == 0 ? panel.title : panel.title + QString(" (%1)").arg(count));
}

void MainWindow::complain(const Error& error) {
  show_error(this, "Stepwell", error);
}

void MainWindow::save_settings() {
  settings_.c_options = editor_->c_options();
  if (!theme_.is_presenting()) {
    settings_.geometry = saveGeometry();
    settings_.layout = panels_.save_layout();
  }
  settings_.code_zoom = theme_.code_zoom();
  settings_.open_files.clear();
  settings_.current_file.clear();
  for (const EditorTab* tab : editor_->tabs()) {
    if (tab->document().is_untitled()) continue;
    settings_.open_files << to_qt(tab->document().path());
    if (tab == editor_->current()) settings_.current_file = settings_.open_files.back();
  }
  settings_.save(state_folder_);
}

void MainWindow::resizeEvent(QResizeEvent* event) {
  QMainWindow::resizeEvent(event);
  panels_.restore_shares();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  event->setAccepted(editor_->confirm_close_all());
  if (event->isAccepted()) save_settings();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->hasUrls()) event->acceptProposedAction();
}

/// A program opens. A picture or an array becomes the first input.
void MainWindow::dropEvent(QDropEvent* event) {
  for (const QUrl& url : event->mimeData()->urls()) {
    const std::vector<std::string> inputs = session_.input_names();
    if (!url.isLocalFile()) continue;
    if (!is_data_file(url.toLocalFile())) {
      open_file(url.toLocalFile());
    } else if (!inputs.empty()) {
      session_.set_input_file(inputs.front(), url.toLocalFile().toStdString());
    }
  }
}

}  // namespace stepwell
