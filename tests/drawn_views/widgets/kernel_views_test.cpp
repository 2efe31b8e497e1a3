#include <QComboBox>
#include <QSlider>
#include <QSpinBox>
#include <QSvgRenderer>
#include <QTextDocument>

#include "tests/drawn_views/widgets/view_fixture.h"
#include "views/common/controls.h"
#include "views/extents/extents_view.h"
#include "views/memory/memory_view.h"

namespace stepwell {
namespace {

using testing::HasSubstr;
using MemoryWidget = test::ViewFixture<MemoryView>;
using ExtentsWidget = test::ViewFixture<ExtentsView>;

TEST_F(MemoryWidget, PreviewsTheLayoutAndOffersItsPass) {
  open(test::chain(8));
  EXPECT_EQ(notice(), "As it will be after pack-shared and insert-barriers");
  EXPECT_EQ(view.timeline().barriers.size(), 7U);
  press("offer");
  EXPECT_EQ(session.snapshot()->name, "pack-shared");
  EXPECT_EQ(notice(), "No barriers yet");
  session.go_to_pass("place-allocations");
  EXPECT_THAT(notice(), HasSubstr("stacked"));
}

TEST_F(MemoryWidget, SwitchesTheStrategy) {
  open(test::chain(8));
  EXPECT_EQ(view.timeline().shared.top, 564);
  child<QComboBox>("strategy").setCurrentText("none");
  settle();
  EXPECT_EQ(view.timeline().shared.top, 4 * (71 + 70 + 69 + 68 + 67 + 66 + 65));
}

TEST_F(MemoryWidget, AClickOnAStrategyLowersWithIt) {
  open(test::two_in_one_gap);
  press("strategies");
  EXPECT_EQ(notice(), "As it will be after pack-shared");
  EXPECT_EQ(view.timeline().shared.top, 800);
  click(find("slots\nClick"));
  EXPECT_EQ(session.options().pass_options.at("pack-shared.strategy"), "slots");
  EXPECT_EQ(view.timeline().shared.top, 1060);
  EXPECT_NO_THROW(find("slots\nLowering uses"));
}

TEST_F(MemoryWidget, ReplaysThePackingByButtonsSliderAndKeys) {
  open(test::two_in_one_gap);
  const auto buffers_drawn = [&] {
    std::set<std::string> tips;
    for (const Hotspot& hotspot : view.canvas().hotspots()) {
      if (hotspot.describe && hotspot.describe({}).starts_with("shared ")) tips.insert(hotspot.describe({}));
    }
    return tips.size();
  };
  press("replay");
  EXPECT_EQ(view.decision()->buffer.facts.name, "wide");
  EXPECT_EQ(buffers_drawn(), 1U);
  press("next decision");
  EXPECT_EQ(buffers_drawn(), 2U);
  EXPECT_NO_THROW(find("At 0: wide is live there"));
  type(Qt::Key_End);
  EXPECT_EQ(buffers_drawn(), 4U);
  type(Qt::Key_PageUp);
  EXPECT_EQ(child<QSlider>("decision").value(), 2);
  child<QSlider>("decision").setValue(0);
  settle();
  EXPECT_EQ(buffers_drawn(), 1U);

  type(Qt::Key_End);
  session.edit(SourceFile::from_text("test.pipe", test::blur));
  settle();
  EXPECT_EQ(view.decision()->buffer.facts.name, "bx") << "the position must come back within the fewer decisions";
}

TEST_F(MemoryWidget, SaysWhenThereIsNothingToReplay) {
  open(test::two_kernels);
  press("replay");
  EXPECT_EQ(view.decision(), nullptr);
  EXPECT_EQ(notice(), "This kernel has nothing to pack");
}

TEST_F(MemoryWidget, ABarrierLightsBothStatementsAndKeysWalkThem) {
  open(test::chain(4));
  click(find("Barrier after s0\nBefore it, s0 writes s0[x]\nAfter it, s1 reads s0["));
  const auto lit_lines = [&] {
    std::vector<int> lines;
    for (int line = 4; line <= 7; ++line) {
      if (session.highlight(SourceRange{line, 1, line, 1}) == Highlight::Pinned) lines.push_back(line);
    }
    return lines;
  };
  EXPECT_THAT(lit_lines(), testing::ElementsAre(4, 5));
  type(Qt::Key_PageDown);
  EXPECT_THAT(lit_lines(), testing::ElementsAre(5, 6));
  type(Qt::Key_End);
  view.export_to(folder.filePath("a.svg"));
  EXPECT_THAT(read_file(folder.filePath("a.svg").toStdString()), HasSubstr(">s2 writes s2[x]<"));
}

TEST_F(MemoryWidget, AClickPinsABufferAndALineLightsItUp) {
  open(test::blur);
  const QImage plain = picture();
  const QPoint buffer = find("shared bx: f32[320]");
  click(buffer);
  EXPECT_TRUE(session.selection().relates_to(view.timeline().shared.buffers[0].facts.origin));
  click(buffer);
  EXPECT_TRUE(session.selection().empty());
  EXPECT_EQ(picture(), plain);
  session.select(Selection::of_line(6));
  EXPECT_NE(picture().pixel(buffer + QPoint(30, 40)), plain.pixel(buffer + QPoint(30, 40)));
}

TEST_F(MemoryWidget, ZoomsAndFits) {
  open(test::chain(100));
  const QImage fitted = picture();
  const int before = find("shared s60:").x() - find("shared s40:").x();
  type(Qt::Key_Plus, 2);
  EXPECT_NEAR(find("shared s60:").x() - find("shared s40:").x(), 2.25 * before, 4);
  type(Qt::Key_0);
  EXPECT_EQ(picture(), fitted);
}

TEST_F(MemoryWidget, ExportsSvgAndPng) {
  open(test::blur);
  view.export_to(folder.filePath("a b.svg"));
  EXPECT_TRUE(QSvgRenderer(folder.filePath("a b.svg")).isValid());
  EXPECT_THAT(read_file(folder.filePath("a b.svg").toStdString()), HasSubstr(">1,280 B<"));
  view.export_to(folder.filePath("a.PNG"));
  EXPECT_EQ(QImage(folder.filePath("a.PNG")).width(), 2 * view.canvas().width());
  EXPECT_THROW(view.export_to(folder.filePath("a.gif")), Error);
  EXPECT_THROW(view.export_to(folder.filePath("missing/a.svg")), Error);
}

TEST_F(MemoryWidget, DoesNoWorkWhileHidden) {
  open(test::chain(3));
  view.hide();
  session.edit(SourceFile::from_text("test.pipe", test::chain(5)));
  ASSERT_TRUE(QTest::qWaitFor([&] { return session.idle(); }, 120'000));
  EXPECT_EQ(view.timeline().stage_count(), 3);
  view.show();
  EXPECT_EQ(view.timeline().stage_count(), 5);
}

TEST_F(MemoryWidget, SaysWhyThereIsNothing) {
  open("output out[4];\nout(x) = x;\n");
  EXPECT_EQ(empty_title(), "This program has no GPU kernel");
}

TEST_F(MemoryWidget, PointsToAKernelThatUsesSharedMemory) {
  open(test::blur + "output copy[w, h];\ncopy(x, y) = in(x, y);\ncopy.gpu_tile(x, y, xo, yo, xi, yi, 8, 8);\n");
  child<QComboBox>("kernel").setCurrentText("copy");
  EXPECT_EQ(notice(), "Kernel out does use shared memory");
  press("offer");
  EXPECT_EQ(view.timeline().shared.top, 1280);
}

TEST_F(MemoryWidget, TextStaysTextInATooltip) {
  QTextDocument document;
  document.setHtml(tooltip_markup("<b>a</b> & b\nx < y"));
  EXPECT_EQ(document.toPlainText(), "<b>a</b> & b\nx < y");
}

TEST_F(ExtentsWidget, AClickOrAnArrowChoosesABlock) {
  open(test::blur);
  click(find("Block (2, 4)"));
  EXPECT_EQ(view.model()->working_count(1), 30);
  type(Qt::Key_Left);
  EXPECT_EQ(view.model()->block(), (Index3{1, 4, 0}));
  session.step(5);
  EXPECT_EQ(view.model()->block(), (Index3{1, 4, 0}));
}

TEST_F(ExtentsWidget, PointingAtAThreadMarksItsSuppliers) {
  open(test::blur);
  const QPoint supplier = find("Thread (3, 2) in bx");
  const QPoint stranger = find("Thread (9, 6) in bx");
  const auto around = [&](QPoint point) { return picture().copy(QRect(point, QSize(10, 10))); };
  const QImage supplier_before = around(supplier);
  const QImage stranger_before = around(stranger);
  point_at(find("Thread (3, 1) in out"));
  EXPECT_NE(around(supplier), supplier_before);
  EXPECT_EQ(around(stranger), stranger_before);
}

TEST_F(ExtentsWidget, ValuesAreAdjustedInPlace) {
  open(test::blur);
  child<QSpinBox>("w").setValue(200);
  child<QComboBox>("rows").setCurrentIndex(0);
  settle();
  EXPECT_EQ(view.model()->grid(), (Index3{7, 10, 1}));
  EXPECT_EQ(view.model()->block_shape(), (Index3{32, 6, 1}));
}

TEST_F(ExtentsWidget, ARefusedValueCanBeTakenBack) {
  open(test::blur);
  auto& rows = child<QComboBox>("rows");
  for (const char* refused : {"64", "many"}) {
    rows.setEditText(refused);
    QTest::keyClick(&rows, Qt::Key_Return);
    settle();
    EXPECT_TRUE(session.failure());
    ASSERT_TRUE(rows.isVisible());
    EXPECT_EQ(rows.currentText(), refused);
  }
  rows.setEditText("16");
  QTest::keyClick(&rows, Qt::Key_Return);
  settle();
  EXPECT_EQ(view.model()->block_shape(), (Index3{32, 18, 1}));
}

TEST_F(ExtentsWidget, ChoosesAmongKernelsBeforeTheyAreMeasured) {
  open(test::two_kernels);
  EXPECT_EQ(notice(), "As it will be after measure-block");
  child<QComboBox>("kernel").setCurrentText("out");
  EXPECT_EQ(view.model()->block_shape(), (Index3{8, 8, 1}));
  press("offer");
  EXPECT_EQ(session.kernel_name(), "out");
}

}  // namespace
}  // namespace stepwell
