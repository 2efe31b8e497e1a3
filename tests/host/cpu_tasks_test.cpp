#include <gmock/gmock.h>

#include <map>

#include "core/exec/compare.h"
#include "core/exec/simulator.h"
#include "core/run/execute.h"
#include "tests/host/programs.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

Execution on_cpu(const Trace& trace, int workers, int repeats = 1) {
  return execute(trace, trace.result(), complete_inputs(trace.result().program),
                 {.target = Target::Cpu, .run = {.workers = workers, .repeats = repeats}});
}

Trace small_sample(const std::string& name) {
  CompileOptions options;
  options.values = {{"w", "40"}, {"h", "150"}};
  return compile(SourceFile::read(STEPWELL_SOURCE_DIR "/samples/" + name), options);
}

TEST(CpuTasks, FinishAThousandRunsAlikeOnOneTwoAndEightWorkers) {
  for (const Trace& trace : {small_sample("double_buffer.pipe"), small_sample("nested_parallel.pipe"),
                             lower(async_chain), lower(forks_in_strips)}) {
    const Program& program = trace.result().program;
    const RunResult right = simulate(program, complete_inputs(program));
    for (const int workers : {1, 2, 8}) {
      const Execution execution = on_cpu(trace, workers, 1000);
      EXPECT_EQ(execution.differing_runs, 0) << trace.source.text << workers;
      Tolerance tolerance = native_tolerance;
      tolerance.integers = trace.source.text.find("pow(") != std::string::npos ? 1 : 0;
      EXPECT_TRUE(compare_outputs(program, execution.result.outputs, right.outputs, tolerance).empty());
    }
  }
}

TEST(CpuTasks, ATasksErrorAndADeadlockReachTheCaller) {
  for (const int workers : {1, 2, 8}) {
    try {
      on_cpu(from_loop_text(failing_producer), workers);
      ADD_FAILURE() << "it ran";
    } catch (const Error& error) {
      EXPECT_EQ(error.diagnostic.message, "step 5 cannot go on");
      EXPECT_EQ(error.diagnostic.where.line, 9);
    }
    EXPECT_THAT([&] { on_cpu(from_loop_text(deadlocked), workers); },
                testing::ThrowsMessage<Error>(HasSubstr("deadlock")));
  }
}

TEST(CpuTasks, TheTimelineHasEachIterationOnceAndTheMinimumThreads) {
  const Timeline timeline = on_cpu(lower(forks_in_strips), 1).timeline;
  EXPECT_EQ(timeline.workers, 1);
  EXPECT_GE(timeline.lanes, 2);
  std::map<std::string, int> counts;
  for (const Timeline::Span& span : timeline.spans) {
    EXPECT_LE(span.start_us, span.end_us);
    EXPECT_LT(span.lane, timeline.lanes);
    if (span.kind == Timeline::Span::Kind::Task) ++counts[span.name];
  }
  EXPECT_EQ(counts["out.yo"], 4);
  EXPECT_EQ(counts["a"], 24);
  EXPECT_EQ(counts["out"], 24);
}

TEST(CpuTasks, IterationsThatWaitDoNotPileUpThreads) {
  const Trace many = from_loop_text(R"(stepwell-loop 1 next lower-tasks
output out: i32[600]
for i in 0..300 on cores {
  semaphore ready = 0
  fork {
    task first { out[2*i] = 1 acquire ready(1) out[2*i] = out[2*i + 1] }
    task second { out[2*i + 1] = i release ready(1) }
  }
})");
  for (const int workers : {1, 2}) EXPECT_LE(on_cpu(many, workers, 5).timeline.lanes, 4 * workers);
  const Trace crossed = from_loop_text(R"(stepwell-loop 1 next lower-tasks
output out: i32[2]
semaphore s = 0
for i in 0..2 on cores { if i == 0 { acquire s(1) out[1] = out[0] } else { out[0] = 5 release s(1) } })");
  EXPECT_EQ(on_cpu(crossed, 1).result.outputs[0].array.at(1).integer(), 5);
}

TEST(CpuCode, DoesNotTakeAnIndexThatWrapsAroundForARow) {
  const Trace trace = lower(R"(input src: i16[32, 3, 2];
output out[32, 3, 2];
ext = repeat_image(src);
f(x, y, z) = ext(x - 1, y, z) + ext(x, 1, z);
out(x, y, z) = f(x, y, z);
f.in().compute_at(out, y).async();
f.compute_at(out, z);
)");
  const Program& program = trace.result().program;
  EXPECT_EQ(on_cpu(trace, 1).result.outputs[0].array.bytes,
            simulate(program, complete_inputs(program)).outputs[0].array.bytes);
}

TEST(CpuCode, HasVectorAndPrefetchInstructions) {
  const std::string assembly = cpu_assembly(small_sample("row_prefetch.pipe"));
#ifdef __x86_64__
  EXPECT_THAT(assembly, testing::AllOf(HasSubstr("prefetcht0"), HasSubstr("subps")));
#else
  EXPECT_THAT(assembly, testing::AllOf(HasSubstr("prfm"), HasSubstr(".4s")));
#endif
}

}  // namespace
}  // namespace stepwell
