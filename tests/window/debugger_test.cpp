#include <QPushButton>
#include <QSpinBox>
#include <sstream>

#include "tests/window/fixture.h"
#include "views/data/data_view.h"
#include "views/problems/problems_view.h"
#include "views/session/debugging.h"
#include "views/threads/threads_view.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

class Debugger : public Window {
 protected:
  ThreadsView& threads() { return user->view<ThreadsView>("threads"); }
  const Walk& walk() { return *threads().walk(); }
  const std::string& statement() { return walk().text_of(walk().position()); }
  std::string value_of(const std::string& name) {
    const std::vector<Walk::Variable> variables = walk().variables(threads().chosen_thread());
    const auto found = std::ranges::find(variables, name, &Walk::Variable::name);
    return found == variables.end() ? "not in scope" : found->value;
  }
  void open(std::string_view text) {
    write_file(path, text);
    start({path});
  }
  void click_first_problem() {
    MessageList& problems = user->view<ProblemsView>("problems").list();
    click(problems, problems.visualItemRect(problems.item(0)).center());
  }
};

TEST_F(Debugger, OneClickOnARaceShowsBothStatementsAndBothThreads) {
  click_pass("insert-barriers", 14);
  user->press(Qt::Key_F6);
  EXPECT_EQ(
      user->view<ProblemsView>("problems").list().messages().at(0).diagnostic.message,
      "race: thread (0,0) reads bx[32] on line 7 while thread (0,1) writes it on line 6; no barrier between them");
  click_first_problem();
  EXPECT_TRUE(user->editor().is_line_pinned(6));
  EXPECT_TRUE(user->editor().is_line_pinned(7));
  ASSERT_TRUE(threads().isVisible());
  const std::vector<Suspect> suspects = threads().suspects();
  ASSERT_EQ(suspects.size(), 2U);
  EXPECT_TRUE(threads().canvas().hasFocus());
  const int row = diff().marked_row(Debugging::here);
  ASSERT_GE(row, 0);
  EXPECT_TRUE(diff().viewport()->rect().contains(diff().row_area(row)));
  EXPECT_GE(diff().marked_row('B'), 0);
  EXPECT_EQ(suspects[0].thread, 0);
  EXPECT_EQ(suspects[1].thread, 32);
  EXPECT_EQ(walk().position(), suspects[0].step);
  EXPECT_THAT(statement(), testing::StartsWith("out["));
  EXPECT_THAT(walk().text_of(suspects[1].step), testing::StartsWith("bx["));
}

TEST_F(Debugger, ARaceBetweenBlocksOffersTheOtherBlock) {
  open(
      "input in: u8[512];\noutput out[1];\nrdom r(0, 2);\nout(x) = 0;\nout(0) += i32(in(r));\n"
      "out.update().allow_race_conditions().gpu_blocks(r);");
  user->press(Qt::Key_F6);
  click_first_problem();
  EXPECT_EQ(walk().recording().choice.block[0], 1);
  EXPECT_EQ(threads().suspects().size(), 1U);
  threads().findChild<QPushButton*>("offer")->click();
  user->window.settle();
  EXPECT_EQ(walk().recording().choice.block[0], 0);
  EXPECT_EQ(threads().suspects().size(), 1U);
}

TEST_F(Debugger, StepsByStatementBarrierAndBreakpointInBothDirections) {
  user->press(Qt::Key_F10, Qt::ControlModifier);
  user->press(Qt::Key_F11);
  ASSERT_TRUE(threads().isVisible());
  user->press(Qt::Key_F8, Qt::ShiftModifier);
  EXPECT_EQ(walk().position(), 0);
  user->press(Qt::Key_F11);
  EXPECT_EQ(walk().position(), 1);
  user->press(Qt::Key_F12);
  EXPECT_EQ(statement(), "barrier shared");
  EXPECT_EQ(user->session->selection(), Selection::of(walk().statement().origin()));
  const int barrier = walk().position();
  user->press(Qt::Key_F12);
  EXPECT_EQ(walk().position(), walk().step_count() - 1);
  user->press(Qt::Key_F12, Qt::ShiftModifier);
  user->press(Qt::Key_F11, Qt::ShiftModifier);
  EXPECT_EQ(walk().position(), barrier - 1);

  user->session->select(Selection::of_line(6));
  user->press(Qt::Key_F9);
  user->press(Qt::Key_F8);
  user->press(Qt::Key_F8, Qt::ShiftModifier);
  EXPECT_THAT(statement(), testing::StartsWith("bx["));

  threads().findChild<QSpinBox*>("block.x")->setValue(2);
  threads().findChild<QSpinBox*>("warp")->setValue(3);
  user->window.settle();
  EXPECT_THAT(statement(), testing::StartsWith("bx[")) << "another block is shown at the same place";
  EXPECT_EQ(walk().step().threads->size(), 6U * 10);
  EXPECT_EQ(value_of("xo") + " " + value_of("ty"), "2 3");

  // The breakpoint moves with its line.
  user->select_text(0, 0);
  user->press(Qt::Key_Return);
  ASSERT_EQ(user->session->debugging().breakpoints().size(), 1U);
  EXPECT_EQ(user->session->debugging().breakpoints()[0].where().line, 7);
}

TEST_F(Debugger, CountersAppearBesideTheSourceAndTheIrUntilAnEdit) {
  open(
      "input in: f32[64, 64];\noutput out[64, 64];\ntile(x, y) = in(x, y);\nout(x, y) = tile(y, x);\n"
      "out.gpu_tile(x, y, xo, yo, xi, yi, 32, 32);\ntile.compute_at(out, xo).gpu_threads(x, y);\n");
  EXPECT_TRUE(user->editor().heat().empty());
  user->press(Qt::Key_F5, Qt::ControlModifier);
  EXPECT_EQ(user->editor().heat().at(4).label, "4.0k");
  EXPECT_EQ(user->editor().heat().at(3).level, 0);
  EXPECT_THAT(user->editor().heat().at(4).tip, HasSubstr("3,968 bank conflicts"));
  EXPECT_THAT(problems_of(*user->session).at(0).detail(), HasSubstr("pad tile's rows to 33"));

  for (const char* pass : {"infer-bounds", "insert-copies"}) {
    user->session->go_to_pass(pass);
    user->window.settle();
    const auto is_hottest = [&](const PageRow& row) {
      const PageLine& line = row.sides[diff().page().sides - 1];
      return !row.is_fold() && diff().heat().contains(line.number) && diff().heat().at(line.number).level == 1 &&
             line.text.find("out[") != std::string_view::npos;
    };
    EXPECT_TRUE(std::ranges::any_of(diff().page().rows, is_hottest)) << pass;
  }
  command("heat margin: barriers");
  EXPECT_EQ(user->editor().heat().at(4).label, "4");

  user->select_text(0, 0);
  user->type(" ");
  EXPECT_TRUE(user->editor().heat().empty());
  EXPECT_TRUE(diff().heat().empty());
}

TEST_F(Debugger, EachUnrolledCopyHasItsOwnHeatAtEveryPass) {
  start({STEPWELL_SOURCE_DIR "/samples/transpose_shared.pipe"});
  user->press(Qt::Key_F5);
  for (const auto& [pass, copies] : {std::pair("flatten-storage", 1), {"fuse-threads", 4}, {"insert-copies", 4}}) {
    const HeatMargin heat = user->session->heat().in_listing(user->session->trace()->after(pass));
    const auto has_its_share = [&](const auto& line) { return line.second.label == (copies == 1 ? "48k" : "12k"); };
    EXPECT_EQ(std::ranges::count_if(heat, has_its_share), copies) << pass;
  }
}

TEST_F(Debugger, ALineLeadsToItsOwnKernelAndItsOwnAccess) {
  open(
      "input in: u8[256];\noutput out[256];\nrdom r(0, 256);\nout(x) = 0;\nout(i32(in(r))) += 1;\n"
      "out.gpu_tile(x, xo, xi, 32).update().atomic().gpu_tile(r, ro, ri, 32);");
  user->press(Qt::Key_F10, Qt::ControlModifier);
  user->press(Qt::Key_F11);
  user->session->select(Selection::of_line(5));
  user->window.settle();
  EXPECT_THAT(statement(), HasSubstr("in["));
  user->session->debugging().toggle_breakpoint(Selection::of_line(4));
  user->press(Qt::Key_F8);
  EXPECT_THAT(threads().notice().toStdString(), HasSubstr("No breakpoint"));
}

TEST_F(Debugger, AClickOnAnElementLeadsToTheThreadThatWroteIt) {
  user->press(Qt::Key_F5);
  DataView& data = user->view<DataView>("data");
  QPoint point(data.canvas().width() - 60, data.canvas().height() / 2);
  const std::string tooltip = data.canvas().tooltip_at(point);
  int x = 0;
  int y = 0;
  std::istringstream words(tooltip.substr(tooltip.find('[') + 1));
  ASSERT_TRUE((words >> x).ignore() >> y) << tooltip;
  QTest::mouseClick(&data.canvas(), Qt::LeftButton, {}, point);
  user->window.settle();
  EXPECT_EQ(data.writer()->text, fmt::format("out[{}, {}] was written by thread ({},{}) of block ({},{}) on line 7", x,
                                             y, x % 32, y % 8, x / 32, y / 8));
  data.findChild<QPushButton*>("offer")->click();
  user->window.settle();
  EXPECT_EQ(walk().recording().choice.block, (Position{x / 32, y / 8, 0}));
  EXPECT_EQ(threads().chosen_thread(), y % 8 * 32 + x % 32);
  EXPECT_THAT(statement(), testing::StartsWith("out["));
}

TEST_F(Debugger, ABarrierCanBeMovedByHandInACopyOfASnapshot) {
  command("go to: fuse-threads");
  user->press(Qt::Key_E, Qt::ControlModifier);
  EXPECT_EQ(tab().document().name(), "blur.fuse-threads.loop");
  user->press(Qt::Key_F6);
  EXPECT_THAT(status(), HasSubstr("Check passed"));
  EXPECT_EQ(user->session->trace()->result().program.kernels.size(), 1U);

  user->select_text(user->editor().contents().find("barrier shared"), 14);
  user->press(Qt::Key_Delete);
  user->press(Qt::Key_F6);
  EXPECT_EQ(user->session->runs().current_check()->result.first_bad_pass, "source");
  click_first_problem();
  EXPECT_EQ(threads().suspects().size(), 2U);
}

TEST_F(Debugger, ACopyOfASnapshotKeepsItsDefaultData) {
  start({STEPWELL_SOURCE_DIR "/samples/blur.pipe"});
  user->session->set_value("rows", "4");
  command("go to: unroll");
  user->press(Qt::Key_E, Qt::ControlModifier);
  user->press(Qt::Key_F5);
  ASSERT_NE(user->session->runs().latest(), nullptr) << status();
  EXPECT_TRUE(user->session->runs().latest()->inputs->random.empty());

  user->session->set_value("w", "70");
  command("go to: fuse-threads");
  user->press(Qt::Key_E, Qt::ControlModifier);
  EXPECT_EQ(user->session->trace()->result().facts->kernels.at(0).grid[0], 3);
}

}  // namespace
}  // namespace stepwell
