#include "core/device/assembler.h"

#include "app/kit/kit.h"
#include "core/codegen/ptx.h"
#include "core/device/cuda/probes.h"
#include "core/device/toolkit.h"
#include "core/run/profile.h"
#include "passes/compile.h"
#include "tests/gpu/fixtures.h"

namespace stepwell::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

TEST(Assembler, ReadsRegistersStackAndSpills) {
  const auto resources = read_resources(R"(ptxas info    : Compiling entry function 'a_kernel' for 'sm_90'
ptxas info    : Function properties for a_kernel
    208 bytes stack frame, 112 bytes spill stores, 120 bytes spill loads
ptxas info    : Used 255 registers, used 1 barriers, 208 bytes cumulative stack size, 1280 bytes smem
)");
  EXPECT_EQ(resources.at("a_kernel"), (KernelResources{255, 208, 112}));
}

TEST(Assembler, FindsTheLocalMemoryOfAnArrayWithUnknownIndices) {
  const std::string text = kernel_program(
      "register p: f32[100]\nfor i in 0..100 { p[i] = in[i%64] }\n"
      "out[thread.x] = p[clamp(i32(in[thread.x]), 0, 99)]");
  const Profile profile = profile_statically(compile(SourceFile::from_text("k.loop", "stepwell-loop 1" + text), {}));
  EXPECT_EQ(profile.resources_from, "ptxas");
  EXPECT_EQ(profile.kernels.at(0).resources->stack_bytes, 400);
}

TEST(Assembler, TiesSassToTheSourcesLines) {
  if (find_toolkit().nvdisasm.empty()) GTEST_SKIP() << "there is no nvdisasm";
  const Trace trace = trace_of(kernel_program("let a = in[thread.x]\nout[thread.x] = a*a + 1.0f"));
  const KernelCode code = generate_kernel_code(trace.result().program, *trace.architecture, {.source_path = "k.loop"});
  const std::vector<SassLine> sass = assemble(code.ptx.text, *trace.architecture, true).sass.at(code.entries[0].symbol);
  const auto is_on = [](const char* instruction, int line) {
    return Contains(AllOf(Field(&SassLine::text, HasSubstr(instruction)), Field(&SassLine::source_line, line)));
  };
  EXPECT_THAT(sass, AllOf(is_on("LDG", 5), is_on("FFMA", 6), is_on("STG", 6)));
}

TEST(Assembler, TakesTheTimingKernelsForEachArchitecture) {
  for (const char* name : {"sm_75", "sm_90"}) {
    const Assembly probes = assemble(cuda::probes_ptx, find_architecture(name), !find_toolkit().nvdisasm.empty());
    EXPECT_EQ(probes.resources.size(), 2);
    if (probes.sass.empty()) continue;
    const auto is_fma = [](const SassLine& line) { return line.text.find("FFMA") != std::string::npos; };
    EXPECT_GE(std::ranges::count_if(probes.sass.at("stepwell_probe_fma"), is_fma), cuda::fmas_in_a_round);
  }
}

TEST(Assembler, FindsNoSpillInAnySample) {
  for (const KitProgram& program : kit_programs(STEPWELL_SOURCE_DIR)) {
    if (!program.name.starts_with("samples-")) continue;
    for (const KernelProfile& kernel : profile_statically(program.trace).kernels)
      EXPECT_EQ(kernel.resources.value().stack_bytes, 0) << program.name << ": " << kernel.name;
  }
}

}  // namespace
}  // namespace stepwell::test
