// Measures the real window: from a key to views that are up to date and painted, with all background work done.

#include <QElapsedTimer>
#include <QFileInfo>
#include <cstdio>

#include "tests/window/bench_steps.h"

namespace stepwell {
namespace {

constexpr double keystroke_target = 100;
constexpr double step_target = 30;
constexpr int keystrokes = 20;

/// In milliseconds.
class Samples {
 public:
  void measure(const std::function<void()>& action) {
    QElapsedTimer timer;
    timer.start();
    action();
    times_.insert(static_cast<double>(timer.nsecsElapsed()) / 1e6);
  }
  [[nodiscard]] double percentile(int percent) const {
    return *std::next(times_.begin(), (std::ssize(times_) * percent + 99) / 100 - 1);
  }

 private:
  std::multiset<double> times_;
};

Samples time_keystrokes(Driver& user) {
  const qsizetype offset = find_size_digit(user);
  const char original = user.editor().contents()[offset];

  Samples samples;
  for (int count = 0; count < keystrokes; ++count) {
    const char digit = count % 2 == 1 ? original : other_digit(original);
    const std::shared_ptr<const Trace> before = user.session->trace();
    user.select_text(offset, 1);
    user.window.settle();
    samples.measure([&] { user.type({&digit, 1}); });
    if (user.session->failure()) throw Error(*user.session->failure());
    if (user.session->trace() == before) throw internal_error("the key did not lead to a new trace");
  }
  return samples;
}

/// Back through every pass to the source, and forward again.
Samples time_steps(Driver& user) {
  Samples samples;
  const int passes = static_cast<int>(user.session->trace()->route.size());
  for (int count = 0; count < 2 * passes; ++count) {
    samples.measure([&] { user.press(Qt::Key_F10, count < passes ? Qt::ShiftModifier : Qt::NoModifier); });
    if (user.session->pass_index() != std::abs(passes - count - 1)) throw internal_error("the key did not step");
  }
  return samples;
}

bool measure_file(Theme& theme, const std::string& path) {
  Driver user(theme, {.files = {path}, .size = {1366, 768}});
  if (user.session->failure()) throw Error(*user.session->failure());
  user.press(Qt::Key_F5);  // The Timings and Data views then have something to draw.
  bool met = true;
  for (const QString& view : views_for(path)) {
    show_view(user, view);
    const Samples keys = time_keystrokes(user);
    user.press(Qt::Key_F10, Qt::ControlModifier);
    const Samples steps = time_steps(user);
    const bool in_time = keys.percentile(95) <= keystroke_target && steps.percentile(95) <= step_target;
    std::printf("%-20s %-17s %8.1f %6.1f %6.1f %8.1f %6.1f %6.1f  %s\n",
                qUtf8Printable(QFileInfo(to_qt(path)).fileName()), qUtf8Printable(view), keys.percentile(50),
                keys.percentile(95), keys.percentile(100), steps.percentile(50), steps.percentile(95),
                steps.percentile(100), in_time ? "ok" : "MISSED");
    met &= in_time;
  }
  return met;
}

}  // namespace
}  // namespace stepwell

int main(int count, char** words) {
  using namespace stepwell;
  if (count < 2) {
    std::fputs("usage: window_bench FILE...\n", stderr);
    return 2;
  }
  OffscreenApplication application;
  std::printf(
      "Milliseconds from a key to painted views, offscreen at 1366x768. The targets, for the 95th percentile,\n"
      "are %.0f for a keystroke and %.0f for a step between passes.\n\n",
      keystroke_target, step_target);
  std::printf("%-38s %-22s %s\n", "", "  keystroke", "  step");
  std::printf("%-20s %-17s %8s %6s %6s %8s %6s %6s\n", "file", "view", "median", "95%", "worst", "median", "95%",
              "worst");
  bool met = true;
  for (int index = 1; index < count; ++index) {
    try {
      met &= measure_file(application.theme, words[index]);
    } catch (const Error& error) {
      std::printf("%s: not measured: %s\n", words[index], error.what());
      met = false;
    }
  }
  return met ? 0 : 1;
}
