#include <gmock/gmock.h>

#include <QClipboard>
#include <QDockWidget>
#include <QMessageBox>
#include <QProgressBar>
#include <QTest>

#include "app/ide/samples.h"
#include "tests/window/fixture.h"
#include "views/code/code_view.h"
#include "views/graph/graph_view.h"
#include "views/memory/memory_view.h"
#include "views/passes/reasons_view.h"
#include "views/problems/problems_view.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(Window, StepsEditsRunsAndChecksByKeys) {
  PassList& passes = user->view<PassesView>("passes").list();
  EXPECT_EQ(passes.currentItem()->text(), "source");
  for (int steps = 0; steps < 40 && passes.currentItem()->text() != "place-allocations"; ++steps)
    user->press(Qt::Key_F10);
  EXPECT_THAT(text_of(diff()), HasSubstr("shared bx: f32[320]"));
  user->press(Qt::Key_F10, Qt::ShiftModifier);
  EXPECT_THAT(text_of(diff()), HasSubstr("block(32, 10, 1)"));
  const MessageList& reasons = user->view<ReasonsView>("why").list();
  EXPECT_THAT(reasons.item(0)->text().toStdString(), HasSubstr("32×10"));

  user->select_text(blur.find("32"), 2);
  user->type("16");
  EXPECT_THAT(text_of(diff()), HasSubstr("block(16, 10, 1)"));
  EXPECT_THAT(reasons.item(0)->text().toStdString(), HasSubstr("16×10"));
  EXPECT_TRUE(user->window.isWindowModified());

  user->press(Qt::Key_F5);
  EXPECT_TRUE(user->view("data").isVisible());
  EXPECT_THAT(status(), HasSubstr("on the simulator"));
  EXPECT_EQ(user->session->runs().latest()->execution.result.kernels.at(0).threads, 5 * 3 * 160);

  user->press(Qt::Key_F6);
  EXPECT_THAT(status(), HasSubstr("Check passed"));
  EXPECT_EQ(passes.rows().back().verdict, Verdict::Ok);
}

TEST_F(Window, ALongRunShowsProgressLeavesTheWindowAliveAndCanBeCancelled) {
  user->session->runs().set_executor(
      [](const Trace&, const Snapshot&, const Inputs&, const ExecuteOptions& options) -> Execution {
        options.run.progress({"out", 0.25});
        for (;; QThread::msleep(1)) options.run.cancellation.check();
      });
  const QProgressBar& progress = *user->window.status().findChild<QProgressBar*>();
  QTest::keyClick(user->window.windowHandle(), Qt::Key_F5);
  EXPECT_TRUE(QTest::qWaitFor([&] { return progress.isVisible() && progress.value() * 4 == progress.maximum(); }));
  QTest::keyClick(user->window.windowHandle(), Qt::Key_F10);
  EXPECT_TRUE(QTest::qWaitFor([&] { return text_of(diff()).find("produce") != std::string::npos; }));

  user->press(Qt::Key_Period, Qt::ControlModifier);
  EXPECT_EQ(status(), "Cancelled");
  EXPECT_FALSE(progress.isVisible());
  EXPECT_EQ(user->session->runs().latest(), nullptr);
}

TEST_F(Window, ClosingAsksBeforeItLosesText) {
  user->type(" ");
  const auto close_and_answer = [&](QMessageBox::StandardButton answer) {
    QTimer::singleShot(0, [&] { user->window.findChild<QMessageBox*>()->button(answer)->click(); });
    return user->window.close();
  };
  EXPECT_FALSE(close_and_answer(QMessageBox::Cancel));
  EXPECT_EQ(read_file(path), blur);
  EXPECT_TRUE(close_and_answer(QMessageBox::Save));
  EXPECT_EQ(read_file(path), " " + std::string(blur));
}

TEST_F(Window, SkippingTheBarriersLeadsToTheRace) {
  click_pass("insert-barriers", 14);
  user->press(Qt::Key_F6);
  EXPECT_EQ(user->session->snapshot()->name, "fuse-threads");
  MessageList& problems = user->view<ProblemsView>("problems").list();
  ASSERT_TRUE(problems.isVisible());

  click_pass("infer-bounds", 80);
  EXPECT_EQ(user->session->snapshot()->name, "infer-bounds");
  click(problems, problems.visualItemRect(problems.item(0)).center());
  EXPECT_EQ(user->session->snapshot()->name, "fuse-threads");
  EXPECT_TRUE(user->editor().is_line_pinned(problems.messages().at(0).diagnostic.where.line));
}

TEST_F(Window, AClickOnPtxPinsTheSourceLineAndTheStatement) {
  TextPane& ptx = user->view<CodeView>("code").ptx_pane();
  command("go to: unroll");
  EXPECT_TRUE(ptx.page().rows.empty()) << "a hidden view did work";
  command("view: code");
  EXPECT_THAT(text_of(ptx), HasSubstr("out_kernel_shared[1280]")) << "not the code that a run would launch";
  const auto store = std::ranges::find_if(ptx.page().rows, [](const PageRow& row) {
    return row.sides[0].text.find("st.shared") != std::string_view::npos;
  });
  ASSERT_NE(store, ptx.page().rows.end());
  const int row = static_cast<int>(store - ptx.page().rows.begin());
  ptx.scroll_to(row);
  click(ptx, ptx.row_area(row).center());
  EXPECT_TRUE(user->editor().is_line_pinned(6));
  EXPECT_FALSE(user->editor().is_line_pinned(7));
  EXPECT_GE(diff().page().find(user->session->selection()), 0);

  user->press(Qt::Key_Escape);
  EXPECT_FALSE(user->editor().is_line_pinned(6));
}

TEST_F(Window, AClickOnTheCudaPinsTheSourceLineAndThePtx) {
  command("view: code");
  user->window.panels().choose_mode("code", "cuda");
  user->window.settle();
  TextPane& cuda = user->view<CodeView>("code").source_pane();
  EXPECT_THAT(text_of(cuda), HasSubstr("__global__"));
  const auto store = std::ranges::find_if(
      cuda.page().rows, [](const PageRow& row) { return row.sides[0].text.find(" out[") != std::string_view::npos; });
  ASSERT_NE(store, cuda.page().rows.end());
  const int row = static_cast<int>(store - cuda.page().rows.begin());
  cuda.scroll_to(row);
  click(cuda, cuda.row_area(row).center());
  EXPECT_TRUE(user->editor().is_line_pinned(7));
  EXPECT_GE(user->view<CodeView>("code").ptx_pane().page().find(user->session->selection()), 0);
}

TEST_F(Window, OldPtxIsGreyedWhileALargeKernelIsGenerated) {
  command("view: code");
  user->window.panels().choose_mode("code", "cuda");
  user->window.settle();
  const CodeView& code = user->view<CodeView>("code");
  user->session->edit(SourceFile::from_text(path, R"(input in: f32[4096];
output out[64];
rdom r(0, 1500);
out(x) = 0.0f;
out(x) += in(x + r) * 77;
out.compute_root().gpu_tile(x, xo, xi, 64).update().gpu_tile(x, xo, xi, 64).reorder(r, xi, xo).unroll(r);
)"));
  user->window.settle();
  user->session->go_to_kernel(user->session->trace()->result().program.kernels.back().name);
  user->window.settle();
  SourceFile edited = user->session->source();
  edited.text.replace(edited.text.find("77"), 2, "88");
  user->session->edit(edited);
  while (text_of(code.source_pane()).find("88.0f") == std::string::npos) {
    QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }
  EXPECT_FALSE(code.source_pane().dimmed());
  EXPECT_TRUE(code.ptx_pane().dimmed());
  EXPECT_THAT(text_of(code.ptx_pane()), HasSubstr("0f429A0000")) << "77, until the new PTX is ready";
  user->window.settle();
  EXPECT_FALSE(code.ptx_pane().dimmed());
  EXPECT_THAT(text_of(code.ptx_pane()), HasSubstr("0f42B00000"));
}

TEST_F(Window, TheGraphFollowsTheCursorAndAClickPinsEverywhere) {
  GraphView& graph = user->view<GraphView>("graph");
  EXPECT_EQ(graph.scene(), nullptr) << "a hidden view did work";
  command("view: graph");
  EXPECT_EQ(graph.scene()->graph.nodes.at(1).rows[0].caption, "at out.xo");
  command("place-allocations");
  const auto& hotspots = graph.canvas().hotspots();
  const auto buffer =
      std::ranges::find_if(hotspots, [](const Hotspot& each) { return each.describe({}).starts_with("shared bx"); });
  ASSERT_NE(buffer, hotspots.end());
  QTest::mouseClick(&graph.canvas(), Qt::LeftButton, {}, buffer->area.center().toPoint());
  user->window.settle();
  EXPECT_TRUE(user->editor().is_line_pinned(9));
  EXPECT_GE(diff().page().find(user->session->selection()), 0);

  user->select_text(blur.find("32"), 2);
  user->type("16");
  EXPECT_EQ(graph.scene()->graph.nodes.at(2).rows[0].caption, "shared f32[160]");
  user->window.panels().choose_mode("graph", "loops");
  user->window.settle();
  EXPECT_TRUE(graph.scene()->graph.tree);
  EXPECT_THROW(user->window.panels().choose_mode("graph", "lops"), Error);
}

TEST_F(Window, KeysWalkTheBarriersAndThePacking) {
  command("view: memory");
  user->press(Qt::Key_PageDown);
  EXPECT_TRUE(user->editor().is_line_pinned(6));
  EXPECT_TRUE(user->editor().is_line_pinned(7));
  user->window.panels().choose_mode("memory", "replay");
  EXPECT_THAT(user->view<MemoryView>("memory").decision()->reason, HasSubstr("bx"));
}

TEST_F(Window, EverySampleOpensFromTheMenuWithSomethingInEachPicture) {
  for (const QFileInfo& sample : find_samples()) {
    SCOPED_TRACE(sample.fileName().toStdString());
    command("samples: " + sample.fileName().toStdString());
    ASSERT_EQ(QFileInfo(to_qt(user->session->source().path)).fileName(), sample.fileName());
    ASSERT_FALSE(user->session->failure());
    user->press(Qt::Key_F10, Qt::ControlModifier);
    QStringList views = {"memory:strategies", "memory:replay", "memory:timeline",
                         "extents",           "graph:loops",   "graph:stages"};
    if (sample.suffix() == "c") views << "graph:dependences" << "graph:schedule" << "iterations";
    const QStringList with_tasks = {"double_buffer", "nested_parallel", "cpu_feeds_gpu"};
    const QStringList without_kernels = {"recurrence", "double_buffer", "nested_parallel", "row_prefetch"};
    if (with_tasks.contains(sample.baseName())) views << "graph:tasks";
    if (sample.baseName() == "row_prefetch") views << "prefetch";
    for (const QString& view : views) {
      const QString name = view.section(':', 0, 0);
      user->window.panels().show(name);
      if (name != view) user->window.panels().choose_mode(name, view.section(':', 1));
      user->window.settle();
      const EmptyState* empty = user->view<View>(name).shown_empty_state();
      if (without_kernels.contains(sample.baseName()) && (name == "memory" || name == "extents")) {
        ASSERT_NE(empty, nullptr) << view.toStdString();
        EXPECT_EQ(empty->title(), "This program has no GPU kernel");
        continue;
      }
      EXPECT_EQ(empty, nullptr) << view.toStdString();
      EXPECT_FALSE(user->view<DrawnView>(name).canvas().hotspots().empty()) << view.toStdString();
    }
    user->press(Qt::Key_W, Qt::ControlModifier);
  }
}

TEST_F(Window, WalksChangesAndCopiesLines) {
  command("insert-barriers");
  user->press(Qt::Key_F7);
  diff().setFocus();
  user->press(Qt::Key_C, Qt::ControlModifier);
  EXPECT_TRUE(QApplication::clipboard()->text().trimmed().startsWith("barrier"));
}

TEST_F(Window, AnErrorShowsInPlaceAndTheLastTraceStays) {
  command("measure-block");
  user->select_text(blur.find("bx(x, y + 1)"), 2);
  user->type("bz");
  EXPECT_THAT(status(), HasSubstr("last version that compiled. line 7"));
  EXPECT_THAT(text_of(diff()), HasSubstr("block(32, 10, 1)"));
  EXPECT_EQ(user->window.panels().named("problems").dock->windowTitle(), "Problems (1)");
  EXPECT_TRUE(QTest::qWaitFor([&] { return user->editor().annotation(6).contains("bz"); }));
}

TEST_F(Window, AWarningShowsItsRemedyInPlaceAndInProblems) {
  user->select_text(blur.find(".gpu_threads(x, y)"), 18);
  user->press(Qt::Key_Delete);
  EXPECT_THAT(status(), HasSubstr("warning"));
  command("view: problems");
  const Message& warning = user->view<ProblemsView>("problems").list().messages().at(0);
  EXPECT_THAT(warning.diagnostic.message, HasSubstr("one thread"));
  EXPECT_THAT(warning.diagnostic.help, HasSubstr("gpu_threads"));
  EXPECT_TRUE(QTest::qWaitFor(
      [&] { return user->editor().annotation(warning.diagnostic.where.line - 1).contains("\nhelp: "); }));
}

TEST_F(Window, CompletesDirectivesAndReplacesText) {
  user->select_text(blur.size(), 0);
  user->type("bx.unr");
  user->press(Qt::Key_Tab);
  user->type("(");
  EXPECT_TRUE(user->editor().contents().ends_with("\nbx.unroll("));
  EXPECT_TRUE(user->editor().isCallTipActive());

  user->press(Qt::Key_H, Qt::ControlModifier);
  user->type("cols");
  user->press(Qt::Key_Tab);
  user->type("colscols");
  user->press(Qt::Key_Return);
  user->press(Qt::Key_Return);
  EXPECT_THAT(std::string(user->editor().contents()), HasSubstr("const colscols = 32"));
  EXPECT_THAT(std::string(user->editor().contents()), HasSubstr("yi, colscols, 8"));
}

TEST_F(Window, ASaveKeepsTheFilesOwnLineEnds) {
  write_file(path, "\xEF\xBB\xBF// caf\xE9\r\n");
  start({path});
  user->press(Qt::Key_End, Qt::ControlModifier);
  user->type("a");
  user->press(Qt::Key_Return);
  user->press(Qt::Key_S, Qt::ControlModifier);
  EXPECT_EQ(read_file(path), "\xEF\xBB\xBF// caf\xE9\r\na\r\n");
  EXPECT_FALSE(user->window.isWindowModified());
}

TEST_F(Window, AChangeOnDiskIsLoadedUnlessItWouldLoseText) {
  write_file(path, "// one\n");
  EXPECT_TRUE(QTest::qWaitFor([&] { return user->session->source().text == "// one\n"; }));
  EXPECT_FALSE(tab().modified());

  user->select_text(3, 3);
  user->type("mine");
  write_file(path, "// two\n");
  EXPECT_TRUE(QTest::qWaitFor([&] { return tab().notice().contains("changed on disk"); }));
  EXPECT_EQ(user->editor().contents(), "// mine\n");
}

TEST_F(Window, UnsavedTextSurvivesAWindowThatWasNeverClosed) {
  user->select_text(blur.find("32"), 2);
  user->type("64");
  ASSERT_TRUE(QTest::qWaitFor([&] { return drafts() == 1; }));
  start({});
  EXPECT_EQ(user->window.editor().tabs().size(), 1);
  EXPECT_TRUE(user->session->source().text.starts_with("const cols = 64;"));
  EXPECT_TRUE(tab().notice().contains("recovered"));
  EXPECT_EQ(read_file(path), blur);

  user->press(Qt::Key_S, Qt::ControlModifier);
  EXPECT_EQ(drafts(), 0);
  EXPECT_THAT(read_file(path), HasSubstr("cols = 64"));
}

TEST_F(Window, TheFilesTheLayoutAndTheThemeComeBack) {
  const std::string other = folder.filePath("other.pipe").toStdString();
  write_file(other, blur);
  start({other, path});
  user->press(Qt::Key_Tab, Qt::ControlModifier);
  command("view: extents");
  command("dark");
  ASSERT_TRUE(user->window.close());
  application.theme.set_mode(Theme::Mode::Light);
  start({});
  EXPECT_EQ(user->window.editor().tabs().size(), 2);
  EXPECT_EQ(user->session->source().path, other);
  EXPECT_TRUE(user->view("extents").isVisible());
  EXPECT_FALSE(user->view("memory").isVisible());
  EXPECT_TRUE(application.theme.dark());
}

TEST_F(Window, EveryViewCopesWithNoFileAndWithTheWholeWindow) {
  user->press(Qt::Key_W, Qt::ControlModifier);
  for (const std::string& name : Panels::names()) {
    command("view: " + name);
    EXPECT_TRUE(user->view(to_qt(name)).isVisible()) << name;
  }
  EXPECT_EQ(user->view<View>("diff").shown_empty_state()->title(), "No program is open");
  user->press(Qt::Key_F5);
  EXPECT_THAT(status(), HasSubstr("no program is open"));

  command("samples: blur.pipe");
  command("view: diff");
  const int width = user->view("diff").width();
  user->press(Qt::Key_M, Qt::ControlModifier);
  EXPECT_GT(user->view("diff").width(), 1300);
  user->press(Qt::Key_M, Qt::ControlModifier);
  EXPECT_EQ(user->view("diff").width(), width);
}

TEST(Arguments, RefusesMistakesWithASuggestion) {
  const auto answer = [](const QStringList& words) -> std::string {
    try {
      parse_arguments(QStringList("stepwell-ide") + words);
      return "accepted";
    } catch (const Error& error) {
      return error.diagnostic.message + "; " + error.diagnostic.help;
    }
  };
  EXPECT_EQ(answer({"a.pipe", "--view=memory", "--set", "w=3", "--size", "800x600"}), "accepted");
  EXPECT_THAT(answer({"--view", "memroy"}), HasSubstr("did you mean 'memory'"));
  EXPECT_THAT(answer({"--screenshto", "a.png"}), HasSubstr("did you mean '--screenshot'"));
  EXPECT_THAT(answer({"--set", "w"}), HasSubstr("NAME=VALUE"));
  EXPECT_THAT(answer({"--size", "big"}), HasSubstr("1366x768"));
  EXPECT_THAT(answer({"--theme"}), Not("accepted"));
}

}  // namespace
}  // namespace stepwell
