#include "app/ide/lesson_dock.h"

#include <QMainWindow>

#include "app/ide/panels.h"
#include "core/support/text.h"
#include "views/common/controls.h"
#include "views/editor/editor_view.h"

namespace stepwell {
namespace {

/// What only the window can know of a lesson: its views, and its programs' passes.
void check_steps(const Lesson& lesson, const Compiler& compile) {
  for (const LessonStep& step : lesson.steps) {
    const std::string view = step.view.substr(0, step.view.find(':'));
    if (!view.empty() && std::ranges::count(Panels::names(), view) == 0)
      throw refusal(step.where, "there is no view '{}'", view).help("there are " + join(Panels::names(), ", "));
    const Trace trace = compile(*lesson.program(step.file), step.options);
    if (!trace.failure && trace.find(step.pass) == nullptr)
      throw refusal(step.where, "{} has no pass '{}'", step.file, step.pass).help("`stepwell passes` lists them");
  }
}

}  // namespace

LessonDock::LessonDock(QMainWindow& window, Panels& panels, EditorView& editor, Session& session, Theme& theme)
    : QDockWidget("Lesson", &window),
      window_(window),
      panels_(panels),
      editor_(editor),
      session_(session),
      view_(new LessonView(session, theme)) {
  setObjectName("lesson");
  setTitleBarWidget(new QWidget);
  setWidget(view_);
  hide();
  connect(view_, &LessonView::step_entered, this, &LessonDock::enter_step);
  connect(view_, &LessonView::close_requested, this, &QWidget::hide);
  connect(view_, &LessonView::next_lesson_requested, this, [this] {
    try {
      open(std::string(next_lesson_));
    } catch (const Error& error) {
      show_error(this, "A mistake in the lesson", error);
    }
  });
  connect(view_, &LessonView::grade_requested, this, [this] {
    EditorTab& tab = tab_of_step();
    editor_.bring_to_front(tab);
    view_->grade(SourceFile::from_text(view_->step().file, tab.editor().text().toStdString()));
  });
}

void LessonDock::open(const std::string& path) {
  const SourceFile source = SourceFile::read(path);
  Lesson lesson;
  try {
    lesson = Lesson::parse(source);
    check_steps(lesson, session_.compiler());
  } catch (Error& error) {
    error.diagnostic.message = fmt::format("{}:{}: {}", path, error.diagnostic.where.line, error.what());
    error.diagnostic.where = {};
    throw;
  }
  for (const auto& [name, tab] : std::exchange(tabs_, {})) {
    if (tab && tab->document().is_untitled() && !tab->modified()) editor_.close_tab(tab);
  }
  if (isHidden()) {
    QDockWidget* passes = panels_.named("passes").dock;
    window_.addDockWidget(Qt::LeftDockWidgetArea, this, Qt::Vertical);
    if (window_.dockWidgetArea(passes) == Qt::LeftDockWidgetArea) window_.splitDockWidget(this, passes, Qt::Vertical);
    show();
    const int width = std::clamp(window_.width() / 4, 320, 440);
    window_.resizeDocks({this, panels_.named("diff").dock}, {width, (window_.width() - width) * 53 / 100},
                        Qt::Horizontal);
    window_.resizeDocks({this, passes}, {window_.height() * 48 / 100, window_.height() * 42 / 100}, Qt::Vertical);
  }
  const std::vector<std::string> shipped = shipped_lessons();
  const auto own = std::ranges::find(shipped, path);
  path_ = path;
  next_lesson_ = shipped.end() - own > 1 ? own[1] : "";
  view_->open(std::move(lesson), !next_lesson_.empty());
}

EditorTab& LessonDock::tab_of_step() {
  const SourceFile& program = *view_->lesson().program(view_->step().file);
  QPointer<EditorTab>& tab = tabs_[program.path];
  if (std::ranges::count(editor_.tabs(), tab.data()) == 0) tab = &editor_.open_untitled(program.path, program.text);
  return *tab;
}

void LessonDock::enter_step() {
  const LessonStep& step = view_->step();
  EditorTab& tab = tab_of_step();
  editor_.bring_to_front(tab);

  tab.set_options(step.options, {});
  tab.enter();
  session_.go_to_pass(step.pass);
  if (const int line = line_with(step.highlight, session_.source().text); line > 0)
    session_.select(Selection::of_line(line));
  session_.seek_words(step.show);
  if (step.view.empty()) return;
  const QString view = to_qt(step.view);
  panels_.show(view.section(':', 0, 0));
  try {
    if (view.contains(':')) panels_.choose_mode(view.section(':', 0, 0), view.section(':', 1));
  } catch (const Error& error) {
    show_error(this, "A mistake in the lesson", error);
  }
}

}  // namespace stepwell
