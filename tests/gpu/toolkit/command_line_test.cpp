// `stepwell` itself, where the stand-in driver gives it a GPU.

#include "core/device/process.h"
#include "core/exec/npy.h"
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
  EXPECT_THAT(output_of({"run", source}), HasSubstr("not timed"));

  launcher += " STAND_IN_CLOCK=1";
  EXPECT_THAT(output_of({"run", source}), ContainsRegex("out +1 +64 +[0-9.]+ +[0-9.]+ to [0-9.]+\n"));
  EXPECT_THAT(output_of({"run", source, "--json"}), ContainsRegex(R"("time_us":[1-9])"));
}

TEST_F(CommandLine, PtxThatTheDriverRejectsIsStepwellsBug) {
  // The stand-in rejects PTX that has no twin.
  EXPECT_THAT(output_of({"run", STEPWELL_SOURCE_DIR "/samples/blur.pipe", "--json"}, 70),
              HasSubstr(R"("kind":"internal")"));
}

}  // namespace
}  // namespace stepwell::test
