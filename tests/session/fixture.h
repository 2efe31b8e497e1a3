#pragma once

#include <gmock/gmock.h>

#include <QCoreApplication>
#include <QTemporaryDir>

#include "passes/compile.h"
#include "views/session/runs.h"
#include "views/session/session.h"

namespace stepwell {

/// Line 5 defines `twice`, line 6 `out`, and lines 7 and 8 schedule them.
constexpr std::string_view two_stages = R"(const tile = 32;
param w: i32 = 70;
input in: f32[w + 1];
output out[w];
twice(x) = in(x) * 2;
out(x) = twice(x) + twice(x + 1);
out.gpu_tile(x, xo, xi, tile);
twice.compute_at(out, xo).gpu_threads(x);
)";

inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  return std::string(text).replace(text.find(from), from.size(), to);
}

/// A session on `two_stages`, with no window.
class SessionTest : public testing::Test {
 protected:
  void SetUp() override { open(two_stages); }

  void settle() {
    while (!session.idle()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }
  void open(std::string_view text) {
    session.open({path_of("test.pipe"), std::string(text)});
    settle();
  }
  void edit(std::string_view text) {
    session.edit({path_of("test.pipe"), std::string(text)});
    settle();
  }
  [[nodiscard]] std::string path_of(const char* name) const { return folder.filePath(name).toStdString(); }
  /// Of the first line at the current pass that holds `text`.
  [[nodiscard]] Origin origin_of(std::string_view text) const {
    const Listing& listing = session.snapshot()->listing();
    for (size_t line = 0; line < listing.lines.size(); ++line) {
      if (listing.line(line).find(text) != std::string_view::npos) return listing.lines[line].origin;
    }
    ADD_FAILURE() << "no line has '" << text << "' in\n" << listing.text;
    return nullptr;
  }

  int argument_count = 0;
  QCoreApplication application{argument_count, nullptr};
  QTemporaryDir folder;
  Session session{compile};
};

}  // namespace stepwell
