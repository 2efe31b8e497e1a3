#include <QComboBox>
#include <QMimeData>

#include "core/exec/array_file.h"
#include "core/exec/npy.h"
#include "tests/drawn_views/widgets/view_fixture.h"
#include "views/data/data_view.h"
#include "views/timings/timings_view.h"

namespace stepwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using TimingsWidget = test::ViewFixture<TimingsView>;

TEST_F(TimingsWidget, ASimulatedRunHasCountsAndNoTimes) {
  open(test::blur);
  EXPECT_EQ(empty_title(), "Nothing has run yet");
  run();
  view.export_to(folder.filePath("timings.svg"));
  const std::string drawing = read_file(folder.filePath("timings.svg").toStdString());
  EXPECT_THAT(drawing, HasSubstr(">Simulated<"));
  EXPECT_THAT(drawing, HasSubstr(">4,800<"));
  EXPECT_THAT(drawing, Not(HasSubstr("µs")));
  session.set_value("rows", "4");
  settle();
  EXPECT_THAT(notice(), HasSubstr("Stale"));
}

TEST_F(TimingsWidget, PinsABaselineAndBrowsesTheHistory) {
  open(test::blur);
  for (const double time : {25, 20}) {
    session.runs().set_executor([time](auto&&...) { return test::invented_gpu_run(time); });
    run();
    if (time == 25) press("pin");
  }
  EXPECT_THAT(view.canvas().tooltip_at(find("Kernel out")), HasSubstr("Baseline: 25.0 µs"));
  click(find("Run 1 on"));
  EXPECT_EQ(view.sheet().rows[1].costs.time->median_us, 25);
  EXPECT_EQ(notice(), "This is run 1, not the latest");
  press("pin");
  EXPECT_EQ(session.runs().baseline(), nullptr);
}

class DataWidget : public test::ViewFixture<DataView> {
 protected:
  const DataItem& shown(size_t side) { return *view.panes().at(side).plane.item; }

  QString file_with(const Array& array, const char* name) {
    write_array_file(folder.filePath(name).toStdString(), array);
    return folder.filePath(name);
  }
};

TEST_F(DataWidget, ShowsInputsBeforeARunAndMarksAnOldResult) {
  open(test::blur);
  EXPECT_EQ(shown(0).source, "seeded random data");
  EXPECT_EQ(shown(1).array, nullptr);
  const Array* input = shown(0).array.get();
  session.set_value("rows", "16");
  settle();
  EXPECT_EQ(shown(0).array.get(), input);
  press("offer");
  ASSERT_NE(shown(1).array, nullptr);
  EXPECT_FALSE(view.panes()[1].stale);
  session.set_value("rows", "4");
  settle();
  EXPECT_TRUE(view.panes()[1].stale);
}

TEST_F(DataWidget, TakesADroppedImageAndSavesTheOutput) {
  open(test::two_kernels);
  const Array photo = Array::random(types::u8, {30, 20}, 7);
  QMimeData data;
  data.setUrls({QUrl::fromLocalFile(file_with(photo, "my photo.png"))});
  QDragEnterEvent enter({}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QDropEvent drop({}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QApplication::sendEvent(&view, &enter);
  QApplication::sendEvent(&view, &drop);
  settle();
  EXPECT_EQ(*shown(0).array, photo);
  EXPECT_EQ(shown(0).source, "my photo.png");
  run();
  view.save_array(folder.filePath("out.npy"));
  settle();
  EXPECT_EQ(decode_npy(read_file(folder.filePath("out.npy").toStdString()), ""), *shown(1).array);
  child<QComboBox>("right").setCurrentText("soft (intermediate)");
  view.save_array(folder.filePath("soft.npy"));
  settle();
  EXPECT_THAT(decode_npy(read_file(folder.filePath("soft.npy").toStdString()), "").extents, ElementsAre(32, 20));
}

TEST_F(DataWidget, ExplainsAWrongFileAndRecovers) {
  open(test::two_kernels);
  view.use_file(file_with(Array::zeros(types::f64, {5}), "wrong.npy"));
  settle();
  EXPECT_THAT(notice(), HasSubstr("wrong.npy"));
  press("default");
  EXPECT_THAT(shown(0).extents, ElementsAre(45, 19));
}

TEST_F(DataWidget, ReadsLargeInputsInTheBackground) {
  bool was_busy = false;
  QObject::connect(&session, &Session::cursor_changed, &view, [&] { was_busy |= view.busy(); });
  open(test::two_kernels, {.values = {{"w", "2000"}, {"h", "1500"}}});
  EXPECT_TRUE(was_busy);
  EXPECT_THAT(shown(0).extents, ElementsAre(2000, 1500));
}

TEST_F(DataWidget, BothPanesZoomToTheSameElement) {
  open(test::blur);
  run();
  type(Qt::Key_Plus, 12);
  const QPoint point = find("out[");
  const std::string right = view.canvas().tooltip_at(point);
  const std::string left = view.canvas().tooltip_at(point - QPoint(view.canvas().width() / 2, 0));
  const auto index = [](const std::string& text) {
    return text.substr(text.find('['), text.find(']') - text.find('['));
  };
  EXPECT_EQ(index(left), index(right));
  const auto same_at = [&](int across) { return view.canvas().tooltip_at(point + QPoint(across, 0)) == right; };
  EXPECT_TRUE(same_at(30) || same_at(-30)) << "an element should be more than 60 pixels wide";
}

TEST_F(DataWidget, ComparesWithTheReference) {
  open(test::blur);
  session.runs().set_executor(
      [](const Trace& trace, const Snapshot& snapshot, const Inputs& inputs, const ExecuteOptions& options) {
        Execution execution = execute(trace, snapshot, inputs, options);
        execution.result.outputs[0].array.elements<float>()[71] = -5;
        return execution;
      });
  run();
  press("compare");
  ASSERT_NE(shown(1).difference, nullptr);
  EXPECT_EQ(shown(1).difference->count, 1);
  child<QComboBox>("look").setCurrentText("Table");
  settle();
  EXPECT_THAT(view.canvas().tooltip_at(find("out[1, 1]")), HasSubstr("-5\nThe reference has 0."));
}

}  // namespace
}  // namespace stepwell
