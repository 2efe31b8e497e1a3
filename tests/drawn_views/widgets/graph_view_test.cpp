#include <QSvgRenderer>

#include "tests/drawn_views/widgets/view_fixture.h"
#include "views/graph/graph_view.h"

namespace stepwell {
namespace {

using testing::HasSubstr;
using GraphWidget = test::ViewFixture<GraphView>;

TEST_F(GraphWidget, AClickPinsAStageAndTurnsToItsKernel) {
  open(test::two_kernels);
  session.go_to_pass("measure-block");
  settle();
  EXPECT_EQ(session.kernel_name(), "soft");
  const QImage plain = picture();
  const QPoint stage = find("Stage that computes out");
  EXPECT_THAT(view.canvas().tooltip_at(stage), HasSubstr("Threads: 8×8\nReads soft\nWrites out"));
  click(stage);
  EXPECT_EQ(session.kernel_name(), "out");
  EXPECT_EQ(session.selection().where().line, 7);
  click(find("gpu soft"));
  EXPECT_EQ(session.kernel_name(), "soft");

  session.select(Selection::of_line(3));
  const QPoint input = find("input in") + QPoint(0, 12);
  EXPECT_NE(picture().copy(QRect(input, QSize(8, 8))), plain.copy(QRect(input, QSize(8, 8))));
}

TEST_F(GraphWidget, TheLoopTreeOfTheSourceIsThatOfTheFirstPass) {
  open(test::blur);
  press("loops");
  EXPECT_EQ(notice(), "As it will be after build-loops");
  click(find("for xi in"));
  EXPECT_EQ(session.selection().where().line, 8);
  press("offer");
  EXPECT_EQ(session.snapshot()->name, "build-loops");
  EXPECT_EQ(notice(), "");
}

TEST_F(GraphWidget, OnlyTheLastOfManyStepsIsShown) {
  open(test::blur);
  for (int step = 0; step < 40; ++step) session.step(1);
  settle();
  EXPECT_NO_THROW(find("copy in -> in.dev"));
}

TEST_F(GraphWidget, ALargeGraphIsLegibleAndUnfoldsAroundWhatIsPinnedOrClicked) {
  open(test::chain(300));
  EXPECT_LT(view.scene()->nodes.size(), 80U);
  EXPECT_GT(find("s1 is").x() - find("s0 is").x(), 50);
  session.select(Selection::of_line(4 + 250));
  settle();
  EXPECT_NO_THROW(find("s250 is"));

  type(Qt::Key_0);
  EXPECT_THROW(find("s30 is"), Error);
  const Hotspot& pile = view.canvas().hotspots().front();
  ASSERT_THAT(pile.describe({}), HasSubstr("folded"));
  click(pile.area.center().toPoint());
  EXPECT_NO_THROW(find("s50 is"));
}

TEST_F(GraphWidget, ZoomsAndKeepsTheZoomFromPassToPass) {
  open(test::blur);
  session.go_to_pass("pack-shared");
  settle();
  const QImage fitted = picture();
  const auto distance = [&] { return find("Stage that computes out").x() - find("Stage that computes bx").x(); };
  const int before = distance();
  type(Qt::Key_Plus);
  EXPECT_NEAR(distance(), 1.5 * before, 3);
  session.step(1);
  settle();
  EXPECT_NEAR(distance(), 1.5 * before, 3);
  type(Qt::Key_0);
  EXPECT_EQ(picture(), fitted);
}

TEST_F(GraphWidget, ExportsTextAsText) {
  open(test::chain(3));
  session.go_to_pass("insert-barriers");
  press("loops");
  view.export_to(folder.filePath("a.svg"));
  EXPECT_TRUE(QSvgRenderer(folder.filePath("a.svg")).isValid());
  const std::string svg = read_file(folder.filePath("a.svg").toStdString());
  EXPECT_THAT(svg, HasSubstr(">xo*64 + xi &lt; n<"));
  EXPECT_THAT(svg, HasSubstr("Loop tree after insert-barriers"));
}

TEST_F(GraphWidget, DoesNoWorkWhileHidden) {
  open(test::chain(3));
  session.step(1);
  view.hide();
  EXPECT_FALSE(view.busy());
  view.show();
  settle();
  EXPECT_NO_THROW(find("Stage that computes s0"));
}

TEST_F(GraphWidget, SaysWhyThereIsNothing) {
  open("output out[4];\nf(x) = x;\nout(x) = f(x);\nf.gpu_threads(x);\n");
  EXPECT_NO_THROW(find("f is inlined"));
  press("loops");
  EXPECT_THAT(empty_title(), HasSubstr("lowering stopped"));
  session.open(SourceFile::from_text("empty.loop", "stepwell-loop 1\n"));
  settle();
  EXPECT_EQ(empty_title(), "This program computes nothing");
}

}  // namespace
}  // namespace stepwell
