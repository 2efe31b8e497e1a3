// The samples and the test programs: through the kit's script on the stand-in driver, and on the CPU.

#include "app/kit/kit.h"

#include <sys/stat.h>

#include "core/device/bundle.h"
#include "core/device/process.h"
#include "core/exec/compare.h"
#include "core/exec/simulator.h"
#include "tests/gpu/fixtures.h"
#include "tests/gpu/stand_in/twin.h"

namespace stepwell::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Kit : public testing::Test {
 protected:
  void write(const std::vector<KitProgram>& programs) const {
    write_kit(programs, {}, STEPWELL_SOURCE_DIR, kit);
    for (const KitProgram& program : programs) stand_in::build_twin(program.trace, folder.path());
  }

  static KitProgram program(const std::string& name, const std::string& text, std::string_view architecture = "sm_75") {
    const Trace trace = trace_of(text, architecture);
    return {name, trace, complete_inputs(trace.result().program)};
  }

  [[nodiscard]] ChildOutcome run_script(const std::string& settings, const std::string& options = "") const {
    const std::string command =
        fmt::format(R"({} {} "$0" --repeats 1 {})", stand_in::launcher(folder.path()), settings, options);
    return run_program({"/bin/sh", "-c", command, kit + "/run.sh"}, {}, [](size_t) {});
  }

  const TemporaryFolder folder;
  const std::string kit = folder.path() + "/kit";
};

TEST_F(Kit, EveryProgramMatchesItsReference) {
  const std::vector<KitProgram> programs = kit_programs(STEPWELL_SOURCE_DIR);
  write(programs);
  const ChildOutcome outcome = run_script("");
  EXPECT_EQ(outcome.status, 0) << outcome.output << outcome.errors;
  EXPECT_THAT(outcome.output, HasSubstr(fmt::format("\n{} right\n", programs.size())));
  EXPECT_THAT(outcome.output, ContainsRegex("samples-blur +ok"));
  EXPECT_THAT(outcome.output, HasSubstr("1 launch, not timed"));
  EXPECT_THAT(outcome.output, Not(HasSubstr("1 run")));
}

TEST_F(Kit, AWrongResultOrADamagedBundleFailsTheScript) {
  write({program("cut", two_stages), program("fine", two_stages), program("wrong", two_stages)});
  const std::string bytes = read_file(kit + "/bundles/fine.bundle");
  write_file(kit + "/bundles/cut.bundle", bytes.substr(0, bytes.size() - 1));
  Bundle wrong = decode_bundle(bytes, "");
  wrong.right_outputs.at(0).values.elements<float>()[69] += 0.01F;
  write_file(kit + "/bundles/wrong.bundle", encode_bundle(wrong));

  const ChildOutcome outcome = run_script("");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, ContainsRegex("wrong +WRONG +out\\[69\\] is"));
  EXPECT_THAT(outcome.output, HasSubstr("1 right\nFAILED: cut wrong\n"));
  EXPECT_EQ(run_script("", "fine").status, 0);
  EXPECT_EQ(run_script("", "absent").status, 2);
}

TEST_F(Kit, SkipsWhatTheGpuCannotHoldAndFailsWithoutOne) {
  write({program("large", reverse_through_shared(30000), "sm_80"), program("small", two_stages)});
  const ChildOutcome outcome = run_script("STAND_IN_GPU=89 STAND_IN_CLOCK=5000");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("1 right\ntoo large for this GPU: large\n"));
  EXPECT_THAT(outcome.output, ContainsRegex("kernel out +5002.0 +5002.0 to 5002.0 +1 launch, 1 run"));
  EXPECT_EQ(run_script("STAND_IN_GPU=61").status, 1);
  EXPECT_EQ(run_script("STAND_IN_GPU=0").status, 3);
}

TEST_F(Kit, RunsUnderTheSanitizerAndHeedsIt) {
  write({program("fine", two_stages)});
  const std::string sanitizer = folder.path() + "/compute-sanitizer";
  write_file(sanitizer, "#!/bin/sh\ntool=$2\nshift 4\n\"$@\" && [ $tool = memcheck ]\n");
  chmod(sanitizer.c_str(), 0755);
  const std::string path = fmt::format(R"(PATH="{}:$PATH")", folder.path());
  EXPECT_EQ(run_script(path, "--sanitize").status, 0);
  EXPECT_EQ(run_script(path, "--sanitize=racecheck").status, 1);
}

TEST(Cpu, RunsEveryProgramFromBeforeItsGpuPasses) {
  for (const auto& [name, trace, inputs] : kit_programs(STEPWELL_SOURCE_DIR)) {
    const Execution execution = execute(trace, trace.result(), inputs, {.target = Target::Cpu});
    const Snapshot& ran = trace.after(execution.snapshot);
    EXPECT_NE(ran.pass->phase, "GPU");
    const RunResult right = simulate(ran.program, inputs, {.architecture = trace.architecture});
    for (const Finding& finding :
         compare_outputs(ran.program, execution.result.outputs, right.outputs, native_tolerance)) {
      ADD_FAILURE() << name << ": " << finding.message;
    }
  }
}

}  // namespace
}  // namespace stepwell::test
