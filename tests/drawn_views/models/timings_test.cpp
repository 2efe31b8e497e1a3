#include <gmock/gmock.h>

#include "tests/drawn_views/programs.h"
#include "views/timings/timings_model.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

RunRecord gpu_run(int number, double kernel_us) {
  return {.number = number, .execution = test::invented_gpu_run(kernel_us)};
}

TEST(TimingSheet, LaysMediansEndToEnd) {
  const TimingSheet sheet(gpu_run(1, 20), nullptr);
  ASSERT_EQ(sheet.rows.size(), 3U);
  EXPECT_EQ(sheet.subtitle, "kernels 20.0 µs · copies 180 µs · L2 warm");
  EXPECT_EQ(sheet.rows[0].gigabytes_per_second(), 20);
  EXPECT_EQ(sheet.rows[1].gigabytes_per_second(), std::nullopt);
  EXPECT_EQ(sheet.rows[1].shape, "3×5 blocks of 32×10");
  EXPECT_EQ(sheet.rows[2].start_us, 120);
  EXPECT_EQ(sheet.end_us, 210);
  EXPECT_THAT(sheet.rows[1].describe(), HasSubstr("Median 20.0 µs of 21 samples, from 19.0 µs to 24.0 µs"));
}

TEST(TimingSheet, SumsRepeatedCopiesAndNamesNoShapeThatVaries) {
  RunRecord run = gpu_run(1, 20);
  std::vector<RunEvent>& events = run.execution.result.events;
  events.push_back(events[0]);
  events.push_back({.name = "out", .grid = {9, 1, 1}, .block = {32, 10, 1}});
  const TimingSheet sheet(run, nullptr);
  ASSERT_EQ(sheet.rows.size(), 3U);
  EXPECT_EQ(sheet.rows[0].bytes, 4'000'000);
  EXPECT_EQ(sheet.rows[0].costs.time->median_us, 200);
  EXPECT_EQ(sheet.rows[1].shape, "");
}

TEST(TimingSheet, ComparesOnlyLikeWithLike) {
  RunRecord baseline = gpu_run(1, 25);
  const TimingSheet sheet(gpu_run(2, 20), &baseline);
  EXPECT_EQ(sheet.rows[1].baseline.time->median_us, 25);
  // The copy that has the kernel's name is another row.
  EXPECT_EQ(sheet.rows[2].baseline.time->median_us, 80);
  EXPECT_FALSE(TimingSheet(baseline, &baseline).compared);
  baseline.execution.ran_on = Target::Sim;
  EXPECT_THAT(TimingSheet(gpu_run(2, 20), &baseline).subtitle, HasSubstr("nothing to compare with run 1"));
}

TEST(TimingSheet, ShowsNoTimeThatAGpuDidNotMeasure) {
  for (const Target target : {Target::Sim, Target::Cpu}) {
    RunRecord run = gpu_run(1, 20);
    run.execution.ran_on = target;
    const TimingSheet sheet(run, nullptr);
    EXPECT_FALSE(sheet.timed);
    for (const TimingRow& row : sheet.rows) EXPECT_FALSE(row.costs.time);
    EXPECT_THAT(sheet.footnote, HasSubstr("For times, run on an NVIDIA GPU"));
    EXPECT_FALSE(HistoryEntry(run).kernel_us);
  }
}

TEST(TimingSheet, WordsAChange) {
  EXPECT_EQ(format_change(20, 25), "−20%");
  EXPECT_EQ(format_change(30, 25), "+20%");
  EXPECT_EQ(format_change(80, 25), "3.20×");
  EXPECT_EQ(format_change(1996, 1000), "+99.6%");
  EXPECT_EQ(format_change(996, 1000), "−0.4%");
  EXPECT_EQ(format_change(0, 0), "same");
  EXPECT_EQ(format_change(5, 0), "was 0");
}

}  // namespace
}  // namespace stepwell
