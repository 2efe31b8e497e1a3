// Times and their labels, against the model of a clock that stand_in/api.cpp describes.

#include <filesystem>

#include "core/run/figures.h"
#include "passes/compile.h"
#include "tests/gpu/toolkit/stand_in_fixture.h"

namespace stepwell::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

class Times : public StandIn {
 protected:
  [[nodiscard]] Trace pipeline(const std::string& text, const CompileOptions& options = {}) const {
    Trace trace = compile(SourceFile::from_text("test.pipe", text), options);
    stand_in::build_twin(trace, twins.path());
    return trace;
  }

  /// With this script as the ncu of the GPU's machine.
  [[nodiscard]] Execution under_ncu(const Trace& trace, const std::string& script) const {
    const std::string ncu = twins.path() + "/ncu";
    write_file(ncu, "#!/bin/sh\n" + script);
    std::filesystem::permissions(ncu, std::filesystem::perms::owner_all);
    return run(trace, on_gpu(fmt::format(R"(PATH="{}:$PATH")", twins.path())));
  }
};

TEST_F(Times, LeaveOutTheWarmUpTheCopiesAndTheLaunchGaps) {
  const Execution execution = run(with_twin(two_stages), on_gpu("STAND_IN_CLOCK=3"));
  const KernelRun& kernel = execution.result.kernels.at(0);
  // A launch by itself would take 13 µs, and a cold one 40.
  EXPECT_NEAR(kernel.time->median_us, 3, 0.06);
  EXPECT_NEAR(kernel.time->max_us, 3, 0.06);
  EXPECT_EQ(kernel.batch, 40);
  EXPECT_EQ(kernel.launches, 1);
  EXPECT_NEAR(execution.result.events.at(0).time->median_us, 2.284, 0.001);
  EXPECT_EQ(kernel.registers, 40);
}

TEST_F(Times, WaitLongerForASlowHostOrSayThatTheyCannot) {
  const Trace trace = with_twin(two_stages);
  EXPECT_NEAR(run(trace, on_gpu("STAND_IN_CLOCK=3 STAND_IN_HOST_US=55")).result.kernels.at(0).time->max_us, 3, 0.06);
  EXPECT_THAT(run(trace, on_gpu("STAND_IN_CLOCK=3 STAND_IN_HOST_US=9000")).notes,
              Contains(HasSubstr("include the gaps")));
}

TEST_F(Times, LeaveOutTheWaitInALaunchersQueue) {
  ExecuteOptions options = on_gpu(R"(sh -c 'sleep 1.3; exec "$@"' sh)");
  options.run.budget.seconds = 1;
  EXPECT_THAT(diagnostic_of(ErrorKind::Budget, [&] { run(with_twin(two_stages), options); }).help, HasSubstr("queue"));
}

TEST(Samples, OfASquareArrayFallInManyRowsAndColumnsOfTiles) {
  std::set<std::pair<int64_t, int64_t>> tiles;
  for (int64_t index = 0; index < 1024; ++index) {
    const int64_t offset = sampled_offset(index, 1024, 1024 * 1024);
    tiles.emplace(offset / 1024 / 128, offset % 1024 / 128);
  }
  EXPECT_EQ(tiles.size(), 64);
}

TEST_F(Times, AreRepeatedUntilTheySettle) {
  const Trace trace = with_twin(two_stages);
  const auto samples = [&](int jitter) {
    return run(trace, on_gpu(fmt::format("STAND_IN_CLOCK=500 STAND_IN_JITTER={}", jitter))).result.kernels.at(0).time;
  };
  EXPECT_EQ(samples(0)->samples, 10);
  const Timing uneven = samples(5).value();
  EXPECT_GT(uneven.samples, 20);
  EXPECT_NEAR(uneven.median_us, 502, 10);
  EXPECT_NEAR(uneven.spread_us, 25, 10);
  EXPECT_THAT(run(trace, on_gpu("STAND_IN_CLOCK=500 STAND_IN_JITTER=80")).notes, Contains(HasSubstr("not settled")));
}

TEST_F(Times, WithAFlushedCacheHaveEveryLaunchCold) {
  ExecuteOptions options = on_gpu("STAND_IN_CLOCK=20");
  options.timing.flushes_l2 = true;
  const Execution execution = run(with_twin(two_stages), options);
  EXPECT_TRUE(execution.flushed_l2);
  EXPECT_NEAR(execution.result.kernels.at(0).time->min_us, 42, 0.01);
  EXPECT_EQ(execution.result.kernels.at(0).batch, 1);
}

TEST_F(Times, OfAKernelThatWorksInPlaceAreAllOfTheSameInput) {
  // On its own result it would reach far outside its array.
  const Trace trace = with_twin(std::string(R"(
inout data: i32[64]
kernel k(data: i32[]) block(64, 1, 1) {
  data[select(data[thread.x] == 123456789, thread.x + 64, thread.x)] = 123456789
}
device data.dev: i32[64]
copy data -> data.dev
launch k(data.dev) grid(1, 1, 1) block(64, 1, 1) shared(0)
copy data.dev -> data
)"));
  const Execution execution = run(trace, on_gpu("STAND_IN_CLOCK=3"));
  EXPECT_EQ(execution.result.kernels.at(0).batch, 40);
  EXPECT_EQ(execution.checked, "all 64 values match the reference");
}

TEST_F(Times, SayHowTheResultsWereChecked) {
  const Trace stencil = pipeline(
      "input in: f32[4099, 2049];\noutput out[4097, 2049];\nout(x, y) = in(x, y) + in(x + 2, y);\n"
      "out.split(x, x, xs, 512).reorder(xs, x, y).gpu_blocks(y).gpu_threads(x);\n");
  ExecuteOptions options = on_gpu("STAND_IN_CLOCK=900");
  options.timing = {.most_repeats = 0};
  EXPECT_THAT(run(stencil, options).checked, HasSubstr("a sample of 1,024 of 8,394,753 values matches"));
  options.run.checks = false;
  EXPECT_EQ(run(stencil, options).checked, "not checked, as asked");
}

TEST_F(Times, AreCheckedAtASmallSizeWhereTheReferenceIsTooSlow) {
  const auto long_sum = [&](const char* kind) {
    return pipeline(
        fmt::format("{} = 3000000;\ninput in: i32[n];\noutput out[32];\nrdom r(0, n);\nout(x) = 0;\n"
                    "out(x) += in(r) * x;\nout.gpu_tile(x, xo, xi, 32);\nout.update().gpu_tile(x, xo, xi, 32);\n",
                    kind));
  };
  ExecuteOptions options = on_gpu("STAND_IN_CLOCK=900");
  options.timing = {.most_repeats = 0};
  options.check_seconds = 0.1;
  const Execution checked = run(long_sum("param n: i32"), options);
  EXPECT_THAT(checked.checked, testing::StartsWith("at a small size (n = "));
  EXPECT_TRUE(checked.result.kernels.at(1).time.has_value());

  const Execution unchecked = run(long_sum("const n"), options);
  EXPECT_THAT(unchecked.notes, Contains(HasSubstr("no time is shown")));
  EXPECT_FALSE(unchecked.result.kernels.at(1).time.has_value());
}

TEST_F(Times, OfAWrongResultAreNotShown) {
  const Trace racy = pipeline(
      "input in: f32[66];\noutput out[64];\nf(x) = in(x) * 2;\nout(x) = f(x) + f(x + 2);\n"
      "out.gpu_tile(x, xo, xi, 32);\nf.compute_at(out, xo).gpu_threads(x);\n",
      {.skip = {"insert-barriers"}});
  const RunResult result = run(racy, on_gpu("STAND_IN_CLOCK=900")).result;
  EXPECT_THAT(result.findings.at(0).message, HasSubstr("the GPU's result is wrong: out["));
  EXPECT_FALSE(result.kernels.at(0).time.has_value());
  for (const RunEvent& event : result.events) EXPECT_FALSE(event.time.has_value());
}

TEST_F(Times, StandUnderCeilingsThatWereMeasured) {
  const Trace trace =
      pipeline("input in: f32[4096];\noutput out[4096];\nout(x) = in(x) * 3 + 1;\nout.gpu_tile(x, xo, xi, 256);\n");
  const Execution execution = run(trace, on_gpu("STAND_IN_CLOCK=254"));
  const Profile profile = profile_run(trace, complete_inputs(trace.result().program), execution, {});
  EXPECT_NEAR(profile.ceilings->gigabytes_per_second, 1, 0.01);
  EXPECT_NEAR(profile.ceilings->gigaflops, 10, 0.1);
  const KernelProfile& kernel = profile.kernels.at(0);
  EXPECT_NEAR(*kernel.gigabytes_per_second(), 2 * 4096 * 4 / 256e3, 1e-4);
  EXPECT_NEAR(*kernel.gigaflops(), 2 * 4096 / 256e3, 1e-4);
  EXPECT_NEAR(*profile.share_of_roof(kernel), 0.128, 0.002);
  EXPECT_EQ(profile.resources_from, "the driver");
}

TEST_F(Times, ComeWithNcusCountsWhereItIsInstalled) {
  const Trace trace = pipeline("output out[64];\nout(x) = x;\nout.gpu_tile(x, xo, xi, 32);\n");
  const Execution measured = under_ncu(trace, R"sh(while [ "${1##*/}" != stepwell-run ]; do shift; done
"$@" || exit
cat <<'END'
==PROF== Disconnected from process 1
"ID","Kernel Name","Block Size","Metric Name","Metric Unit","Metric Value"
"0","out_kernel","(32, 1, 1)","l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum","","1,200"
"0","out_kernel","(32, 1, 1)","l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum","","34"
"0","out_kernel","(32, 1, 1)","l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum","sector","8"
"1","other","(32, 1, 1)","l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum","sector","99"
END
)sh");
  EXPECT_EQ(measured.result.kernels.at(0).measured_conflicts, 1234);
  EXPECT_EQ(measured.result.kernels.at(0).measured_sectors, 8);

  const Execution forbidden = under_ncu(trace, "echo '==ERROR== ERR_NVGPUCTRPERM'; exit 1");
  EXPECT_THAT(forbidden.notes, Contains("ncu gave no counters: ==ERROR== ERR_NVGPUCTRPERM"));
  EXPECT_THAT(forbidden.result.findings, IsEmpty());
}

TEST(Noise, IsADifferenceWithinTheSpreadsOrTwoPercent) {
  const auto timing = [](double median, double spread) { return Timing{.median_us = median, .spread_us = spread}; };
  EXPECT_EQ(judge_change(timing(100, 0), timing(101.9, 0)), "noise");
  EXPECT_EQ(judge_change(timing(100, 0), timing(103, 0)), "1.03× slower");
  EXPECT_EQ(judge_change(timing(100, 12), timing(90, 9)), "noise");
  EXPECT_EQ(judge_change(timing(100, 12), timing(80, 9)), "1.25× faster");
  const Timing some = Timing::of({5, 1, 2, 4, 300}).value();
  EXPECT_EQ(some.median_us, 4);
  EXPECT_EQ(some.spread_us, 3);
}

}  // namespace
}  // namespace stepwell::test
