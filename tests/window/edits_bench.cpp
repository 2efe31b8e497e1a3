// Measures whether the window's memory stays flat over a thousand edits, with steps, runs and checks among them.

#include <QFileInfo>
#include <cstdio>
#include <fstream>

#include "tests/window/bench_steps.h"

namespace stepwell {
namespace {

constexpr int edits_in_a_round = 250;
/// The first fills the caches.
constexpr int rounds = 5;
constexpr int edits_between_runs = 25;
constexpr double most_growth = 1.1;

double resident_megabytes() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmRSS:")) return std::stod(line.substr(line.find(':') + 1)) / 1024;
  }
  throw internal_error("the resident size is not known");
}

/// Every other edit lengthens a comment, so that no text comes twice.
void edit_a_round(Driver& user, const QStringList& views, qsizetype digit) {
  const char original = user.editor().contents()[digit];
  for (int edit = 0; edit < edits_in_a_round; ++edit) {
    show_view(user, views[edit * views.size() / edits_in_a_round]);
    const bool changes_size = edit % 2 == 1 && edit + 1 < edits_in_a_round;
    user.select_text(changes_size ? digit : user.editor().contents().size(), changes_size ? 1 : 0);
    user.type(std::string(1, !changes_size ? 'x' : edit % 4 == 1 ? other_digit(original) : original));
    if (user.session->failure()) throw Error(*user.session->failure());
    user.press(Qt::Key_F10);
    if (edit % edits_between_runs == 0) user.press(edit == 0 ? Qt::Key_F6 : Qt::Key_F5);
  }
}

bool measure(Theme& theme, const std::string& path) {
  Driver user(theme, {.files = {path}, .size = {1366, 768}});
  const qsizetype digit = find_size_digit(user);
  user.select_text(user.editor().contents().size(), 0);
  user.type("// ");
  std::vector<double> megabytes;
  std::printf("%-16s MB after each %d edits:", qUtf8Printable(QFileInfo(to_qt(path)).fileName()), edits_in_a_round);
  for (int round = 0; round < rounds; ++round) {
    edit_a_round(user, views_for(path), digit);
    std::printf(" %.0f", megabytes.emplace_back(resident_megabytes()));
  }
  const double growth = megabytes.back() / megabytes.front();
  std::printf("; last to first %.2fx, at most %.1fx: %s\n", growth, most_growth,
              growth <= most_growth ? "met" : "MISSED");
  return growth <= most_growth;
}

}  // namespace
}  // namespace stepwell

int main(int count, char** words) try {
  if (count != 2) throw stepwell::refusal({}, "usage: edits_bench FILE");
  stepwell::OffscreenApplication application;
  return stepwell::measure(application.theme, words[1]) ? 0 : 1;
} catch (const stepwell::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
