// The real window on C files.

#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QSvgRenderer>
#include <QToolButton>

#include "core/trace/report.h"
#include "tests/window/fixture.h"
#include "views/canvas/quantities.h"
#include "views/graph/graph_view.h"
#include "views/iterations/iterations_text_model.h"
#include "views/iterations/iterations_view.h"
#include "views/session/polyhedral_snapshots.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

class CWindow : public Window {
 protected:
  void SetUp() override {}

  void enter(const QString& field, std::string_view text) {
    child<QLineEdit>(field).setFocus();
    child<QLineEdit>(field).selectAll();
    user->type(text);
    user->press(Qt::Key_Return);
  }
  void click_on(Canvas& canvas, const std::string& tooltip) {
    const auto found = std::ranges::find_if(canvas.hotspots(), [&](const Hotspot& hotspot) {
      return hotspot.describe && hotspot.describe({}).starts_with(tooltip);
    });
    ASSERT_NE(found, canvas.hotspots().end()) << tooltip;
    QTest::mouseClick(&canvas, Qt::LeftButton, {}, found->area.center().toPoint());
    user->window.settle();
  }
  IterationsView& iterations() { return user->view<IterationsView>("iterations"); }
};

TEST_F(CWindow, WalksTheWavefrontFromArrowsToThreadsAndRunsIt) {
  open_sample("wavefront.c");
  user->press(Qt::Key_I, Qt::ControlModifier | Qt::ShiftModifier);
  EXPECT_EQ(iterations().notice(), "As it will be after extract-scop");
  for (const char* heading : {"36 points, one after another", "60 arrows among 36 points",
                              "Skewed: 36 points in 11 steps", "16 tiles in view", "On 6 threads of 2 blocks"}) {
    user->press(Qt::Key_F10);
    EXPECT_EQ(explain(*iterations().model()).heading, heading);
  }
  iterations().findChild<QPushButton*>("offer")->click();
  user->window.settle();
  EXPECT_EQ(iterations().model()->tile_sizes, "3");
  user->press(Qt::Key_Right);
  EXPECT_EQ(child<QSpinBox>("loop.1").value(), 2);
  click_on(iterations().canvas(), "S0 at i = 2, j = 7");
  EXPECT_EQ(user->session->selection().where().line, 11);

  const QString picture = folder.filePath("wave.svg");
  iterations().export_to(picture);
  EXPECT_TRUE(QSvgRenderer(picture).isValid());
  EXPECT_THAT(read_file(picture.toStdString()), HasSubstr("block.x 1"));

  user->press(Qt::Key_F5);
  EXPECT_EQ(user->session->runs().latest()->execution.result.kernels.at(0).launches, 93);
  user->press(Qt::Key_F6);
  EXPECT_THAT(status(), HasSubstr("Check passed"));
}

TEST_F(CWindow, TheGraphsAndTheIterationsShareTheCursor) {
  open_sample("heat_steps.c");
  go_to("map-to-gpu");
  user->window.panels().show("graph");
  user->window.panels().choose_mode("graph", "dependences");
  child<QToolButton>("isl").click();
  user->window.settle();
  EXPECT_THAT(child<QPlainTextEdit>("isl text").toPlainText().toStdString(), HasSubstr("# anti on plate"));
  user->window.panels().choose_mode("graph", "schedule");
  user->window.settle();
  EXPECT_THAT(child<QPlainTextEdit>("isl text").toPlainText().toStdString(), HasSubstr("sequence:"));
  child<QToolButton>("isl").click();
  user->window.settle();
  click_on(user->view<GraphView>("graph").canvas(), "S1: ");
  EXPECT_EQ(user->session->selection().where().line, 17);
  EXPECT_EQ(user->session->kernel_name(), "kernel1");

  user->press(Qt::Key_I, Qt::ControlModifier | Qt::ShiftModifier);
  EXPECT_EQ(iterations().model()->statement().name, "S1");
  turn("statement", Qt::Key_Up);
  EXPECT_EQ(user->session->kernel_name(), "kernel0");
  turn("plane", Qt::Key_Up);
  EXPECT_EQ(iterations().model()->statement().name + " " + held_loops_text(*iterations().model()), "S0 at y = 1");
  user->session->go_to_kernel("kernel1");
  user->window.settle();
  EXPECT_EQ(iterations().model()->statement().name, "S1");

  command("samples: blur.pipe");
  EXPECT_EQ(iterations().shown_empty_state()->title(), "This program has no polyhedral model");
}

TEST_F(CWindow, TheIterationsOpenOnTheKernelThatWasChosenWhileTheyWereHidden) {
  for (const bool has_earlier_pin : {false, true}) {
    open_sample("heat_steps.c");
    for (const auto& [kernel, statement, other_line] :
         {std::tuple("kernel1", "S1", 11), std::tuple("kernel0", "S0", 17)}) {
      user->window.panels().show("memory");
      if (has_earlier_pin) user->session->select(Selection::of_line(other_line));
      EXPECT_NE(user->session->kernel_name(), kernel);
      user->session->go_to_kernel(kernel);
      user->press(Qt::Key_I, Qt::ControlModifier | Qt::ShiftModifier);
      EXPECT_EQ(iterations().model()->statement().name, statement);
    }
  }
}

TEST_F(CWindow, EveryViewHasSomethingToShowAtEachPolyhedralPass) {
  for (const char* sample : {"gemm.c", "triangular_solve.c"}) {
    open_sample(sample);
    user->press(Qt::Key_F5);
    for (const char* view : {"memory", "extents", "graph", "code", "timings", "data", "threads", "iterations"}) {
      user->window.panels().show(view);
      for (go_to("source"); user->session->snapshot()->name != "simplify"; user->press(Qt::Key_F10)) {
        const EmptyState* empty = user->view<View>(view).shown_empty_state();
        EXPECT_EQ(empty ? empty->title().toStdString() : "", "")
            << sample << ' ' << view << ' ' << user->session->snapshot()->name;
      }
    }
  }
}

TEST_F(CWindow, EachKernelTakesItsOwnSizesAndARefusedOneCanBeCorrected) {
  open_sample("heat_steps.c");
  go_to("tile");
  EXPECT_EQ(child<QLineEdit>("tile.sizes:kernel1").placeholderText(), "32x32");
  enter("tile.sizes:kernel1", "64 64");
  go_to("map-to-gpu");
  enter("map-to-gpu.block:kernel1", "64x32");
  EXPECT_THAT(child<QLabel>("problem").text().toStdString(), HasSubstr("2048 threads"));
  const auto on_screen = [](const QWidget& widget) { return QRect(widget.mapToGlobal(QPoint()), widget.size()); };
  EXPECT_LT(on_screen(child<QLineEdit>("map-to-gpu.block:kernel1")).bottom(),
            on_screen(child<QLabel>("problem")).top());
  enter("map-to-gpu.block:kernel1", "64x2");
  enter("map-to-gpu.grid:kernel0", "2x1");
  ASSERT_FALSE(user->session->failure());
  const std::vector<KernelFacts>& kernels = user->session->trace()->result().facts->kernels;
  EXPECT_EQ(format_shape(kernels.at(0).grid) + " of " + format_shape(kernels[0].block), "2 of 32×16");
  EXPECT_EQ(format_shape(kernels.at(1).grid) + " of " + format_shape(kernels[1].block), "2×2 of 64×2");
}

TEST_F(CWindow, ASavedScheduleLoadsAndAWrongOneIsRefused) {
  open_sample("wavefront.c");
  const QString file = folder.filePath("wave.schedule");
  const auto choose_file = [&](std::string_view name) {
    QTimer answer;
    QObject::connect(&answer, &QTimer::timeout, [&] {
      auto* dialog = user->window.findChild<QFileDialog*>();
      if (dialog == nullptr || !dialog->isVisible()) return;
      dialog->findChild<QLineEdit*>("fileNameEdit")->setText(file);
      static_cast<QDialog*>(dialog)->accept();
    });
    answer.start(5);
    command(name);
    user->window.activateWindow();
    ASSERT_TRUE(QTest::qWaitForWindowActive(&user->window));
  };
  choose_file("save the schedule");
  QString text = to_qt(read_file(file.toStdString()));
  ASSERT_THAT(text.toStdString(), HasSubstr("(i + j)"));
  write_file(file.toStdString(), text.replace("(i + j)", "(2i + j)").toStdString());
  choose_file("load a schedule");
  ASSERT_FALSE(user->session->failure());
  EXPECT_THAT(schedule_text(*user->session->trace()), HasSubstr("(2i + j)"));

  // The same path again: the file has changed.
  write_file(file.toStdString(), text.replace("(2i + j)", "(i - j)").toStdString());
  choose_file("load a schedule");
  EXPECT_THAT(child<QLabel>("problem").text().toStdString(), HasSubstr("breaks a dependence"));
}

TEST_F(CWindow, ATangledGraphStartsWithItsFlowAlone) {
  path = folder.filePath("swaps.c").toStdString();
  std::string text = "void f(float a[8], float b[8]) { for (int t = 0; t < 4; t++) {\n";
  for (int sweep = 0; sweep < 4; ++sweep)
    text += "for (int i = 0; i < 8; i++) b[i] += a[7 - i];\nfor (int i = 0; i < 8; i++) a[i] += b[7 - i];\n";
  write_file(path, text + "} }\n");
  start({path});
  user->window.panels().show("graph");
  user->window.panels().choose_mode("graph", "dependences");
  user->window.settle();
  const auto edges = [&] { return user->view<GraphView>("graph").scene()->edges.size(); };
  EXPECT_TRUE(child<QToolButton>("flow").isChecked());
  EXPECT_EQ(edges(), 16U);
  child<QToolButton>("flow").click();
  go_to("tile");
  EXPECT_EQ(edges(), 32U);

  command("samples: gemm.c");
  EXPECT_FALSE(child<QToolButton>("flow").isChecked());
  EXPECT_EQ(edges(), 4U);
}

TEST_F(CWindow, ANearbyHeaderIsOfferedAndTheEditorTurnsToTheFunction) {
  QDir(folder.path()).mkdir("include");
  write_file(folder.filePath("include/sizes.h").toStdString(), "#define N 21\n");
  path = folder.filePath("far.c").toStdString();
  const std::string gap(100, '\n');
  write_file(path, "#include <sizes.h>" + gap + "void clear(float a[N]) { for (int i = 0; i < N; i++) a[i] = 0; }" +
                       gap + "void half(float b[N]) { for (int i = 0; i < N; i++) b[i] /= 2; }" + gap);
  start({path});
  const EmptyState* empty = user->view<View>("diff").shown_empty_state();
  ASSERT_NE(empty, nullptr);
  EXPECT_EQ(empty->findChild<QPushButton*>()->text(), "Add -I …/include");
  empty->findChild<QPushButton*>()->click();
  user->window.settle();
  EXPECT_THAT(text_of(diff()), HasSubstr("a: f32[21]"));
  EXPECT_EQ(user->editor().firstVisibleLine(), 96);
  turn("function", Qt::Key_Down);
  EXPECT_EQ(user->editor().caret_selection().where().line, 201);

  // Within one style the font would join the two signs.
  const auto sign = static_cast<long>(user->editor().contents().find("/="));
  EXPECT_NE(user->editor().send(QsciScintillaBase::SCI_GETSTYLEAT, sign),
            user->editor().send(QsciScintillaBase::SCI_GETSTYLEAT, sign + 1));

  user->select_text(0, 0);
  user->type(" ");
  EXPECT_EQ(user->editor().firstVisibleLine(), 0);
}

TEST_F(CWindow, HeadersDefinitionsAndTheFunctionAreChosenAndRemembered) {
  path = folder.filePath("two.c").toStdString();
  QDir(folder.path()).mkdir("include");
  write_file(folder.filePath("include/sizes.h").toStdString(), "#define N (2 * HALF)\n");
  write_file(path, R"(#include <sizes.h>
void clear(float a[N]) { for (int i = 0; i < N; i++) a[i] = 0; }
void twice(float b[N]) { for (int i = 0; i < N; i++) b[i] *= 2; }
)");
  start({path});
  EXPECT_THAT(user->session->failure()->what(), HasSubstr("sizes.h"));
  command("c options");
  auto& folders = child<QPlainTextEdit>("folders");
  auto& dialog = static_cast<QDialog&>(*folders.window());
  folders.setPlainText("nowhere");
  dialog.accept();
  EXPECT_TRUE(dialog.isVisible());
  folders.setPlainText("-I include");
  child<QPlainTextEdit>("definitions").setPlainText("HALF=21");
  dialog.accept();
  user->window.settle();
  EXPECT_THAT(text_of(diff()), HasSubstr("a: f32[42]"));
  turn("function", Qt::Key_Down);
  EXPECT_THAT(text_of(diff()), HasSubstr("b: f32[42]"));
  EXPECT_EQ(user->session->runs().latest(), nullptr);

  ASSERT_TRUE(user->window.close());
  start({});
  EXPECT_THAT(text_of(diff()), HasSubstr("b: f32[42]"));

  const std::string include = "-I" + folder.filePath("include").toStdString();
  user.reset();
  user.emplace(application.theme,
               parse_arguments({"stepwell-ide", to_qt(path), to_qt(include), "-D", "HALF=5", "--function", "twice"}));
  EXPECT_THAT(text_of(diff()), HasSubstr("b: f32[10]"));
}

}  // namespace
}  // namespace stepwell
