// The main window's menus. The command palette lists whatever is here.

#include <QActionGroup>
#include <QApplication>
#include <QDockWidget>
#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <climits>

#include "app/ide/command_palette.h"
#include "app/ide/lesson_dock.h"
#include "app/ide/log_windows.h"
#include "app/ide/main_window.h"
#include "app/ide/samples.h"
#include "app/ide/status_bar.h"
#include "views/diff/diff_view.h"
#include "views/editor/editor_view.h"
#include "views/passes/passes_view.h"
#include "views/passes/schedule_files.h"
#include "views/session/debugging.h"
#include "views/session/heat.h"
#include "views/session/runs.h"
#include "views/threads/threads_view.h"
#include "views/tune/tune_view.h"

namespace stepwell {
namespace {

constexpr std::string_view new_pipeline = R"(param n: i32 = 1000;
input in: f32[n];
output out[n];

out(x) = in(x) * 2;

out.gpu_tile(x, xo, xi, 128);
)";

constexpr std::string_view new_loop_nest = R"(void twice(int n, float in[n], float out[n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 2;
#pragma endscop
}
)";

constexpr std::string_view new_mlir_function = R"(func.func @twice(%in: memref<1000xf32>, %out: memref<1000xf32>) {
  affine.for %i = 0 to 1000 {
    %x = affine.load %in[%i] : memref<1000xf32>
    %y = arith.addf %x, %x : f32
    affine.store %y, %out[%i] : memref<1000xf32>
  }
  return
}
)";

QList<QKeySequence> keys(const char* text) {
  return QKeySequence::listFromString(text);
}

/// A submenu whose items are made each time it opens.
void add_live_menu(QMenu* parent, const QString& title, std::function<void(QMenu*)> fill) {
  QMenu* menu = parent->addMenu(title);
  QObject::connect(menu, &QMenu::aboutToShow, menu, [menu, fill = std::move(fill)] {
    menu->clear();
    fill(menu);
    if (menu->isEmpty()) menu->addAction("None")->setEnabled(false);
  });
}

}  // namespace

QAction* MainWindow::add_command(QMenu* menu, const QString& title, const QList<QKeySequence>& keys,
                                 std::function<void()> action) {
  QAction* command = menu->addAction(title, this, std::move(action));
  command->setShortcuts(keys);
  return command;
}

void MainWindow::add_tab_command(QMenu* menu, const QString& title, const QList<QKeySequence>& keys,
                                 std::function<void(EditorTab&)> action) {
  QAction* command =
      add_command(menu, title, keys, [this, action = std::move(action)] { action(*editor_->current()); });
  command->setEnabled(false);
  connect(editor_, &EditorView::changed, command,
          [this, command] { command->setEnabled(editor_->current() != nullptr); });
}

void MainWindow::add_c_command(QMenu* menu, const QString& title, std::function<void()> action) {
  QAction* command = add_command(menu, title, {}, std::move(action));
  command->setEnabled(false);
  connect(&session_, &Session::trace_changed, command,
          [this, command] { command->setEnabled(language_of(session_.source().path) == Language::C); });
}

void MainWindow::add_file_menu() {
  QMenu* file = menuBar()->addMenu("&File");
  add_command(file, "&New Pipeline", keys("Ctrl+N"), [this] { editor_->open_untitled("untitled.pipe", new_pipeline); });
  add_command(file, "New C &Loop Nest", {}, [this] { editor_->open_untitled("untitled.c", new_loop_nest); });
  add_command(file, "New MLIR &Function", {}, [this] { editor_->open_untitled("untitled.mlir", new_mlir_function); });
  add_command(file, "&Open…", keys("Ctrl+O"), [this] { choose_files(); });
  add_command(file, "Capture a Lo&g…", {}, [this] { logs_->ask_for_command(); });
  add_live_menu(file, "&Recent", [this](QMenu* menu) {
    for (const QString& path : settings_.recent_files) {
      add_command(menu, QString(path).replace("&", "&&"), {}, [this, path] { open_file(path); });
    }
  });
  add_live_menu(file, "Sa&mples", [this](QMenu* menu) {
    for (const QFileInfo& sample : find_samples()) {
      add_command(menu, sample.fileName(), {}, [this, sample] { open_file(sample.filePath()); });
    }
  });
  file->addSeparator();
  add_tab_command(file, "&Save", keys("Ctrl+S"), &EditorTab::save);
  add_tab_command(file, "Save &As…", keys("Ctrl+Shift+S"), &EditorTab::save_as);
  add_tab_command(file, "&Edit This Pass's Result", keys("Ctrl+E"), [this](EditorTab&) { edit_snapshot(); });
  add_tab_command(file, "Save This &Pass's Result…", {}, [this](EditorTab&) { export_snapshot(); });
  add_tab_command(file, "E&xport as a Page…", {}, [this](EditorTab&) { export_trace(); });
  add_c_command(file, "C Op&tions…", [this] { edit_c_options(); });
  file->addSeparator();
  add_command(file, "Next File", keys("Ctrl+Tab; Ctrl+PgDown"), [this] { editor_->cycle(1); });
  add_command(file, "Previous File", keys("Ctrl+Shift+Tab; Ctrl+PgUp"), [this] { editor_->cycle(-1); });
  add_tab_command(file, "&Close", keys("Ctrl+W"), [this](EditorTab& tab) { editor_->close_tab(&tab); });
  add_command(file, "&Quit", keys("Ctrl+Q"), [this] {
    if (close()) logs_->close_all();
  });
}

void MainWindow::add_edit_menu() {
  QMenu* edit = menuBar()->addMenu("&Edit");
  add_tab_command(edit, "&Undo", keys("Ctrl+Z"), [](EditorTab& tab) { tab.editor().undo(); });
  add_tab_command(edit, "&Redo", keys("Ctrl+Shift+Z"), [](EditorTab& tab) { tab.editor().redo(); });
  edit->addSeparator();
  // Their keys are only shown here: they belong to whichever widget has the focus.
  add_tab_command(edit, "Cu&t\tCtrl+X", {}, [](EditorTab& tab) { tab.editor().cut(); });
  add_tab_command(edit, "&Copy\tCtrl+C", {}, [](EditorTab& tab) { tab.editor().copy(); });
  add_tab_command(edit, "&Paste\tCtrl+V", {}, [](EditorTab& tab) { tab.editor().paste(); });
  edit->addSeparator();
  add_tab_command(edit, "&Find…", keys("Ctrl+F"), [](EditorTab& tab) { tab.find_bar().open(false); });
  add_tab_command(edit, "Find &Next", keys("F3"), [](EditorTab& tab) { tab.find_bar().find(1); });
  add_tab_command(edit, "Find Pre&vious", keys("Shift+F3"), [](EditorTab& tab) { tab.find_bar().find(-1); });
  add_tab_command(edit, "R&eplace…", keys("Ctrl+H"), [](EditorTab& tab) { tab.find_bar().open(true); });
  edit->addSeparator();
  add_tab_command(edit, "Complete the &Word", keys("Ctrl+Space"),
                  [](EditorTab& tab) { tab.editor().offer_completions(true); });
  add_tab_command(edit, "Toggle Co&mment", keys("Ctrl+/"), [](EditorTab& tab) { tab.editor().toggle_comment(); });
}

QList<QAction*> MainWindow::add_passes_menu() {
  QMenu* passes = menuBar()->addMenu("&Passes");
  const auto add_step = [&](const QString& title, const char* key, const char* icon, int count) {
    QAction* step = add_command(passes, title, keys(key), [this, count] { session_.step(count); });
    step->setIcon(theme_.icon(icon, &Colours::text));
    step->setIconVisibleInMenu(false);
    step->setToolTip(QString(title).remove('&') + " (" + key + ")");
    connect(&session_, &Session::cursor_changed, step, [this, step, count] {
      const Trace* trace = session_.trace().get();
      step->setEnabled(trace &&
                       session_.snapshot() != (count < 0 ? &trace->snapshots.front() : &trace->snapshots.back()));
    });
    return step;
  };
  constexpr int all_the_way = SHRT_MAX;
  QList<QAction*> steps = {add_step("&First Pass", "Ctrl+Shift+F10", "first", -all_the_way),
                           add_step("&Previous Pass", "Shift+F10", "previous", -1),
                           add_step("&Next Pass", "F10", "next", 1),
                           add_step("&Last Pass", "Ctrl+F10", "last", all_the_way)};
  add_live_menu(passes, "&Go to", [this](QMenu* menu) {
    if (!session_.trace()) return;
    for (const Snapshot& snapshot : session_.trace()->snapshots) {
      add_command(menu, to_qt(snapshot.name), {}, [this, name = snapshot.name] { session_.go_to_pass(name); });
    }
  });
  passes->addSeparator();
  const auto walk = [this](int direction) {
    panels_.show("diff");
    static_cast<DiffView*>(panels_.named("diff").view)->walk_changes(direction);
  };
  add_command(passes, "Next &Change", keys("F7"), [walk] { walk(1); });
  add_command(passes, "Previous C&hange", keys("Shift+F7"), [walk] { walk(-1); });
  add_command(passes, "&Unpin the Highlight", keys("Esc"), [this] { session_.select({}); });
  passes->addSeparator();
  add_c_command(passes, "&Save the Schedule…", [this] { save_schedule(session_, this); });
  add_c_command(passes, "L&oad a Schedule…", [this] { load_schedule(session_, this); });
  passes->addSeparator();
  add_command(passes, "&Reset Values, Skips, Options and Inputs", {}, [this] { session_.reset_options(); });
  return steps;
}

void MainWindow::add_run_menu() {
  QMenu* run = menuBar()->addMenu("&Run");
  add_command(run, "&Run", keys("F5"), [this] { session_.runs().run(); });
  add_command(run, "Run After This &Pass", keys("Shift+F5"), [this] { session_.runs().run_current_pass(); });
  add_command(run, "&Tune", keys("Ctrl+T"), [this] {
    panels_.show("tune");
    static_cast<TuneView*>(panels_.named("tune").view)->start();
  });
  QAction* flush = run->addAction("&Flush the L2 Cache Before Each Launch");
  flush->setCheckable(true);
  connect(flush, &QAction::toggled, &session_.runs(), &Runs::set_flushes_l2);
  add_command(run, "Count on the &Simulator", keys("Ctrl+F5"), [this] { session_.runs().simulate(); });
  add_command(run, "&Check", keys("F6"), [this] { session_.runs().check(); });
  add_command(run, "C&ancel", keys("Ctrl+."), [this] { status_->cancel_jobs(); });
  run->addSeparator();
  add_live_menu(run, "Choose &Input", [this](QMenu* menu) {
    for (const std::string& name : session_.input_names()) {
      add_command(menu, to_qt(name) + "…", {}, [this, name] { choose_input(name); });
    }
  });
}

void MainWindow::add_debug_menu() {
  using Stride = ThreadsView::Stride;
  QMenu* debug = menuBar()->addMenu("&Debug");
  const auto add_move = [&](const QString& title, const char* key, Stride stride, int direction) {
    add_command(debug, title, keys(key), [this, stride, direction] {
      auto* threads = static_cast<ThreadsView*>(panels_.named("threads").view);
      // A step that nobody sees would be lost, so the first press only brings the view forward.
      if (!threads->isVisible()) return panels_.show("threads");
      threads->advance(stride, direction);
    });
  };
  add_move("Next &Statement", "F11", Stride::Statement, 1);
  add_move("Previous S&tatement", "Shift+F11", Stride::Statement, -1);
  add_move("Next &Barrier", "F12", Stride::Barrier, 1);
  add_move("Previous B&arrier", "Shift+F12", Stride::Barrier, -1);
  add_move("&Continue to a Breakpoint", "F8", Stride::Breakpoint, 1);
  add_move("&Rewind to a Breakpoint", "Shift+F8", Stride::Breakpoint, -1);
  debug->addSeparator();
  add_tab_command(debug, "Toggle Break&point", keys("F9"), [this](EditorTab& tab) {
    const Selection& pinned = session_.selection();
    session_.debugging().toggle_breakpoint(pinned.empty() ? tab.editor().caret_selection() : pinned);
  });
  add_command(debug, "C&lear All Breakpoints", {}, [this] { session_.debugging().clear_breakpoints(); });
  debug->addSeparator();
  add_live_menu(debug, "&Heat Margin", [this](QMenu* menu) {
    for (int metric = Heat::hidden; metric < std::ssize(Heat::metrics()); ++metric) {
      QAction* choice =
          add_command(menu, metric == Heat::hidden ? "None" : Heat::metrics()[metric].title, {}, [this, metric] {
            session_.heat().choose_metric(metric);
            if (metric != Heat::hidden && !session_.heat().available()) session_.runs().simulate();
          });
      choice->setCheckable(true);
      choice->setChecked(metric == session_.heat().metric());
    }
  });
}

void MainWindow::add_view_menu() {
  QMenu* view = menuBar()->addMenu("&View");
  add_command(view, "Command &Palette…", keys("Ctrl+Shift+P"), [this] { palette_->open(commands_in(*menuBar())); });
  view->addSeparator();
  int number = 0;
  for (const Panels::Panel& panel : panels_.all()) {
    QKeySequence key = ++number <= 10 ? QKeySequence(QString("Alt+%1").arg(number % 10)) : QKeySequence();
    if (panel.name == "threads") key = QKeySequence("Ctrl+Shift+D");
    if (panel.name == "iterations") key = QKeySequence("Ctrl+Shift+I");
    if (panel.name == "problems") key = QKeySequence("Ctrl+Shift+M");
    add_command(view, panel.title, {key}, [this, &panel] {
      panels_.show(panel.name);
      panel.view->setFocus();
    });
  }
  view->addSeparator();
  add_command(view, "&Maximise or Restore the View", keys("Ctrl+M"), [this] { panels_.toggle_maximised(); });
  QAction* unlock = view->addAction("Re&arrange the Views");
  unlock->setCheckable(true);
  connect(unlock, &QAction::toggled, this, [this](bool unlocked) { panels_.set_locked(!unlocked); });
  add_command(view, "&Reset the Layout", {}, [this] { panels_.reset_layout(); });
  view->addSeparator();
  add_command(view, "&Larger Code", keys("Ctrl++; Ctrl+="), [this] { theme_.set_code_zoom(theme_.code_zoom() + 1); });
  add_command(view, "&Smaller Code", keys("Ctrl+-"), [this] { theme_.set_code_zoom(theme_.code_zoom() - 1); });
  add_command(view, "&Normal Code Size", keys("Ctrl+0"), [this] { theme_.set_code_zoom(0); });

  QMenu* themes = view->addMenu("&Theme");
  auto* group = new QActionGroup(themes);
  const std::pair<const char*, std::optional<Theme::Mode>> choices[] = {
      {"&System", std::nullopt}, {"&Light", Theme::Mode::Light}, {"&Dark", Theme::Mode::Dark}};
  for (const auto& [title, mode] : choices) {
    QAction* choice = group->addAction(add_command(themes, title, {}, [this, mode] { set_theme(mode); }));
    choice->setCheckable(true);
    choice->setChecked(mode == settings_.theme);
  }
}

void MainWindow::add_learn_menu() {
  QMenu* learn = menuBar()->addMenu("&Learn");
  add_command(learn, "&Welcome Page", {}, [this] { welcome(); });
  add_command(learn, "&Example of This Pass", keys("F1"),
              [this] { dynamic_cast<PassesView&>(*panels_.named("passes").view).show_example(); });
  add_live_menu(learn, "&Lessons", [this](QMenu* menu) {
    for (const LessonChoice& lesson : lesson_choices(settings_.solved_lessons))
      add_command(menu, lesson.label, {}, [this, lesson] { open_file(lesson.path); });
  });
  add_command(learn, "&Open a Lesson…", {}, [this] {
    const QString path = QFileDialog::getOpenFileName(this, "Open a Lesson", {}, "Lessons (*.md)");
    if (!path.isEmpty()) open_file(path);
  });
  learn->addSeparator();
  for (const auto& [title, key, count] :
       {std::tuple("&Next Step", "Alt+Right", 1), std::tuple("&Previous Step", "Alt+Left", -1)}) {
    QAction* step = add_command(learn, title, keys(key),
                                [this, count] { lessons_->view().go_to(lessons_->view().step_number() + count); });
    step->setEnabled(false);
    connect(lessons_, &QDockWidget::visibilityChanged, step, &QAction::setEnabled);
  }
  learn->addSeparator();
  QAction* presenting = learn->addAction("P&resentation Mode");
  presenting->setShortcuts(keys("Ctrl+Shift+F"));
  presenting->setCheckable(true);
  connect(presenting, &QAction::toggled, this, &MainWindow::present);
}

void MainWindow::add_help_menu() {
  QMenu* help = menuBar()->addMenu("&Help");
  add_command(help, "&About Stepwell", {}, [this] {
    QMessageBox::about(this, "About Stepwell",
                       "<b>Stepwell " STEPWELL_VERSION
                       "</b><p>Shows how a program is lowered to the GPU, one pass at a time."
                       "<p>F10 steps, F5 runs and F6 checks. Ctrl+Shift+P lists every command with its key.");
  });
}

}  // namespace stepwell
