#include "app/kit/kit.h"
#include "core/codegen/ptx.h"
#include "core/device/process.h"
#include "core/device/toolkit.h"
#include "passes/compile.h"
#include "tests/gpu/device_programs.h"
#include "tests/gpu/every_operation.h"
#include "tests/gpu/fixtures.h"

namespace stepwell::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// Expects ptxas to take the PTX for `gpu` without a warning, and returns what it says of the kernels' resources.
std::string assemble(const std::string& ptx, const Architecture& gpu) {
  const TemporaryFolder folder;
  write_file(folder.path() + "/k.ptx", ptx);
  const ChildOutcome outcome =
      run_program({find_toolkit().ptxas, "--warning-as-error", "-v", "-arch", std::string(gpu.name),
                   folder.path() + "/k.ptx", "-o", folder.path() + "/k.cubin"},
                  {}, [](size_t) {});
  EXPECT_EQ(outcome.ending(), "exited with status 0") << gpu.name << ": " << outcome.errors;
  return outcome.errors;
}

std::string assemble(const Program& program, const Architecture& gpu = default_architecture(),
                     const CodeOptions& options = {}) {
  return assemble(generate_kernel_code(program, gpu, options).ptx.text, gpu);
}

TEST(Ptxas, AcceptsEachArchitecture) {
  const Trace maths =
      trace_of(kernel_program("let x = in[thread.x]\nout[thread.x] = pow(exp(x), log(x)) + sin(x)*cos(x) + tanh(x)"));
  const std::string oldest = generate_kernel_code(maths.result().program, architectures().front()).ptx.text;
  for (const Architecture& gpu : architectures()) {
    assemble(trace_of(two_stages).result().program, gpu);
    assemble(trace_of(reverse_through_shared(15000)).result().program, gpu);
    assemble(maths.result().program, gpu);
    // As the driver does with the kit's bundles.
    assemble(oldest, gpu);
  }
}

TEST(Ptxas, AcceptsEveryOperationOnTheOldestAndTheNewest) {
  for (const Type type : types::all) {
    assemble(EveryOperation(type).as_kernel(), architectures().front());
    assemble(EveryOperation(type.with_lanes(2)).as_kernel(), architectures().back());
  }
}

TEST(Ptxas, AcceptsVectorsAtomicsShufflesAndThePool) {
  for (const auto& [name, text] : device_programs()) {
    SCOPED_TRACE(name);
    assemble(trace_of(text).result().program, architectures().front());
    assemble(trace_of(text).result().program, architectures().back());
  }
}

TEST(Ptxas, AcceptsTheSamplesAndTestProgramsWithoutSpills) {
  const std::vector<KitProgram> programs = kit_programs(STEPWELL_SOURCE_DIR);
  ASSERT_FALSE(programs.empty());
  for (size_t i = 0; i < programs.size(); ++i) {
    SCOPED_TRACE(programs[i].name);
    const std::string report =
        assemble(programs[i].trace.result().program, architectures()[i % architectures().size()]);
    EXPECT_THAT(report, HasSubstr(" 0 bytes spill stores"));
  }
}

TEST(Ptxas, KeepsTheSgemmSampleInRegistersWithWideLoadsAndFmas) {
  const SourceFile source = SourceFile::from_text("sgemm.pipe", read_file(STEPWELL_SOURCE_DIR "/samples/sgemm.pipe"));
  for (const char* name : {"sm_75", "sm_90"}) {
    const Architecture& gpu = find_architecture(name);
    const Trace trace =
        compile(source, {.values = {{"rows", "4096"}, {"cols", "4096"}, {"depth", "4096"}}, .architecture = &gpu});
    const std::string ptx = generate_kernel_code(trace.result().program, gpu).ptx.text;
    for (const char* instruction : {"ld.global.nc.v4.b32", "ld.shared.v4.b32", "st.global.v4.b32", "fma.rn.f32"}) {
      EXPECT_THAT(ptx, HasSubstr(instruction));
    }
    EXPECT_THAT(ptx, Not(ContainsRegex("\\.local|(ld\\.shared|global|global\\.nc)\\.b32|(mul|add)(\\.rn)?\\.f32")));
    EXPECT_THAT(assemble(ptx, gpu), HasSubstr(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"));
  }
}

TEST(Ptxas, AcceptsAnyNameOfAKernelOrAFile) {
  Program program =
      trace_of(kernel_program("shared s: f32[1]\ns[0] = in[0]\nbarrier shared\nout[0] = sin(s[0])")).result().program;
  const Kernel model = program.kernels[0];
  for (const char* name :
       {"in", "sin", "main", "r.x", "r_x", "__nv_sinf", "llvm.trap", "_", "größe", "k_kernel_param_0"}) {
    program.kernels.push_back(model);
    program.kernels.back().name = name;
  }
  assemble(program, default_architecture(), {.source_path = "my \"größe\"\\\n.pipe"});
}

TEST(Libdevice, IsInlinedAndNothingElseOfItIsKept) {
  const KernelCode code =
      generate_kernel_code(trace_of(kernel_program("out[0] = exp(in[0])")).result().program, default_architecture());
  EXPECT_TRUE(code.uses_libdevice);
  EXPECT_THAT(code.ptx.text, HasSubstr("ex2.approx"));
  EXPECT_THAT(code.ptx.text, Not(HasSubstr(".func")));
}

}  // namespace
}  // namespace stepwell::test
