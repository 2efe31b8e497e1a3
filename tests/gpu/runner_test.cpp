// Starting stepwell-run and talking to it, as far as that needs no driver.

#include "core/device/runner.h"

#include "tests/gpu/fixtures.h"

namespace stepwell::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// An empty libcuda.so.1 hides the machine's own.
class WithoutDriver : public testing::Test {
 protected:
  WithoutDriver() { write_file(folder.path() + "/libcuda.so.1", ""); }

  Diagnostic failure_behind(ErrorKind kind, const std::string& launcher, const Budget& budget = {}) const {
    return diagnostic_of(kind, [&] { run(trace, {.launcher = launcher, .run = {.budget = budget}}); });
  }

  const TemporaryFolder folder;
  const Setting libraries{"LD_LIBRARY_PATH", folder.path()};
  const Trace trace = trace_of(two_stages);
};

TEST_F(WithoutDriver, TheSurveySaysWhy) {
  const GpuSurvey survey = survey_gpus();
  EXPECT_TRUE(survey.gpus.empty());
  EXPECT_THAT(survey.why_not, HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(survey.help, HasSubstr("--on sim"));
  EXPECT_EQ(default_architecture(survey).name, "sm_90");
}

TEST_F(WithoutDriver, AutoSimulatesSaysSoAndGivesNoTimes) {
  const Execution execution = run(trace, {});
  EXPECT_EQ(execution.ran_on, Target::Sim);
  EXPECT_THAT(execution.notes, Contains(HasSubstr("no NVIDIA driver")));
  EXPECT_FALSE(execution.result.kernels.at(0).time.has_value());
}

TEST_F(WithoutDriver, CudaIsMissing) {
  EXPECT_THAT(diagnostic_of(ErrorKind::Missing, [&] { run(trace, {.target = Target::Cuda}); }).message,
              HasSubstr("no NVIDIA driver"));
}

TEST_F(WithoutDriver, TheReplyIsFoundBehindABanner) {
  EXPECT_THAT(failure_behind(ErrorKind::Missing, R"(sh -c 'echo Welcome; "$@"; echo Goodbye' sh)").message,
              HasSubstr("no NVIDIA driver"));
}

TEST_F(WithoutDriver, ALauncherThatFailsIsQuoted) {
  const Diagnostic error = failure_behind(ErrorKind::Missing, "sh -c 'echo no route to host >&2; exit 255'");
  EXPECT_THAT(error.message, HasSubstr("exited with status 255"));
  EXPECT_THAT(error.notes, Contains("it said: no route to host"));
  EXPECT_THAT(survey_gpus("no-such-launcher").why_not, HasSubstr("no-such-launcher"));
}

TEST_F(WithoutDriver, AKilledRunnerAndACutReplyAreReported) {
  EXPECT_THAT(failure_behind(ErrorKind::Fault, "sh -c 'kill -9 $$'").message, HasSubstr("signal 9"));
  EXPECT_THAT(failure_behind(ErrorKind::Missing, R"(sh -c '"$@" | head -c 50' sh)").message, HasSubstr("cut short"));
}

TEST_F(WithoutDriver, ASilentOrEndlessLauncherMeetsTheBudget) {
  EXPECT_THAT(failure_behind(ErrorKind::Budget, "sh -c 'exec sleep 100'", {.seconds = 0.3}).message, HasSubstr("time"));
  EXPECT_THAT(failure_behind(ErrorKind::Budget, "sh -c 'exec yes'", {.memory_bytes = 1 << 20}).message,
              HasSubstr("memory"));
}

TEST(Runner, RefusesBadArguments) {
  const auto outcome_of = [](std::vector<std::string> words, std::string_view input = {}) {
    words.insert(words.begin(), runner_path());
    return run_program(words, input, [](size_t) {});
  };
  EXPECT_THAT(outcome_of({"--help"}).output, HasSubstr("usage"));
  EXPECT_EQ(outcome_of({}).status, 2);
  EXPECT_THAT(outcome_of({"--seconds", "soon", "a"}).errors, HasSubstr("needs a number"));
  EXPECT_THAT(outcome_of({"--fast"}).errors, HasSubstr("unknown option '--fast'"));
  EXPECT_THAT(find_reply(outcome_of({"--serve"}, "hello\n").output)->failure->what(),
              HasSubstr("not a Stepwell request"));

  const ChildOutcome files = outcome_of({STEPWELL_SOURCE_DIR "/CMakeLists.txt", "absent.bundle"});
  EXPECT_EQ(files.status, 2);
  EXPECT_THAT(files.output, HasSubstr("is not a Stepwell bundle"));
  EXPECT_THAT(files.output, HasSubstr("absent.bundle"));
}

TEST(Runner, NeedsOnlyTheCLibrary) {
#if __has_feature(address_sanitizer)
  GTEST_SKIP() << "a sanitized runner is not linked statically";
#endif
  const std::string runner = read_file(runner_path());
  for (const char* library : {"libstdc++.so", "libgcc_s.so", "libLLVM", "libQt", "libfmt", "libpng"}) {
    EXPECT_EQ(runner.find(library), std::string::npos) << library;
  }
  EXPECT_NE(runner.find("libc.so"), std::string::npos);
}

TEST(Architectures, AnUnlistedGpuTakesTheOneBeforeIt) {
  EXPECT_EQ(architecture_of({.capability = 89})->name, "sm_89");
  EXPECT_EQ(architecture_of({.capability = 87})->name, "sm_86");
  EXPECT_EQ(architecture_of({.capability = 121})->name, "sm_120");
  EXPECT_EQ(architecture_of({.capability = 61}), nullptr);
}

}  // namespace
}  // namespace stepwell::test
