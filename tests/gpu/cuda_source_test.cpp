// `emit --as cuda`: how its text reads, and what it computes when compiled against the shim.

#include <sstream>

#include "app/kit/kit.h"
#include "core/codegen/cuda/source.h"
#include "core/exec/compare.h"
#include "core/exec/simulator.h"
#include "passes/compile.h"
#include "tests/gpu/cuda_shim/host_build.h"
#include "tests/gpu/device_programs.h"
#include "tests/gpu/every_operation.h"

namespace stepwell::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string cuda_of(const std::string& text) {
  return generate_cuda_source(trace_of(text)).text;
}

std::string integer_kernel(const std::string& body) {
  return cuda_of(kernel_program("let t = thread.x\nlet a = in[t]\n" + body, "i32", "i32"));
}

void expect_right(const std::vector<DeviceProgram>& programs,
                  HostBuild::Overflow overflow = HostBuild::Overflow::Crashes) {
  std::vector<Trace> traces;
  traces.reserve(programs.size());
  for (const DeviceProgram& program : programs) traces.push_back(trace_of(program.text));
  const HostBuild build(traces, overflow);
  for (size_t i = 0; i < traces.size(); ++i) {
    SCOPED_TRACE(programs[i].name);
    expect_simulators_outputs(traces[i], {.result = build.run(i, complete_inputs(traces[i].result().program))});
  }
}

TEST(CudaText, ReadsLikeAHandWrittenKernel) {
  const std::string text = cuda_of(two_stages);
  EXPECT_THAT(text, HasSubstr(R"(
static __global__ void __launch_bounds__(33)
out_kernel(int w, const float* __restrict__ in, float* out) {
  __shared__ float twice[33];
  const int x = int(blockIdx.x)*32 + int(threadIdx.x);
  if (x < w + 1) {
    twice[int(threadIdx.x)] = in[x]*2.5f + 1.0f;
  }
  __syncthreads();
)"));
  EXPECT_THAT(text, HasSubstr("void run_test(int w, const float* in, float* out) {"));
  EXPECT_THAT(text, HasSubstr("out_kernel<<<dim3((w + 31)/32), dim3(33)>>>(w, in_dev.data, out_dev.data);"));
  EXPECT_THAT(text, Not(ContainsRegex("div_|template <class Real|cuda_fp16|atomic_update")));
}

TEST(CudaText, CallsAHelperOnlyWhereCppMayDiffer) {
  EXPECT_THAT(integer_kernel("out[t] = t/4 + t%3 + (t >> 2)"), HasSubstr("= t/4 + t % 3 + (t >> 2);"));
  EXPECT_THAT(integer_kernel("if a > 0 { out[t] = t/a }"), HasSubstr("= t/a;"));
  EXPECT_THAT(integer_kernel("out[t] = a/4 + t%a + (t >> a)"),
              HasSubstr("= div_euclid(a, 4) + mod_trunc(t, a) + shift_right(t, a);"));
  EXPECT_THAT(integer_kernel("out[t] = i32(u16(u8(a)) + 9u16) + i32(u8(a) + 9u8)"),
              HasSubstr("= int(uint16_t(uint8_t(a)) + 9) + int(uint8_t(uint8_t(a) + 9));"));
}

TEST(CudaText, KeepsProductsApartFromSumsThatDecideAnInteger) {
  EXPECT_THAT(
      cuda_of(kernel_program("let t = in[0]*3.1f\nout[0] = in[i32(t + 0.5f)]*2.5f")),
      ContainsRegex("t = __fmul_rn\\(in\\[0\\], 3.1f\\);.*in\\[saturating_cast<int>\\(t \\+ 0.5f\\)\\]\\*2.5f;"));
}

TEST(CudaText, UsesCudasOwnVectorsAtomicsAndShuffles) {
  const std::string text = cuda_of(kernel_program(R"(
    shared s: f32[64]
    let v = in[aligned_ramp(thread.x*4, 4)]
    let unused = v + v
    s[aligned_ramp(0, 4)] = v
    out[aligned_ramp(0, 4)] = v*v
    atomic out[1] += select(thread.x < 3, shuffle(s[1], 2), 0.0f))"));
  EXPECT_THAT(text, HasSubstr(R"(
  __shared__ __align__(16) float s[64];
  const float4 v = *reinterpret_cast<const float4*>(&in[int(threadIdx.x)*4]);
  *reinterpret_cast<float4*>(&s[0]) = v;
  *reinterpret_cast<float4*>(&out[0]) = make_float4(v.x*v.x, v.y*v.y, v.z*v.z, v.w*v.w);
  const float shuffled = __shfl_sync(0xffffffff, s[1], 2);
  atomicAdd(&out[1], int(threadIdx.x) < 3 ? shuffled : 0.0f);
)"));
}

TEST(CudaText, AsksToUnrollOnlyShortLoops) {
  const auto summing = [](const std::string& end) {
    return integer_kernel("for k in 0.." + end + " { out[t] = out[t] + in[k] }");
  };
  EXPECT_THAT(summing("8"), HasSubstr("#pragma unroll\n  for (int k = 0; k < 8; ++k) {\n    out[t] += in[k];"));
  EXPECT_THAT(summing("64") + summing("a"), Not(HasSubstr("#pragma")));
}

TEST(CudaText, GivesABarrierItsReasonAndEachLineItsSource) {
  const Trace trace =
      compile(SourceFile::from_text("blur.pipe", read_file(STEPWELL_SOURCE_DIR "/samples/blur.pipe")), {});
  const KernelFacts& kernel = trace.result().facts->kernels.at(0);
  const GeneratedText generated = generate_cuda_source(trace, kernel.name);
  EXPECT_THAT(generated.text, HasSubstr("// " + kernel.barriers.at(0).reason.substr(0, 40)));
  EXPECT_THAT(generated.text, Not(ContainsRegex("run_blur|DeviceArray")));
  std::istringstream lines(generated.text);
  size_t number = 0;
  for (std::string line; std::getline(lines, line); ++number) {
    EXPECT_LE(line.size(), 120) << line;
    if (line.ends_with("__syncthreads();"))
      EXPECT_EQ(generated.sources.at(number).line, kernel.barriers[0].origin->source.line);
  }
  EXPECT_EQ(generated.sources.size(), number);
}

TEST(CudaText, RefusesWhatAGpuCannotRun) {
  const auto refusal_of = [](const std::string& text) {
    return diagnostic_of(ErrorKind::Refused, [&] { cuda_of(text); }).message;
  };
  EXPECT_THAT(refusal_of("\noutput out: i32[4]\nfor b in 0..4 on block.x { out[b] = b }"), HasSubstr("insert-copies"));
  EXPECT_THAT(refusal_of(kernel_program("alloc t: f32[thread.x + 1]")), HasSubstr("must be a constant"));
}

TEST(CudaResults, AgreeWithTheIrsArithmeticOnEveryOperation) {
  for (const bool exact : {false, true}) {
    std::vector<EveryOperation> operations;
    std::vector<Trace> traces;
    for (const Type type : types::all) {
      if (type.is_exact() == exact) traces.push_back(trace_of(operations.emplace_back(type).as_kernel()));
    }
    const HostBuild build(traces, exact ? HostBuild::Overflow::Wraps : HostBuild::Overflow::Crashes);
    for (size_t i = 0; i < traces.size(); ++i)
      operations[i].expect_right(build.run(i, operations[i].inputs()), EveryOperation::Zeros::EitherInMinAndMax);
  }
}

TEST(CudaResults, AgreeWithTheSimulatorOnVectorsAtomicsShufflesAndThePool) {
  expect_right(device_programs(), HostBuild::Overflow::Wraps);
}

TEST(CudaResults, AgreeWithTheSimulatorOnAnyNamesAndOnHostStages) {
  expect_right({{"awkward names", awkward_names},
                {"host stages", host_stages},
                {"idle prefetches", kernel_program(idle_prefetches)},
                {"48 KiB", reverse_through_shared(12200)},
                {"more", reverse_through_shared(58100)},
                {"more, at run time", reverse_through_shared(20000, true)}});
}

TEST(CudaResults, AgreeWithTheSimulatorOnEverySampleAndTestProgram) {
  const std::vector<KitProgram> programs = kit_programs(STEPWELL_SOURCE_DIR);
  std::vector<Trace> traces;
  traces.reserve(programs.size());
  for (const KitProgram& program : programs) traces.push_back(program.trace);
  const HostBuild build(traces);
  for (size_t i = 0; i < programs.size(); ++i) {
    const auto& [name, trace, inputs] = programs[i];
    const Program& program = trace.result().program;
    const RunResult right = simulate(program, inputs, {.architecture = trace.architecture});
    for (const Finding& finding :
         compare_outputs(program, build.run(i, inputs).outputs, right.outputs, native_tolerance)) {
      ADD_FAILURE() << name << ": " << finding.message;
    }
  }
}

TEST(CudaResults, AgreeWithTheSimulatorOnRandomPrograms) {
  const std::vector<Trace> traces = random_traces(40);
  const HostBuild build(traces);
  for (size_t i = 0; i < traces.size(); ++i) {
    SCOPED_TRACE(traces[i].source.path);
    EXPECT_NO_THROW(
        expect_simulators_outputs(traces[i], {.result = build.run(i, complete_inputs(traces[i].result().program))}));
  }
}

TEST(CudaLauncher, ChecksItsArgumentsAndEveryCallAndAlwaysFrees) {
  const std::vector<Trace> traces = {trace_of(host_stages), trace_of(pooled()),
                                     trace_of(reverse_through_shared(12300))};
  const HostBuild build(traces);
  const auto with_width = [&](int width) {
    Inputs inputs = complete_inputs(traces[0].result().program);
    inputs.params["w"] = Scalar::from_integer(types::i32, width);
    return build.attempt(0, inputs);
  };
  EXPECT_EQ(with_width(-1).errors, "in cannot have an extent of -1");
  EXPECT_EQ(with_width(5).errors, "w is 5, not \\ even");
  EXPECT_EQ(with_width(5).status, 2);
  EXPECT_EQ(with_width(0).ending(), "exited with status 0");

  for (size_t which = 1; which < traces.size(); ++which) {
    int call = 1;
    for (;; ++call) {
      const ChildOutcome outcome = build.attempt(which, complete_inputs(traces[which].result().program), call);
      const bool failed_a_call = outcome.errors.find("failing as planned") != std::string::npos;
      ASSERT_EQ(outcome.status, failed_a_call ? 3 : 0) << "call " << call << ": " << outcome.errors;
      if (!failed_a_call) break;
      EXPECT_THAT(outcome.errors, HasSubstr("cannot "));
    }
    EXPECT_GT(call, 8);
  }
}

TEST(CudaLauncher, RefusesParamsWithWhichASizeWouldOverflow) {
  const Trace trace = trace_of(R"(
param n: i32 = 1
param rows: i32 = 1
param steps: i32 = 1
param side: i32 = 1
param wide: i64 = 1i64
param seed: i32 = 1
input in: u8[n*n]
output out: i32[1]
kernel k(m: i32, seed: i32, out: i32[]) block(1, 1, 1) {
  out[0] = seed
  let area = m*m
  for i in 0..min(area, 1) { out[0] = out[0] ^ 1 }
  if m < 100 { for i in 0..m*m*m { out[0] = out[0] ^ 1 } }
}
device out.dev: i32[1]
let count = steps*4
for step in 0..min(count, i32(wide)) {
  launch k(side + 1, seed, out.dev) grid(min((rows + 31)/32, 1), 1, 1) block(1, 1, 1) shared(0)
}
copy out.dev -> out
)");
  const HostBuild build({trace});
  const auto outcome_with = [&](const std::string& name, int64_t value) {
    Inputs inputs = complete_inputs(trace.result().program);
    inputs.params[name] = Scalar::from_integer(types::i64, value);
    const ChildOutcome outcome = build.attempt(0, inputs);
    return outcome.status == 2 ? outcome.errors : outcome.ending();
  };
  const std::string too_large = ", past the limit of 2100000000";
  EXPECT_EQ(outcome_with("n", 65536), "n*n is 4294967296" + too_large);
  EXPECT_EQ(outcome_with("rows", INT32_MAX), "rows is 2147483647" + too_large);
  EXPECT_EQ(outcome_with("steps", 1 << 30), "steps*4 is 4294967296" + too_large);
  EXPECT_EQ(outcome_with("side", 65535), "(side + 1)*(side + 1) is 4294967296" + too_large);
  EXPECT_EQ(outcome_with("wide", int64_t{1} << 32), "i32(wide) is 4294967296" + too_large);
  // The limit itself, a loop that is not reached, and data.
  EXPECT_EQ(outcome_with("rows", 2'100'000'000), "exited with status 0");
  EXPECT_EQ(outcome_with("side", 40'000), "exited with status 0");
  EXPECT_EQ(outcome_with("seed", INT32_MAX), "exited with status 0");
}

}  // namespace
}  // namespace stepwell::test
