#include <QApplication>
#include <QBuffer>
#include <QStandardPaths>
#include <cstdio>

#include "api/added_passes.h"
#include "app/ide/log_windows.h"
#include "app/ide/main_window.h"
#include "app/ide/offscreen.h"
#include "app/ide/page_export.h"
#include "app/ide/system_theme.h"
#include "views/problems/message_model.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

/// A screenshot needs no display. The window does, and Qt would abort without one.
void choose_platform(const Arguments& arguments) {
  if (arguments.is_batch()) return use_offscreen_platform();
  if (std::ranges::all_of(std::array{"QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"}, qEnvironmentVariableIsEmpty)) {
    throw Error(ErrorKind::Missing, {}, "there is no display to open the window on")
        .help("--screenshot OUT.png needs none, and 'stepwell report FILE' prints what the window shows");
  }
}

/// Does what the arguments ask, as a person would: each thing once the one before is done.
void act(MainWindow& window, Session& session, const Arguments& arguments) {
  const auto finish = [&] {
    if (arguments.run || arguments.check || !arguments.pass.empty() || arguments.is_batch()) window.settle();
  };
  finish();
  if (session.trace() && !arguments.pass.empty() && !session.trace()->failure) {
    session.go_to_pass(session.trace()->after(arguments.pass).name);  // Refuses an unknown name.
  }
  if (arguments.check) session.runs().check();
  finish();
  if (arguments.run) session.runs().run();
  finish();
  if (arguments.check && arguments.view == "threads") {
    const std::vector<Message> problems = problems_of(session);
    if (!problems.empty() && !problems.front().focus.actors.empty()) problems.front().follow(session);
  }
  if (!arguments.view.isEmpty()) window.panels().show(arguments.view);
  if (!arguments.mode.isEmpty()) window.panels().choose_mode(arguments.view, arguments.mode);
  if (arguments.line > 0) session.select(Selection::of_line(arguments.line));
  finish();
}

void save_screenshot(QWidget& window, const QString& path) {
  QBuffer png;
  window.grab().save(&png, "PNG");
  write_file(path.toStdString(), {png.data().constData(), static_cast<size_t>(png.size())});
}

int run_window(char* program, Arguments arguments) {
  choose_platform(arguments);
  int count = 1;
  const QApplication application(count, &program);
  QApplication::setApplicationName("stepwell");

  const bool is_batch = arguments.is_batch();
  if (is_batch && !arguments.size.isValid()) arguments.size = {1366, 768};
  Theme theme(is_batch ? Theme::Mode::Light : system_theme());
  theme.apply_to_application();
  const auto session = std::make_unique<Session>(compiler_with_plugins(arguments.plugins));
  MainWindow window(*session, theme,
                    is_batch ? QString() : QStandardPaths::writableLocation(QStandardPaths::AppDataLocation));
  window.start(arguments);
  LogWindow* log = window.isVisible() ? nullptr : window.logs().latest();
  if (log == nullptr) act(window, *session, arguments);
  if (!is_batch && log == nullptr && window.is_new_user()) window.welcome();
  if (!is_batch) return window.isVisible() || log != nullptr ? QApplication::exec() : 0;
  window.settle();
  if (log != nullptr && log->cursor().failure()) throw Error(*log->cursor().failure());
  if (log != nullptr && !arguments.page.empty())
    throw refusal({}, "a log cannot be exported").help("choose a dump of it with `stepwell export --dump PASS`");
  if (!arguments.page.empty()) export_page(*session, arguments.page);
  if (!arguments.screenshot.isEmpty())
    save_screenshot(log != nullptr ? static_cast<QWidget&>(*log) : window, arguments.screenshot);
  return 0;
}

}  // namespace
}  // namespace stepwell

int main(int count, char** words) {
  using namespace stepwell;
  try {
    const Arguments arguments = parse_arguments(QStringList(words, words + count));
    if (arguments.reply.isEmpty()) return run_window(words[0], arguments);
    std::fputs(qUtf8Printable(arguments.reply), stdout);
    return 0;
  } catch (const Error& error) {
    std::fputs(render(error.diagnostic, {}).c_str(), stderr);
    return static_cast<int>(error.kind);
  }
}
