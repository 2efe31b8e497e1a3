// The window, where the stand-in driver gives it a GPU.

#include <QPushButton>
#include <QToolButton>

#include "app/ide/device_chooser.h"
#include "passes/compile.h"
#include "tests/gpu/stand_in/twin.h"
#include "tests/window/fixture.h"
#include "views/problems/problems_view.h"
#include "views/tune/tune_view.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

class WindowWithGpu : public Window {
 protected:
  /// `settings` are the stand-in's environment variables, or a command to put behind them.
  void use_gpu(const std::string& settings) {
    dynamic_cast<DeviceChooser&>(child<QComboBox>("device"))
        .add_launcher(to_qt(stand_in::launcher(folder.path().toStdString()) + " " + settings));
    user->window.settle();
  }
  void run() {
    user->window.settle();
    stand_in::build_twin(*user->session->trace(), folder.path().toStdString());
    user->press(Qt::Key_F5);
  }
};

TEST_F(WindowWithGpu, SaysWhetherAChangeWasFaster) {
  use_gpu("STAND_IN_CLOCK=98 STAND_IN_BLOCK_US=100");
  run();
  EXPECT_THAT(status(), HasSubstr("1000.0 µs"));
  run();
  EXPECT_THAT(status(), HasSubstr("the difference from run 1 is noise"));
  user->session->set_value("cols", "70");
  run();
  EXPECT_THAT(status(), HasSubstr("2.50× faster than run 2"));
}

TEST_F(WindowWithGpu, ListsEachGpuAndTakesTheArchitectureOfTheChosenOne) {
  use_gpu("STAND_IN_GPUS=2");
  EXPECT_THAT(child<QComboBox>("device").currentText().toStdString(), HasSubstr("GPU 0, Stand-in"));
  turn("device", Qt::Key_Down);
  EXPECT_EQ(user->session->options().architecture->name, "sm_86");
  run();
  EXPECT_THAT(status(), HasSubstr("on Another stand-in"));
}

TEST_F(WindowWithGpu, LivesThroughEachFaultAndThenRuns) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"LD_LIBRARY_PATH=" + folder.filePath("empty").toStdString(), "no NVIDIA driver"},
      {"STAND_IN_PTX=70", "PTX"},
      {"STAND_IN_MEMORY=100", "out of memory"},
      {"sh -c 'kill -9 $$'", "signal 9"},
      {R"(sh -c 'head -c 40 | "$@"' sh)", "cut short"},
      {R"(sh -c '"$@" | head -c 90' sh)", "cut short"}};
  QDir().mkpath(folder.filePath("empty"));
  write_file(folder.filePath("empty/libcuda.so.1").toStdString(), "");
  for (const auto& [settings, words] : faults) {
    use_gpu(settings);
    run();
    EXPECT_THAT(status(), testing::AllOf(HasSubstr("No result"), HasSubstr(words)));
    use_gpu("");
    run();
    EXPECT_THAT(status(), HasSubstr("on Stand-in driver (no GPU): not timed")) << settings;
  }
}

TEST_F(WindowWithGpu, OffersToFindAnIllegalAddressInTheSimulator) {
  const std::string source = folder.filePath("past.loop").toStdString();
  write_file(source,
             "stepwell-loop 1\noutput out: i32[64]\nkernel k(out: i32[]) block(64, 1, 1) {\n"
             "  out[thread.x + 64] = 1\n}\ndevice out.dev: i32[64]\n"
             "launch k(out.dev) grid(1, 1, 1) block(64, 1, 1) shared(0)\ncopy out.dev -> out\n");
  start({source});
  use_gpu("");
  auto& offer = child<QToolButton>("find in simulator");
  EXPECT_FALSE(offer.isVisible());
  run();
  EXPECT_THAT(status(), HasSubstr("illegal memory access"));
  ASSERT_TRUE(offer.isVisible());
  offer.click();
  user->window.settle();
  EXPECT_EQ(user->view<ProblemsView>("problems").list().messages().at(0).diagnostic.where.line, 4);
}

TEST_F(WindowWithGpu, SweepsByTime) {
  write_file(path, std::string(blur).replace(13, 2, "32 in {32, 70}"));
  start({path});
  use_gpu("STAND_IN_CLOCK=98 STAND_IN_BLOCK_US=100");
  for (const char* columns : {"32", "70"})
    stand_in::build_twin(compile(user->session->source(), {.values = {{"cols", columns}}}),
                         folder.path().toStdString());
  user->press(Qt::Key_T, Qt::ControlModifier);
  const Sweep& sweep = *user->view<TuneView>("tune").sweep();
  EXPECT_TRUE(sweep.is_measured);
  EXPECT_EQ(sweep.against_best(sweep.points.at(0)), "2.50× slower");
}

}  // namespace
}  // namespace stepwell
