#include <csignal>
#include <future>
#include <thread>

#include "core/codegen/ptx.h"
#include "core/ir/pipeline.h"
#include "tests/gpu/every_operation.h"
#include "tests/gpu/fixtures.h"

namespace stepwell::test {
namespace {

using testing::HasSubstr;

const ExecuteOptions on_cpu = {.target = Target::Cpu};

Diagnostic failure_on_cpu(ErrorKind kind, const std::string& text, const RunOptions& options = {}) {
  return diagnostic_of(kind, [&] { run(trace_of(text), {.target = Target::Cpu, .run = options}); });
}

/// Native code then trusts its accesses.
Trace as_if_from_a_pipeline(Trace trace) {
  trace.snapshots.push_back(trace.snapshots.front());
  trace.snapshots.front().program.pipeline = std::make_shared<Pipeline>();
  return trace;
}

const char* const tiled = R"(
param w: i32 = 37
input in: f32[w + 2, 9]
inout total: f64[1]
output out: f32[w, 9]
alloc wide: f32[-1..w + 1, 9]
for y in 0..9 { for x in -1..w + 1 { wide[x, y] = in[x + 1, y]*0.5f } }
for xo in 0..(w + 7)/8 on block.x {
  alloc tile: f32[xo*8..xo*8 + 8, 9]
  for y in 0..9 on thread.y {
    for x in xo*8..min(xo*8 + 8, w) on thread.x { tile[x, y] = wide[x - 1, y] + wide[x + 1, y] }
  }
  for y in 0..9 on thread.y {
    for x in xo*8..min(xo*8 + 8, w) on thread.x { out[x + y*w] = tile[x, 8 - y] }
  }
}
for x in 0..w unrolled { total[0] = total[0] + f64(out[x, 3]) }
for x in 5..2 { total[0] = 0.0f64 }
)";

const char* const endless = R"(
output out: u32[1]
out[0] = 1u32
for i in 0..2000000000 { for j in 0..2000000000 { out[0] = out[0]*out[0] + u32(j) } }
)";

TEST(Cpu, AgreesWithTheIrsArithmeticOnEveryOperation) {
  for (const Type type : types::all) {
    for (const int lanes : {1, 4}) {
      const EveryOperation operations(type.with_lanes(lanes));
      const Trace trace = trace_of(operations.as_loop());
      operations.expect_right(execute(trace, trace.result(), operations.inputs(), on_cpu).result);
    }
  }
}

TEST(Cpu, RunsVectorsAtomicsAndLanes) {
  const std::string text = R"(
input in: f32[40]
input where: i32[8]
output out: f32[40]
output counts: u8[4]
alloc t: f32[-3..13] in register
t[ramp(-3, 1, 16)] = in[ramp(1, 1, 16)]*in[ramp(39, -2, 16)]
t[ramp(0, 1, 8)] = t[ramp(-1, 1, 8)]
for x in 0..40 vectorized { out[x] = t[x%16 - 3] }
let places = where[aligned_ramp(0, 8)]%broadcast(3, 8)
out[places] = exp(t[places])
atomic out[places + broadcast(5, 8)] max= t[ramp(0, 1, 8)]
counts[aligned_ramp(0, 4)] = broadcast(250u8, 4)
)";
  const Trace trace =
      trace_of(text + "for b in 0..2 on block.x { for x in 0..8 on lanes { atomic counts[where[x]%4] += 3u8 } }");
  expect_simulators_outputs(trace, run(trace, on_cpu));
  expect_simulators_outputs(trace_of(text), run(as_if_from_a_pipeline(trace_of(text)), on_cpu));
}

TEST(Cpu, AgreesWithTheSimulatorOnRandomPrograms) {
  for (const Trace& trace : random_traces(20)) {
    SCOPED_TRACE(trace.source.path);
    EXPECT_NO_THROW(expect_simulators_outputs(trace, run(trace, on_cpu)));
  }
}

TEST(Cpu, RunsGpuLoopsAndEveryKindOfBuffer) {
  const Trace trace = trace_of(tiled);
  const Execution execution = run(trace, on_cpu);
  EXPECT_EQ(execution.ran_on, Target::Cpu);
  EXPECT_TRUE(execution.cpu_milliseconds.has_value());
  expect_simulators_outputs(trace, execution);
}

TEST(Cpu, RunsLongRowsOfLoopsThatGetFunctionsOfTheirOwn) {
  const auto repeated = [](const std::string& text) {
    std::string row;
    for (int i = 0; i < 13; ++i) row += text;
    return row;
  };
  const std::string inner = repeated("for x in 0..k + 2 { near[x] = (near[x + 1] + far[x] + k)%1000 }\n");
  const Trace trace =
      trace_of("\ninput in: i32[9]\noutput out: i32[9]\nalloc far: i32[9000]\nfor x in 0..9 { far[x] = in[x] }\n" +
               repeated("for x in 0..9 { out[x] = far[8 - x] + 1 }\n") +
               "for k in 0..5 {\nalloc near: i32[9]\nfor x in 0..9 { near[x] = out[x] }\n" + inner +
               "require k < 9, \"k is {}\", k\nout[k] = near[0]\n}");
  expect_simulators_outputs(trace, run(trace, on_cpu));
}

TEST(Cpu, RoundsTwiceBeforeACastAsTheSimulatorDoes) {
  // 0.1f × 10 rounds to 1, but is 1.5e-8 more.
  const Trace trace = trace_of(R"(
input in: f32[1]
output out: i32[1]
alloc rest: f32[1]
rest[0] = in[0]*10.0f - 1.0f
out[0] = i32(rest[0]*1.0e9f)
)");
  Inputs inputs{.arrays = {{"in", Array::zeros(types::f32, {1})}}};
  inputs.arrays["in"].elements<float>()[0] = 0.1F;
  EXPECT_EQ(execute(trace, trace.result(), inputs, on_cpu).result.outputs.at(0).array.at(0).integer(), 0);
}

TEST(Cpu, RefusesAFailedRequireWithItsValues) {
  const Diagnostic error = failure_on_cpu(ErrorKind::Refused, R"(
param w: i32 = -3
require w > 0, "w is {}, {} or {}", w, f32(w)/2.0f, u8(w)
)");
  EXPECT_EQ(error.message, "w is -3, -1.5 or 253");
  EXPECT_EQ(error.where.line, 3);
}

TEST(Cpu, HoldsAllocationsToTheBudgetAndGivesThemBack) {
  const auto allocating = [](const std::string& shape) {
    return "\noutput out: u8[1]\nfor i in 0..100 {\n  alloc big: u8[" + shape +
           "]\n  big[0] = 1u8\n  out[0] = big[0]\n}";
  };
  const RunOptions options{.budget = {.memory_bytes = 1 << 20}};
  EXPECT_EQ(run(trace_of(allocating("600000")), {.target = Target::Cpu, .run = options})
                .result.outputs.at(0)
                .array.at(0)
                .integer(),
            1);
  EXPECT_EQ(failure_on_cpu(ErrorKind::Budget, allocating("i*20000 + 1"), options).where.line, 4);
  EXPECT_THAT(failure_on_cpu(ErrorKind::Refused, allocating("-2000000000..2000000000")).message, HasSubstr("elements"));
}

TEST(Cpu, ChecksTheAccessesOfWrittenLoops) {
  const auto fault_of = [](const std::string& statement) {
    const Diagnostic error =
        failure_on_cpu(ErrorKind::Fault, "\noutput out: i32[4, 3]\nalloc t: i32[-1..2]\n" + statement);
    EXPECT_EQ(error.where.line, 4);
    return error.message;
  };
  EXPECT_EQ(fault_of("for x in 0..5 { out[x, 0] = x }"), "index 4 of out is outside 0..4");
  EXPECT_EQ(fault_of("out[12] = 1"), "index 12 of out is outside 0..12");
  EXPECT_EQ(fault_of("out[0] = t[-2]"), "index -2 of t is outside -1..2");
  EXPECT_EQ(fault_of("t[ramp(-1, 1, 4)] = broadcast(1, 4)"), "index 2 of t is outside -1..2");
  EXPECT_EQ(fault_of("out[ramp(0, 1, 2)] = t[ramp(1, -3, 2)]"), "index -2 of t is outside -1..2");
}

TEST(Cpu, SurvivesACrash) {
  // Each store is a gigabyte past the one before, up to 15 in each direction, and not all of that is mapped.
  const Trace wild =
      as_if_from_a_pipeline(trace_of("\noutput out: f64[1]\nfor i in -15..16 { out[i*134217728] = f64(i) }"));
  const Diagnostic error = diagnostic_of(ErrorKind::Fault, [&] { run(wild, on_cpu); });
  EXPECT_THAT(error.message, HasSubstr("crashed"));
  EXPECT_THAT(error.help, HasSubstr("--on sim"));

  const auto handler = std::signal(SIGCHLD, SIG_IGN);
  diagnostic_of(ErrorKind::Fault, [&] { run(wild, on_cpu); });
  std::signal(SIGCHLD, handler);
}

TEST(Cpu, EndsAnEndlessLoopAtItsBudget) {
  EXPECT_THAT(failure_on_cpu(ErrorKind::Budget, endless, {.budget = {.seconds = 0.3}}).message,
              HasSubstr("time budget"));
}

TEST(Cpu, StopsWhenCancelled) {
  const RunOptions options;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    options.cancellation.request();
  });
  failure_on_cpu(ErrorKind::Cancelled, endless, options);
}

TEST(Cpu, RefusesKernelsAndThreadBodies) {
  EXPECT_THAT(failure_on_cpu(ErrorKind::Refused, two_stages).help, HasSubstr("--on sim"));
  const Diagnostic error = failure_on_cpu(ErrorKind::Refused, R"(
output out: i32[4]
for b in 0..1 on block.x {
  threads(t < 4) { out[t] = t }
})");
  EXPECT_THAT(error.message, HasSubstr("a thread body"));
  EXPECT_EQ(error.where.line, 4);
}

TEST(Cpu, RunsOnWorkerThreadsWhileOthersAreInLlvm) {
  const Trace trace = trace_of(tiled);
  const Trace kernels = trace_of(two_stages);
  const std::jthread compiler([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) generate_kernel_code(kernels.result().program, default_architecture());
  });
  std::vector<std::future<Execution>> runs(3);
  for (auto& one : runs) one = std::async(std::launch::async, [&] { return run(trace, on_cpu); });
  for (auto& one : runs) expect_simulators_outputs(trace, one.get());
}

TEST(Auto, TakesTheCpuForAProgramWithoutKernels) {
  EXPECT_EQ(run(trace_of("\noutput out: i32[1]\nout[0] = 3"), {}).ran_on, Target::Cpu);
}

TEST(Auto, SimulatesAProgramThatIsNotYetKernels) {
  const Trace trace = trace_of(tiled);
  EXPECT_EQ(run(trace, {}).ran_on, Target::Sim);
  EXPECT_THAT(diagnostic_of(ErrorKind::Refused, [&] { run(trace, {.target = Target::Cuda}); }).message,
              HasSubstr("insert-copies"));
}

TEST(Target, HasNames) {
  for (const Target target : {Target::Auto, Target::Cuda, Target::Sim, Target::Cpu})
    EXPECT_EQ(parse_target(to_string(target)), target);
  EXPECT_THAT(diagnostic_of(ErrorKind::Refused, [] { parse_target("gpu"); }).help, HasSubstr("cuda"));
}

}  // namespace
}  // namespace stepwell::test
