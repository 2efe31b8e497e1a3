#include "core/codegen/ptx.h"

#include <algorithm>
#include <future>
#include <sstream>

#include "passes/compile.h"
#include "tests/gpu/device_programs.h"
#include "tests/gpu/fixtures.h"

namespace stepwell::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

KernelCode code_of(const std::string& text, const CodeOptions& options = {}) {
  return generate_kernel_code(trace_of(text).result().program, default_architecture(), options);
}

std::string ptx_of(const std::string& text) {
  return code_of(text).ptx.text;
}

/// The source line of the first line of generated text that holds `needle`.
int source_line_of(const GeneratedText& generated, const std::string& needle) {
  EXPECT_EQ(generated.sources.size(), std::ranges::count(generated.text, '\n'));
  std::istringstream lines(generated.text);
  std::string line;
  for (size_t number = 0; std::getline(lines, line); ++number) {
    if (line.find(needle) != std::string::npos) return generated.sources.at(number).line;
  }
  return -1;
}

TEST(Ptx, HasFmaReadOnlyLoadsLaunchBoundsAndLines) {
  const std::string ptx = ptx_of(two_stages);
  EXPECT_THAT(ptx, HasSubstr("fma.rn.f32"));
  EXPECT_THAT(ptx, HasSubstr("ld.global.nc"));
  EXPECT_THAT(ptx, HasSubstr(".reqntid 33, 1, 1"));
  EXPECT_THAT(ptx, HasSubstr(".loc\t1 9 5"));
  EXPECT_THAT(ptx, HasSubstr("bar.sync"));
  EXPECT_THAT(ptx, Not(ContainsRegex("\\.target[^\n]*debug")));
}

TEST(Ptx, NamesEachArchitectureAtItsLowestVersion) {
  const Trace trace = trace_of(two_stages);
  for (const Architecture& architecture : architectures()) {
    EXPECT_THAT(generate_kernel_code(trace.result().program, architecture).ptx.text,
                HasSubstr(fmt::format(".version {}.{}\n.target {}\n", architecture.lowest_ptx / 10,
                                      architecture.lowest_ptx % 10, architecture.name)));
  }
}

TEST(Ptx, MapsLinesToTheirStatements) {
  const KernelCode code = code_of(two_stages, {.with_llvm_ir = true});
  EXPECT_EQ(source_line_of(code.ptx, "fma.rn"), 9);
  EXPECT_EQ(source_line_of(code.ptx, "bar.sync"), 11);
  EXPECT_EQ(source_line_of(code.ptx, "st.global"), 12);
  EXPECT_EQ(source_line_of(code.ptx, ".version"), 0);
  EXPECT_EQ(source_line_of(code.llvm_ir, "fmul"), 9);
  EXPECT_EQ(source_line_of(code.llvm_ir, "call void @llvm.nvvm.barrier"), 11);
  EXPECT_EQ(source_line_of(code.llvm_ir, "fsub"), 12);
  EXPECT_EQ(code.ptx.text, ptx_of(two_stages));
  EXPECT_EQ(code_of(two_stages).llvm_ir.text, "");
}

TEST(Ptx, DividesAndTakesRootsExactly) {
  const std::string ptx = ptx_of(kernel_program("out[thread.x] = in[0]/sqrt(in[thread.x])"));
  EXPECT_THAT(ptx, HasSubstr("div.rn.f32"));
  EXPECT_THAT(ptx, HasSubstr("sqrt.rn.f32"));
}

TEST(Ptx, SaturatesToThirtyTwoBitsInOneInstruction) {
  const std::string ptx =
      ptx_of(kernel_program("out[ramp(0, 1, 2)] = i32(in[ramp(0, 1, 2)]) + i32(u32(in[ramp(2, 1, 2)]))", "f32", "i32"));
  EXPECT_THAT(ptx, HasSubstr("cvt.rzi.s32.f32"));
  EXPECT_THAT(ptx, HasSubstr("cvt.rzi.u32.f32"));
  EXPECT_THAT(ptx, Not(HasSubstr("setp")));
}

TEST(Ptx, DoesNotContractWhatDecidesAnInteger) {
  for (const char* body : {
           "out[thread.x] = f32(i32(in[thread.x]*3.1f + 0.5f))",
           "out[thread.x] = select(in[thread.x]*3.1f + 0.5f < 2.0f, 1.0f, 7.0f)",
           "out[thread.x] = f32(f16(in[thread.x]*3.1f + 0.5f))",
           "let t = in[thread.x]*3.1f\nlet u = f64(t + 0.5f)\nout[thread.x] = in[i32(u)]",
           "let t = in[thread.x]*3.1f + 0.5f\nif t > 1.0f { out[thread.x] = t }",
           "shared s: f32[64]\ns[thread.x] = in[thread.x]*3.1f + 0.5f\nbarrier shared\nout[thread.x] = f32(u8(s[0]))",
       }) {
    const std::string ptx = ptx_of(kernel_program(body));
    EXPECT_THAT(ptx, Not(HasSubstr("fma"))) << body;
    // Without `.rn`, ptxas would contract them.
    EXPECT_THAT(ptx, HasSubstr("mul.rn.f32")) << body;
    EXPECT_THAT(ptx, HasSubstr("add.rn.f32")) << body;
  }
}

TEST(Ptx, FollowsADecisionBackThroughCopiesAndLaunches) {
  const std::string program = kernel_program("out[thread.x] = in[thread.x]*3.1f + 0.5f");
  EXPECT_THAT(ptx_of(program + "out[0] = out[1]"), HasSubstr("fma"));
  EXPECT_THAT(ptx_of(program + "out[0] = out[i32(out[1])]"), Not(HasSubstr("fma")));
}

TEST(Ptx, ContractsTheRestOfAKernelThatDecides) {
  EXPECT_THAT(ptx_of(kernel_program("let t = in[1]*3.1f\nout[thread.x] = in[i32(in[0]*2.5f + 1.0f)] + t")),
              HasSubstr("fma"));
}

TEST(Ptx, KeepsSmallArraysInRegisters) {
  const std::string ptx = ptx_of(kernel_program(R"(
    register sums: f32[12, 12]
    for y in 0..12 { for x in 0..12 { sums[x, y] = 0.0f } }
    for k in 0..i32(in[0]) {
      for y in 0..12 {
        for x in 0..12 {
          let column = x
          sums[column, y] = sums[column, y] + in[k + x]*in[k + y + thread.x]
        }
      }
    }
    for y in 0..12 { for x in 0..12 { out[thread.x] = out[thread.x]*sums[x, y] } })"));
  EXPECT_THAT(ptx, Not(HasSubstr(".local")));
}

TEST(Ptx, ReadsALongChainOfRowsThroughTheReadOnlyCache) {
  const Trace trace = compile(SourceFile::read(STEPWELL_SOURCE_DIR "/samples/fast_blur.pipe"));
  const std::string ptx = generate_kernel_code(trace.result().program, default_architecture()).ptx.text;
  EXPECT_THAT(ptx, HasSubstr("ld.global.nc.v4"));
  EXPECT_THAT(ptx, Not(ContainsRegex("ld\\.global\\.[^n]")));
}

TEST(Ptx, MakesFourCopiesOfATinyLoopAndOneForTheRest) {
  const std::string ptx = ptx_of(kernel_program(R"(
    register sum: f32[1]
    sum[0] = 0.0f
    for k in 0..thread.x + block.x { sum[0] = sum[0] + in[k*256] }
    out[thread.x] = sum[0])"));
  int loads = 0;
  for (size_t at = 0; (at = ptx.find("ld.global", at + 1)) != std::string::npos;) ++loads;
  EXPECT_EQ(loads, 5);
}

TEST(Ptx, MovesAlignedVectorsWholeAndOthersByElement) {
  const std::string aligned = ptx_of(kernel_program(R"(
    shared s: f32[512] at 0
    s[aligned_ramp(thread.x*8, 8)] = in[aligned_ramp(thread.x*8, 8)]*broadcast(3.0f, 8) + broadcast(1.0f, 8)
    barrier shared
    out[aligned_ramp(thread.x*2, 2)] = s[aligned_ramp(i32(in[0]), 2)]*broadcast(in[1], 2))"));
  for (const char* instruction :
       {"ld.global.nc.v4.b32", "st.shared.v4.b32", "ld.shared.v2.b32", "st.global.v2.b32", "fma.rn.f32"}) {
    EXPECT_THAT(aligned, HasSubstr(instruction));
  }
  EXPECT_THAT(ptx_of(kernel_program("out[ramp(thread.x*5, 1, 4)] = in[ramp(thread.x, 1, 4)]")),
              Not(ContainsRegex("\\.v[24]|global[.nc]*\\.b64")));
}

TEST(Ptx, KeepsArraysOfVectorsInRegisters) {
  const std::string ptx = ptx_of(kernel_program(R"(
    register t: f32[24]
    for i in 0..6 { t[aligned_ramp(i*4, 4)] = in[aligned_ramp(i*4, 4)] }
    for k in 0..i32(in[0]) {
      for i in 0..7 { t[ramp(i*3, 1, 4)] = t[ramp(i, 2, 4)]*t[ramp(i + 1, 1, 4)] }
    }
    out[aligned_ramp(thread.x*16, 16)] = t[ramp(5, 1, 16)])"));
  EXPECT_THAT(ptx, Not(HasSubstr(".local")));
}

TEST(Ptx, UsesAnAtomicInstructionWhereThereIsOneAndNeverFences) {
  const std::string integers = ptx_of(atomics_of(types::i32));
  for (const char* instruction : {"atom.global.add", "atom.shared.add", "atom.shared.min.s32", "atom.global.xor"}) {
    EXPECT_THAT(integers, HasSubstr(instruction));
  }
  const std::string floats = ptx_of(atomics_of(types::f32));
  for (const char* instruction : {"atom.global.add.f32", "atom.relaxed.cta.shared.cas", "atom.relaxed.gpu.global.cas",
                                  "atom.relaxed.cta.global.cas"}) {
    EXPECT_THAT(floats, HasSubstr(instruction));
  }
  EXPECT_THAT(integers + floats, Not(ContainsRegex("membar|fence|\\.sys|atom[^\n]*local")));
}

TEST(Ptx, PrefetchesOnlyGlobalMemory) {
  EXPECT_THAT(ptx_of(kernel_program("prefetch in[thread.x]")), HasSubstr("prefetch.global.L2"));
  EXPECT_THAT(ptx_of(kernel_program("pool p: f32[64] at 0\nprefetch p[thread.x]")), HasSubstr("prefetch.global.L2"));
  EXPECT_THAT(ptx_of(kernel_program(idle_prefetches)), Not(HasSubstr("prefetch")));
}

TEST(Ptx, FindsABlocksPartOfThePoolIn64Bits) {
  const std::string ptx = ptx_of(pooled());
  EXPECT_THAT(ptx, HasSubstr(".param .u64 k_kernel_param_4"));
  EXPECT_THAT(ptx, HasSubstr("%nctaid.y"));
  EXPECT_THAT(ptx, ContainsRegex("(mul|mad)\\.lo\\.s64"));
}

TEST(Ptx, UnrollsForRegistersOnlyWhileTheCodeStaysSmall) {
  const auto summing = [](const std::string& range) {
    return ptx_of(kernel_program("register t: f32[4]\nfor i in 0..4 { t[i] = 0.0f }\nfor k in " + range +
                                 " { t[k%4] = t[k%4] + in[k] }\nout[thread.x] = t[0]*t[1]*t[2]*t[3]"));
  };
  EXPECT_THAT(summing("0..200"), Not(HasSubstr(".local")));
  EXPECT_LT(summing("0..900000").size(), 20'000);
}

TEST(Ptx, RefusesMoreParametersThanALaunchCanPass) {
  Program program = trace_of(two_stages).result().program;
  program.kernels.push_back({.name = "wide", .scalars = std::vector<Var>(513, Var("s")), .origin = source_origin({})});
  const Diagnostic error =
      diagnostic_of(ErrorKind::Refused, [&] { generate_kernel_code(program, default_architecture()); });
  EXPECT_THAT(error.message, HasSubstr("513 scalars and buffers"));
}

TEST(Ptx, RefusesPrivateArraysThatAThreadCannotHold) {
  const auto refusal_of = [](const std::string& size) {
    return diagnostic_of(ErrorKind::Refused, [&] { ptx_of(kernel_program("alloc t: f32[" + size + "]")); });
  };
  EXPECT_THAT(refusal_of("thread.x + 1").message, HasSubstr("must be a constant"));
  EXPECT_THAT(refusal_of("200000").message, HasSubstr("800000 bytes"));
  EXPECT_EQ(refusal_of("200000").where.line, 5);
}

TEST(Ptx, KeepsGlobalAccessesOnTheirSideOfABarrier) {
  // Were `out` noalias, LLVM would drop the first store, and forward it to the load.
  const std::string ptx = ptx_of(kernel_program(R"(
    out[thread.x] = 1.0f
    barrier global
    out[thread.x] = out[thread.x] + 1.0f)"));
  EXPECT_THAT(ptx, ContainsRegex("st\\.global.*bar\\.sync.*ld\\.global\\.b32.*st\\.global"));
}

TEST(Ptx, TellsSharedBuffersApartUnlessTheyOverlap) {
  const auto stores_with_terms_at = [](int offset) {
    const std::string ptx = ptx_of(kernel_program(fmt::format(R"(
      shared sums: f32[64] at 0
      shared terms: f32[64] at {}
      let t = i32(in[0])
      for k in 0..8 {{ sums[thread.x] = sums[thread.x] + terms[t + k] }}
      barrier shared
      out[thread.x] = sums[0])",
                                                              offset)));
    int stores = 0;
    for (size_t at = 0; (at = ptx.find("st.shared", at)) != std::string::npos; ++at) ++stores;
    return stores;
  };
  EXPECT_EQ(stores_with_terms_at(256), 1);
  EXPECT_EQ(stores_with_terms_at(252), 8);
}

TEST(Ptx, DeclaresASmallConstantArenaAndAsksForAnyOther) {
  const KernelCode fixed = code_of(reverse_through_shared(12200));
  EXPECT_FALSE(fixed.entries.at(0).dynamic_shared);
  EXPECT_THAT(fixed.ptx.text, HasSubstr(".shared .align 16 .b8 reverse_kernel_shared[48800]"));
  for (const std::string& text : {reverse_through_shared(12300), reverse_through_shared(100, true)}) {
    const KernelCode code = code_of(text);
    EXPECT_TRUE(code.entries.at(0).dynamic_shared);
    EXPECT_THAT(code.ptx.text, HasSubstr(".extern .shared .align 16 .b8 reverse_kernel_shared[]"));
  }
}

TEST(Ptx, SaysWhereLibdeviceIsNeededAndHowToGetIt) {
  const TemporaryFolder empty;
  const Setting home("CUDA_HOME", empty.path());
  EXPECT_FALSE(code_of(two_stages).uses_libdevice);
  const Diagnostic error = diagnostic_of(ErrorKind::Missing, [] { ptx_of(kernel_program("out[0] = exp(in[0])")); });
  EXPECT_THAT(error.message, HasSubstr("exp on a GPU needs libdevice.10.bc"));
  EXPECT_THAT(error.help, HasSubstr(empty.path()));
  EXPECT_EQ(error.where.line, 5);
  const std::string in_f64 = kernel_program("out[0] = erf(in[0])", "f64", "f64");
  EXPECT_THAT(diagnostic_of(ErrorKind::Missing, [&] { ptx_of(in_f64); }).message, HasSubstr("erf on a GPU"));
}

TEST(Ptx, StopsWhenCancelled) {
  const CodeOptions options;
  options.cancellation.request();
  diagnostic_of(ErrorKind::Cancelled, [&] { code_of(two_stages, options); });
}

TEST(Ptx, IsTheSameOnSeveralThreadsAtOnce) {
  std::vector<std::future<std::string>> results(8);
  for (auto& result : results) result = std::async(std::launch::async, ptx_of, two_stages);
  const std::string alone = ptx_of(two_stages);
  for (auto& result : results) EXPECT_EQ(result.get(), alone);
}

}  // namespace
}  // namespace stepwell::test
