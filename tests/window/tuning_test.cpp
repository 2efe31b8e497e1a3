// Comparing, tuning and keeping runs, without a GPU.

#include <QPushButton>
#include <QTreeWidget>

#include "app/ide/device_chooser.h"
#include "tests/window/fixture.h"
#include "views/compare/compare_view.h"
#include "views/occupancy/occupancy_view.h"
#include "views/tune/sweep_table.h"
#include "views/tune/tune_view.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

class Tuning : public Window {
 protected:
  void set_columns(std::string_view declaration) {
    user->select_text(0, user->session->source().text.find(';'));
    user->type(declaration);
  }
  template <class ViewType = QWidget>
  ViewType& show(const QString& name) {
    user->window.panels().show(name);
    user->window.settle();
    return user->view<ViewType>(name);
  }
  void push(const QString& button) {
    child<QPushButton>(button).click();
    user->window.settle();
  }
  std::array<std::string, 2> compared(const std::string& label) {
    const std::vector<FigureRow>& rows = show<CompareView>("compare").rows();
    const auto row = std::ranges::find(rows, label, &FigureRow::label);
    return row == rows.end() ? std::array<std::string, 2>{} : row->values;
  }
  Runs& runs() { return user->session->runs(); }
};

TEST_F(Tuning, OccupancyNeedsNoRunAndFollowsAnEdit) {
  const auto& view = show<OccupancyView>("occupancy");
  EXPECT_EQ(view.kernel()->needs()->threads, 320);
  set_columns("const cols = 64");
  EXPECT_EQ(view.kernel()->needs()->threads, 640);
}

TEST_F(Tuning, TwoRunsStandSideBySide) {
  user->press(Qt::Key_F5);
  set_columns("const cols = 16");
  user->press(Qt::Key_F5);
  EXPECT_THAT(compared("block"), testing::ElementsAre("32×10", "16×10"));
  EXPECT_THAT(compared("shared bytes"), testing::ElementsAre("1,280", "640"));
  EXPECT_THAT(text_of(show<CompareView>("compare").pane()), HasSubstr("f32[160]"));

  const std::string other = folder.filePath("other.pipe").toStdString();
  write_file(other, std::string(blur).replace(13, 2, "64"));
  show<CompareView>("compare").compare_with(to_qt(other));
  user->window.settle();
  EXPECT_THAT(compared("block"), testing::ElementsAre("16×10", "64×10"));
}

TEST_F(Tuning, RunsOutlastTheWindowAndCanBeRestored) {
  user->session->set_value("w", "50");
  user->press(Qt::Key_F5);
  runs().pin_baseline(1);
  user->session->set_value("w", "90");
  set_columns("const cols = 16");
  user->press(Qt::Key_S, Qt::ControlModifier);
  user->press(Qt::Key_F5);
  user->press(Qt::Key_F5);

  start({path});
  ASSERT_EQ(runs().history().size(), 3U);
  EXPECT_THAT(compared("block"), testing::ElementsAre("32×10", "16×10")) << "A is the baseline";
  runs().restore(*runs().baseline());
  user->window.settle();
  EXPECT_EQ(user->session->source().text, blur);
  EXPECT_EQ(user->session->options().values.at("w"), "50");
  user->editor().setFocus();
  user->press(Qt::Key_Z, Qt::ControlModifier);
  EXPECT_THAT(user->session->source().text, testing::StartsWith("const cols = 16;"));
}

TEST_F(Tuning, ADamagedOrNewerHistoryIsReportedAndLeftAlone) {
  user->press(Qt::Key_F5);
  const std::string file = QDir(folder.filePath("state/runs")).entryInfoList({"*.json"}).at(0).filePath().toStdString();
  for (const char* text : {R"({"format_version": 1, "runs": [)", R"({"format_version": 2})"}) {
    write_file(file, text);
    start({path});
    user->press(Qt::Key_F5);
    EXPECT_EQ(runs().history().size(), 1U);
    EXPECT_TRUE(runs().storage_failure().has_value());
    EXPECT_EQ(read_file(file), text);
  }
}

TEST_F(Tuning, ASweepRanksSortsSavesAndApplies) {
  set_columns("const cols = 4 in {4, 32, 128}");
  user->press(Qt::Key_T, Qt::ControlModifier);
  const auto& view = user->view<TuneView>("tune");
  ASSERT_TRUE(view.isVisible());
  const Sweep& sweep = *view.sweep();
  EXPECT_FALSE(sweep.is_measured);
  EXPECT_THAT(sweep.points.at(2).why_not, HasSubstr("1280 threads"));

  auto& table = *view.findChild<QTreeWidget*>();
  EXPECT_THAT(table.headerItem()->text(1).toLower().toStdString(), HasSubstr("estimate"));
  table.sortByColumn(0, Qt::AscendingOrder);
  EXPECT_EQ(table.topLevelItem(0)->text(0), "4") << "by value, not by spelling";
  view.save_csv(folder.filePath("sweep.csv"));
  EXPECT_THAT(read_file(folder.filePath("sweep.csv").toStdString()), testing::StartsWith("cols,estimate,"));

  table.setCurrentItem(table.topLevelItem(1));
  user->window.settle();
  push("apply");
  EXPECT_THAT(user->session->source().text, testing::StartsWith("const cols = 32 in {4, 32, 128};"));
}

TEST_F(Tuning, ASweepOfCWritesItsOptionsIntoAComment) {
  const std::string source = folder.filePath("scale.c").toStdString();
  write_file(
      source,
      "void scale(float a[64][64]) {\n for (int i = 0; i < 64; i++) for (int j = 0; j < 64; j++) a[i][j] *= 2;\n}\n");
  start({source});
  user->press(Qt::Key_T, Qt::ControlModifier);
  push("apply");
  EXPECT_THAT(user->session->source().text, HasSubstr("}\n// stepwell: --option map-to-gpu.block="));
  EXPECT_FALSE(user->session->stale());
}

TEST_F(Tuning, ASweepCanBeCancelled) {
  set_columns("const cols = 4 in {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20}");
  auto& view = show<TuneView>("tune");
  view.start();
  while (view.sweep() == nullptr) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  user->press(Qt::Key_Period, Qt::ControlModifier);
  EXPECT_FALSE(view.busy());
  EXPECT_LT(view.sweep()->points.size(), view.sweep()->total);
}

TEST_F(Tuning, ASavedLauncherIsKeptButNotStartedUntilItIsChosen) {
  const QString mark = folder.filePath("started");
  const QString launcher = QString("sh -c 'touch %1'").arg(mark);
  dynamic_cast<DeviceChooser&>(child<QComboBox>("device")).add_launcher(launcher);
  user->window.settle();
  ASSERT_TRUE(QFile::remove(mark));
  start({path});
  user->press(Qt::Key_F5);
  EXPECT_GE(child<QComboBox>("device").findText("on " + launcher), 0);
  EXPECT_FALSE(QFile::exists(mark));
}

}  // namespace
}  // namespace stepwell
