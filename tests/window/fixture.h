#pragma once

#include <gmock/gmock.h>

#include <QComboBox>
#include <QDir>
#include <QTemporaryDir>

#include "app/ide/status_bar.h"
#include "tests/window/driver.h"
#include "views/diff/diff_view.h"
#include "views/passes/passes_view.h"
#include "views/text/text_pane.h"

namespace stepwell {

constexpr std::string_view blur = R"(const cols = 32;
param w: i32 = 70;
param h: i32 = 20;
input in: f32[w + 2, h + 2];
output out[w, h];
bx(x, y) = (in(x, y) + in(x + 1, y) + in(x + 2, y)) / 3;
out(x, y) = (bx(x, y) + bx(x, y + 1) + bx(x, y + 2)) / 3;
out.gpu_tile(x, y, xo, yo, xi, yi, cols, 8);
bx.compute_at(out, xo).gpu_threads(x, y);
)";

inline std::string text_of(const TextPane& pane) {
  return pane.page().text(pane.page().sides - 1, 0, static_cast<int>(pane.page().rows.size()) - 1);
}

class Window : public testing::Test {
 protected:
  void SetUp() override {
    write_file(path, blur);
    start({path});
  }

  void start(std::vector<std::string> files) {
    user.reset();
    user.emplace(application.theme, Arguments{.files = std::move(files), .size = {1366, 768}, .target = Target::Sim},
                 folder.filePath("state"));
  }
  void open_sample(const std::string& name) { start({STEPWELL_SOURCE_DIR "/samples/" + name}); }
  template <class Widget>
  Widget& child(const QString& name) {
    auto* found = user->window.findChild<Widget*>(name);
    if (found == nullptr) throw internal_error("the window has no {}", name.toStdString());
    return *found;
  }
  void go_to(const char* pass) {
    user->session->go_to_pass(pass);
    user->window.settle();
  }
  /// The next item, or the one before.
  void turn(const QString& chooser, Qt::Key key) {
    QTest::keyClick(&child<QComboBox>(chooser), key);
    user->window.settle();
  }
  void command(std::string_view letters) {
    user->press(Qt::Key_P, Qt::ControlModifier | Qt::ShiftModifier);
    user->type(letters);
    user->press(Qt::Key_Return);
  }
  void click(QAbstractScrollArea& area, QPoint point) {
    QTest::mouseClick(area.viewport(), Qt::LeftButton, {}, point);
    user->window.settle();
  }
  void click_pass(const char* name, int x) {
    PassList& list = user->view<PassesView>("passes").list();
    click(list, {x, list.visualItemRect(list.findItems(name, Qt::MatchExactly).at(0)).center().y()});
  }
  TextPane& diff() { return user->view<DiffView>("diff").pane(); }
  [[nodiscard]] std::string status() const { return user->window.status().outcome().toStdString(); }
  [[nodiscard]] EditorTab& tab() const { return *user->window.editor().current(); }
  [[nodiscard]] qsizetype drafts() const { return QDir(folder.filePath("state/drafts")).entryList({"*.draft"}).size(); }

  OffscreenApplication application;
  QTemporaryDir folder;
  std::string path = folder.filePath("blur.pipe").toStdString();
  std::optional<Driver> user;
};

}  // namespace stepwell
