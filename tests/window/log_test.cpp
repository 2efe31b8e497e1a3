// Logs in the window. They are written by the real tools.

#include <QDialog>
#include <QLineEdit>
#include <QPushButton>
#include <QTableView>
#include <QToolButton>

#include "app/ide/log_windows.h"
#include "core/log/capture.h"
#include "tests/session/current_kernel.h"
#include "tests/window/fixture.h"
#include "views/log/dump_view.h"
#include "views/log/flow_view.h"
#include "views/log/kernels_view.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

class Logs : public Window {
 protected:
  void capture_in_window(const std::string& command) {
    user->window.logs().capture(to_qt(command), folder.path());
    user->window.settle();
    ASSERT_NE(user->window.logs().latest(), nullptr);
    ASSERT_TRUE(QTest::qWaitForWindowActive(&log()));
  }
  LogWindow& log() { return *user->window.logs().latest(); }
  void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
    QTest::keyClick(log().windowHandle(), key, modifiers);
    user->window.settle();
  }
  void enter(const char* field, const QString& text) {
    auto* edit = log().findChild<QLineEdit*>(field);
    edit->setText(text);
    QTest::keyClick(edit, Qt::Key_Return);
    user->window.settle();
  }
  std::string pass() { return log().cursor().history()->log().name_of(log().cursor().dump()); }
  std::string shown() { return text_of(log().dump_view().pane()); }

  const std::string mlir_opt =
      "mlir-opt-22 '" STEPWELL_SOURCE_DIR "/samples/affine_blur.mlir' --cse --symbol-dce --lower-affine -o /dev/null";
};

TEST_F(Logs, ACapturedOneIsSteppedSearchedAndOpenedAsAProgram) {
  capture_in_window(mlir_opt);
  press(Qt::Key_F10);
  EXPECT_EQ(pass(), "symbol-dce");
  press(Qt::Key_F10, Qt::ShiftModifier);
  log().findChild<QToolButton*>("hide unchanged")->click();
  EXPECT_EQ(log().findChild<QTableView*>("dumps")->model()->rowCount(), 2);
  press(Qt::Key_F10);
  EXPECT_EQ(pass(), "lower-affine");

  press(Qt::Key_F10, Qt::ShiftModifier);
  enter("search", "memref.store");
  EXPECT_EQ(pass(), "lower-affine");
  EXPECT_THAT(log().findChild<QLabel*>("found")->text().toStdString(), HasSubstr("First after lower-affine"));

  press(Qt::Key_E, Qt::ControlModifier);
  EXPECT_THAT(user->session->source().text, HasSubstr("scf.for"));
  EXPECT_EQ(user->session->kernel_names().size(), 1U);
}

TEST_F(Logs, LlvmsHasAFunctionPickerAndAGraphThatIsTiedToTheText) {
  write_file(folder.filePath("a.c").toStdString(),
             "int one(void) { return 1; }\nint sum(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; "
             "return s; }\n");
  capture_in_window("clang-22 -O1 -c a.c");
  auto* functions = log().findChild<QComboBox*>("function");
  Q_EMIT functions->activated(functions->findText("sum"));
  user->window.settle();
  EXPECT_THAT(shown(), testing::AllOf(HasSubstr("@sum"), testing::Not(HasSubstr("@one"))));
  const GraphScene& scene = *log().flow_view().scene();
  EXPECT_EQ(scene.nodes.size(), 6U);
  EXPECT_EQ(std::ranges::count(scene.graph.edges, true, &GraphEdge::backward), 1);
  const int line = scene.graph.nodes[3].rows[0].origins[0]->source.line;
  EXPECT_THAT(std::string(log().cursor().shown()->difference.after.line(line - 1)),
              testing::StartsWith(scene.graph.nodes[3].rows[0].text + ":"));
}

TEST_F(Logs, OneIsKnownByItsContentAndFollowedOnDisk) {
  const std::string file = folder.filePath("misnamed.c").toStdString();
  const auto write_log = [&](const std::string& more) {
    capture({{"sh", "-c", mlir_opt + " --mlir-print-ir-after-all " + more}, "", file});
  };
  write_log("");
  user->window.logs().open(file);
  user->window.settle();
  EXPECT_TRUE(LogWindow::takes(file));
  EXPECT_FALSE(LogWindow::takes(path));
  log().cursor().go_to(2);
  write_log("--canonicalize");
  ASSERT_TRUE(QTest::qWaitFor([&] { return log().cursor().history()->dumps().size() == 4; }, 20'000));
  user->window.settle();
  EXPECT_EQ(pass(), "lower-affine");
}

TEST_F(Logs, HalidesKernelsStandBesideStepwellsAtTheSizesThatAreTyped) {
  const std::string script = STEPWELL_SOURCE_DIR "/tests/logs/halide_programs.py";
  if (!capture({{"/usr/bin/python3", "-c", "import halide"}, "", folder.filePath("probe").toStdString()})
           .failure.empty())
    GTEST_SKIP() << "there is no python3-halide";
  capture_in_window("/usr/bin/python3 -B '" + script + "' plain");
  const KernelsView& kernels = log().kernels_view();
  EXPECT_EQ(kernels.verdict().value().verdict, Verdict::Ok);
  enter("sizes", "blur_y.extent.0 = 200");
  EXPECT_EQ(kernels.review()->kernels.at(0).halide->grid[0], 7);

  log().findChild<QPushButton*>("open lifted")->click();
  go_to("pack-shared");
  EXPECT_EQ(current_kernel(*user->session).allocations.at(0).name, "blur_x");
  EXPECT_EQ(current_kernel(*user->session).grid[0], 7);
  log().findChild<QPushButton*>("open halide's")->click();
  user->window.settle();
  EXPECT_FALSE(user->session->failure().has_value());
  EXPECT_THAT(user->session->source().text, HasSubstr("barrier"));
}

}  // namespace
}  // namespace stepwell
