// What can go wrong on the way to a GPU, and on it. ../runner_test.cpp has the faults that need no driver.

#include <thread>

#include "core/support/files.h"
#include "tests/gpu/device_programs.h"
#include "tests/gpu/toolkit/stand_in_fixture.h"

namespace stepwell::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Faults : public StandIn {
 protected:
  /// No fault may spoil the next run.
  void TearDown() override { expect_right(two_stages); }
};

TEST_F(Faults, SaysWhenThePoolDoesNotFit) {
  const Diagnostic error = failure(ErrorKind::Budget, with_twin(pooled()), "STAND_IN_MEMORY=10000");
  EXPECT_THAT(error.message, HasSubstr("kernel k's pool, of 768 bytes for each of 24 blocks: out of memory"));
  EXPECT_EQ(error.where.line, 19);
}

TEST_F(Faults, AnIllegalAddressIsAFaultOfItsLaunch) {
  for (const char* body : {"out[thread.x + 64] = 1.0f", "out[thread.x - 1] = 1.0f", "out[0] = in[thread.x + 64]",
                           "shared s: f32[63]\ns[thread.x] = 1.0f\nbarrier shared\nout[thread.x] = s[0]"}) {
    const Diagnostic error = failure(ErrorKind::Fault, with_twin(kernel_program(body)));
    EXPECT_THAT(error.message, HasSubstr("cannot run kernel k: an illegal memory access")) << body;
    EXPECT_THAT(error.help, HasSubstr("--on sim"));
    EXPECT_EQ(error.where.line, 10 + std::ranges::count(std::string_view(body), '\n'));
  }
}

TEST_F(Faults, EachLimitOfTheGpuHasItsMessage) {
  const Trace trace = with_twin(two_stages);
  EXPECT_THAT(failure(ErrorKind::Budget, trace, "STAND_IN_MEMORY=100").message, HasSubstr("cannot allocate 284 bytes"));
  EXPECT_THAT(failure(ErrorKind::Missing, trace, "STAND_IN_GPU=86").help, HasSubstr("--arch sm_86"));
  const Diagnostic old_driver = failure(ErrorKind::Missing, trace, "STAND_IN_PTX=70");
  EXPECT_THAT(old_driver.help, HasSubstr("update the NVIDIA driver"));
  EXPECT_THAT(old_driver.notes, Contains(HasSubstr("Unsupported .version 7.8")));

  const Trace large = with_twin(reverse_through_shared(30000), "sm_80");
  EXPECT_THAT(failure(ErrorKind::Missing, large, "STAND_IN_GPU=86").message,
              HasSubstr("120000 bytes of shared memory"));
  // A sweep takes an error without a place to be the whole device's.
  EXPECT_TRUE(failure(ErrorKind::Missing, large, "STAND_IN_GPU=86").where.known());
  EXPECT_EQ(run_file(large, "STAND_IN_GPU=86", "").status, 5);
  EXPECT_EQ(run_file(large, "STAND_IN_GPU=75", "").status, 5);
}

TEST_F(Faults, AKernelThatHangsEndsAtTheBudget) {
  const Trace trace = with_twin(endless_kernel());
  // As behind ssh, the runner is not the process that is killed, and must notice by itself.
  const std::string ended = twins.path() + "/ended";
  ExecuteOptions options = on_gpu(fmt::format(R"(sh -c '("$@"; touch "$0"); true' '{}')", ended));
  options.run.budget.seconds = 1;
  EXPECT_THAT(diagnostic_of(ErrorKind::Budget, [&] { run(trace, options); }).message, HasSubstr("time budget"));
  EXPECT_EQ(run_file(trace, "", "--seconds 0.3").status, 4);
  for (int tries = 0; tries < 600 && real_path(ended).empty(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_NE(real_path(ended), "");
}

TEST_F(Faults, NoFailedCallGoesUnnoticed) {
  const Trace trace = with_twin(reverse_through_shared(12300));
  int call = 1;
  for (;; ++call) {
    const ChildOutcome outcome = run_file(trace, fmt::format("STAND_IN_FAIL={}", call), "--repeats 1");
    const bool failed_a_call = outcome.errors.find("failing as planned") != std::string::npos;
    ASSERT_EQ(outcome.status, failed_a_call ? 3 : 0) << "call " << call << ": " << outcome.output;
    if (!failed_a_call) break;
    EXPECT_THAT(outcome.output, HasSubstr("cannot "));
  }
  EXPECT_GT(call, 50);
}

TEST_F(Faults, NoFailedCallGoesUnnoticedWhileTiming) {
  const Trace trace = with_twin(kernel_program("out[thread.x] = in[thread.x]\nout[thread.x] = out[thread.x]*2.0f"));
  for (const bool flushes : {false, true}) {
    for (int call = 1;; ++call) {
      const std::string said = twins.path() + "/said";
      ExecuteOptions options =
          on_gpu(fmt::format(R"(STAND_IN_CLOCK=90 STAND_IN_FAIL={} sh -c '"$@" 2> "$0"' '{}')", call, said));
      options.timing = {.most_repeats = 1, .flushes_l2 = flushes, .measures_ceilings = !flushes};
      const std::string reply =
          run_program(
              {"/bin/sh", "-c", options.launcher + R"( "$0" --serve)", runner_path()},
              encode_request({make_bundle(trace, complete_inputs(trace.result().program)), {}, 0, options.timing}),
              [](size_t) {})
              .output;
      const bool failed_a_call = !read_file(said).empty();
      ASSERT_EQ(find_reply(reply)->failure.has_value(), failed_a_call) << "call " << call;
      if (!failed_a_call) break;
    }
  }
}

TEST_F(Faults, ARunnerThatIsKilledDuringAKernelIsReported) {
  const Diagnostic error = failure(ErrorKind::Fault, with_twin(endless_kernel()),
                                   R"(sh -c '(sleep 0.5; kill -9 $$) >/dev/null 2>&1 & exec "$@"' sh)");
  EXPECT_THAT(error.message, HasSubstr("signal 9"));
  EXPECT_THAT(error.help, HasSubstr("run it again"));
}

TEST_F(Faults, ABundleThatIsCutOnItsWayIsRefused) {
  const Trace trace = with_twin(two_stages);
  const Diagnostic error = failure(ErrorKind::Missing, trace, R"(sh -c 'head -c 900 | "$@"' sh)");
  EXPECT_THAT(error.message, HasSubstr("cut short"));
}

}  // namespace
}  // namespace stepwell::test
