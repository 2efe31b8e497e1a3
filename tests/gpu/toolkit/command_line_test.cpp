// `stepwell` itself, where the stand-in driver gives it a GPU.

#include "core/device/process.h"
#include "core/exec/npy.h"
#include "core/support/files.h"
#include "passes/compile.h"
#include "tests/gpu/fixtures.h"
#include "tests/gpu/stand_in/twin.h"

namespace stepwell::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class CommandLine : public testing::Test {
 protected:
  [[nodiscard]] std::string output_of(std::vector<std::string> words, int status = 0) const {
    words.insert(words.begin(), STEPWELL_BINARY_DIR "/bin/stepwell");
    words.insert(words.end(), {"--launcher", launcher});
    const ChildOutcome outcome = run_program(words, {}, [](size_t) {});
    EXPECT_EQ(outcome.signal, 0);
    EXPECT_EQ(outcome.status, status) << outcome.errors;
    return outcome.output;
  }

  /// 256 results, in blocks of `side` threads.
  [[nodiscard]] std::string write_tunable() const {
    std::string source = folder.path() + "/tunable.pipe";
    write_file(source,
               "const side = 64 in {64, 256, 2048};\noutput out[256];\nout(x) = x * x;\n"
               "out.gpu_tile(x, xo, xi, side, TailStrategy::GuardWithIf);\n");
    for (const char* side : {"64", "256"}) {
      const CompileOptions options{.values = {{"side", side}}, .architecture = &find_architecture("sm_86")};
      stand_in::build_twin(compile(SourceFile::read(source), options), folder.path());
    }
    return source;
  }

  const TemporaryFolder folder;

  std::string launcher = stand_in::launcher(folder.path()) + " STAND_IN_GPU=86";
};

TEST_F(CommandLine, ListsTheGpuAndTakesItsArchitecture) {
  EXPECT_THAT(output_of({"devices"}), HasSubstr("compute capability 8.6"));
  EXPECT_THAT(output_of({"devices", "--json"}), HasSubstr(R"("default_arch":"sm_86")"));
  EXPECT_THAT(output_of({"report", STEPWELL_SOURCE_DIR "/samples/blur.pipe"}), HasSubstr("for sm_86"));
}

TEST_F(CommandLine, RunsOnTheGpuByDefault) {
  const std::string source = folder.path() + "/squares.pipe";
  const std::string saved = folder.path() + "/out.npy";
  write_file(source, "output out[40];\nout(x) = x * x;\nout.gpu_tile(x, xo, xi, 32);\n");
  stand_in::build_twin(compile(SourceFile::read(source), {.architecture = &find_architecture("sm_86")}), folder.path());

  const std::string json = output_of({"run", source, "--output", "out=" + saved, "--json"});
  EXPECT_THAT(json, HasSubstr(R"("ran_on":"cuda")"));
  EXPECT_THAT(json, HasSubstr(R"("global_sectors":null,"time_us":null)"));
  EXPECT_EQ(decode_npy(read_file(saved), saved).at(39).integer(), 39 * 39);
  EXPECT_THAT(json, HasSubstr("not timed"));

  launcher += " STAND_IN_CLOCK=498";
  const std::string timed = output_of({"run", source});
  EXPECT_THAT(timed, ContainsRegex("time in kernels +500.0 µs ± 0"));
  EXPECT_THAT(timed, HasSubstr("all 40 values match the reference"));
  EXPECT_THAT(output_of({"run", source, "--json"}), ContainsRegex(R"("time_us":(500|499\.9))"));
}

TEST_F(CommandLine, ComparesTimesAndCallsASmallDifferenceNoise) {
  const std::string source = write_tunable();
  launcher += " STAND_IN_CLOCK=198";
  EXPECT_THAT(output_of({"compare", source, "--set-b", "side=256"}), HasSubstr("noise"));
  launcher += " STAND_IN_BLOCK_US=100";
  EXPECT_THAT(output_of({"compare", source, "--set-b", "side=256"}), HasSubstr("2.00× faster"));
  EXPECT_THAT(output_of({"compare", source, "--set-b", "side=256", "--json"}), HasSubstr(R"("faster":"b")"));
}

TEST_F(CommandLine, TunesByTimeAndWritesTheWinnerBack) {
  const std::string source = write_tunable();
  const std::string table = folder.path() + "/sweep.csv";
  launcher += " STAND_IN_CLOCK=198 STAND_IN_BLOCK_US=100";
  const std::string text = output_of({"tune", source, "--csv", table, "--apply"});
  EXPECT_THAT(text, testing::Not(HasSubstr("stimate")));
  EXPECT_THAT(text, HasSubstr("2.00× slower"));
  EXPECT_THAT(text, HasSubstr("side = 2048: this kernel needs 2048 threads"));
  EXPECT_THAT(read_file(table), ContainsRegex("^side,median_us,spread_us,[a-z_,]*\n256,300.0"));
  EXPECT_THAT(read_file(source), HasSubstr("const side = 256 in {64, 256, 2048};"));
}

TEST_F(CommandLine, NoFileNameReachesAShell) {
  const std::string name = "/a b;touch injected;$(touch injected)`touch injected`'\".pipe";
  write_file(folder.path() + name, "output out[40];\nout(x) = x;\nout.gpu_tile(x, xo, xi, 32);\n");
  stand_in::build_twin(compile(SourceFile::read(folder.path() + name), {.architecture = &find_architecture("sm_86")}),
                       folder.path());
  EXPECT_THAT(output_of({"run", folder.path() + name}), HasSubstr("Ran on Stand-in"));
  EXPECT_EQ(real_path("injected"), "");
}

TEST_F(CommandLine, PtxThatTheDriverRejectsIsStepwellsBug) {
  // The stand-in rejects PTX that has no twin.
  EXPECT_THAT(output_of({"run", STEPWELL_SOURCE_DIR "/samples/blur.pipe", "--json"}, 70),
              HasSubstr(R"("kind":"internal")"));
}

}  // namespace
}  // namespace stepwell::test
