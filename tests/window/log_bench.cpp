// Measures the window of a large log: from a key or a turn of the wheel to painted views.

#include <QElapsedTimer>
#include <QScrollBar>
#include <QTableView>
#include <filesystem>

#include "app/ide/log_windows.h"
#include "passes/compile.h"
#include "tests/window/driver.h"
#include "views/log/dump_view.h"
#include "views/text/text_pane.h"

namespace stepwell {
namespace {

constexpr int moves = 200;
constexpr double stall_milliseconds = 100;

/// The median and the worst of the milliseconds that `move` takes with what follows from it.
std::pair<double, double> time_moves(MainWindow& window, FunctionRef<void(int)> move) {
  std::vector<double> times;
  for (int count = 0; count < moves; ++count) {
    QElapsedTimer timer;
    timer.start();
    move(count);
    window.settle();
    times.push_back(static_cast<double>(timer.nsecsElapsed()) / 1e6);
  }
  std::ranges::sort(times);
  return {times[moves / 2], times.back()};
}

bool measure(Theme& theme, const std::string& path) {
  const std::unique_ptr<Session> session = std::make_unique<Session>(compile);
  MainWindow window(*session, theme);
  window.start({.files = {path}, .size = {1366, 768}});
  window.settle();
  LogWindow& log = *window.logs().latest();
  if (!QTest::qWaitForWindowActive(&log) || log.cursor().failure()) throw internal_error("the log did not open");
  // The middle of the log, and so of some pipeline, whose kernels are lifted once.
  const std::vector<Dump>& dumps = log.cursor().history()->log().dumps;
  log.cursor().go_to(static_cast<int>(dumps.size() / 2));
  window.settle();
  const auto steps = time_moves(window, [&](int) { QTest::keyClick(log.windowHandle(), Qt::Key_F10); });
  const std::array bars = {log.findChild<QTableView*>("dumps")->verticalScrollBar(),
                           log.dump_view().pane().verticalScrollBar()};
  const auto scrolls = time_moves(window, [&](int count) {
    for (QScrollBar* bar : bars) bar->setValue(static_cast<int>(int64_t{bar->maximum()} * count / moves));
  });
  const bool is_met = std::max(steps.second, scrolls.second) <= stall_milliseconds;
  fmt::print("  {:10}{:9.1f}{:9.1f}{:12.1f}{:9.1f}  {}\n", std::filesystem::path(path).filename().string(), steps.first,
             steps.second, scrolls.first, scrolls.second, is_met ? "met" : "MISSED");
  return is_met;
}

}  // namespace
}  // namespace stepwell

int main(int count, char** words) {
  using namespace stepwell;
  try {
    OffscreenApplication application;
    fmt::print("In its window, in milliseconds; none may pass 100\n  {:10}{:>9}{:>9}{:>12}{:>9}\n", "", "a step",
               "worst", "a scroll", "worst");
    bool is_met = true;
    for (int i = 1; i < count; ++i) is_met &= measure(application.theme, words[i]);
    return is_met ? 0 : 1;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
