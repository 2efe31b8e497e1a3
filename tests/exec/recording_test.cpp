#include "core/exec/recording.h"

#include "tests/exec/pipelines.h"

namespace stepwell::testing {
namespace {

Recording record(const Program& program, const BlockChoice& choice, size_t most_bytes = default_recording_bytes) {
  return record_block(program, complete_inputs(program), choice, {}, most_bytes);
}

/// Each step's line, with how many threads take it.
std::string outline(const Recording& recording) {
  std::string text;
  for (const Recording::Step& step : recording.steps) {
    text += fmt::format("{}×{} ", recording.statements[step.statement].stmt.where().line, step.threads->size());
  }
  return text;
}

const char* const repeated_launch = R"(
inout g: i32[8]
kernel k(n: i32, p: i32[]) block(4, 1, 1) {
let v = p[4*block.x + thread.x]
for i in 0..thread.x {
p[4*block.x + thread.x] = v + n + i
}
barrier global
}
for n in 0..3 {
launch k(n, g) grid(2, 1, 1) block(4, 1, 1) shared(0)
})";

TEST(Recording, HasEachStatementWithTheThreadsThatTakeIt) {
  const Recording recording = record(loop_program(repeated_launch), {"k"});
  EXPECT_EQ(outline(recording), "4×4 5×3 6×3 5×2 6×2 5×1 6×1 8×4 ");
  EXPECT_EQ(recording.launches, 3);
  EXPECT_EQ(recording.grid, (Position{2, 1, 1}));
  EXPECT_FALSE(recording.truncated);
}

TEST(Recording, SeesWhatEarlierLaunchesWrote) {
  const Program program = loop_program(repeated_launch);
  const Inputs inputs = complete_inputs(program, {.arrays = {{"g", array_of(types::i32, {8}, Numbers(8, 10))}}});
  const Recording recording = record_block(program, inputs, {"k", 2, {7, 0, 0}});
  EXPECT_EQ(recording.choice.block, (Position{1, 0, 0})) << "past the edge, the last block";
  const Recording::Access& read = recording.steps.at(0).accesses.at(0);
  EXPECT_EQ(read.elements, (std::vector<int32_t>{4, 5, 6, 7}));
  EXPECT_EQ(numbers(read.values), (Numbers{10, 11, 13, 15}));
  EXPECT_TRUE(record_block(program, inputs, {"k", 3}).steps.empty());
}

TEST(Recording, StoresWhatTheWholeRunDoesAtEverySnapshot) {
  const Trace trace = lowered(tiled_blur, {.values = {{"w", "40"}, {"h", "11"}}});
  const Array right = run_lowered(trace).outputs.at(0).array;
  for (const Snapshot* snapshot = &trace.after("measure-block"); snapshot <= &trace.result(); ++snapshot) {
    const Recording recording = record(snapshot->program, {"out", 0, {1, 1, 0}});
    int stores = 0;
    for (const Recording::Step& step : recording.steps) {
      for (const Recording::Access& access : step.accesses) {
        if (recording.buffers[access.buffer].name != "out") continue;
        for (int i = 0; i < access.values.size(); ++i, ++stores) {
          const Position thread = recording.thread_at((*access.threads)[i]).at;
          ASSERT_EQ(access.elements[i], (8 + thread[1]) * 40 + 32 + thread[0]) << snapshot->name;
          ASSERT_EQ(access.values.at(i), right.at(access.elements[i])) << snapshot->name;
        }
      }
    }
    EXPECT_EQ(stores, 8 * 3) << snapshot->name;
  }
  EXPECT_TRUE(mentions(refusal_of([&] { record(trace.after("split-stages").program, {"out"}); }), "not been measured"));
}

TEST(Recording, OfAnEndlessLoopEndsWhenItIsFull) {
  const Program program = loop_program(
      "\ninout g: i32[1]\nkernel k(p: i32[]) block(1, 1, 1) {\nfor i in 0..2000000000 {\np[0] = i\n}\n}\n"
      "launch k(g) grid(1, 1, 1) block(1, 1, 1) shared(0)");
  const Recording recording = record(program, {"k"}, 100'000);
  EXPECT_TRUE(recording.truncated);
  EXPECT_GT(recording.steps.size(), 50U);
  EXPECT_LT(recording.steps.size(), 1000U);
}

TEST(Watching, FindsTheLastWriterThroughCopies) {
  const Trace trace = lowered(tiled_blur);
  for (const char* pass : {"infer-bounds", "fuse-threads", "insert-copies"}) {
    const Program& program = trace.after(pass).program;
    const RunResult result = simulate(program, complete_inputs(program), {.watched_element = 11 * 64 + 37});
    ASSERT_TRUE(result.outputs.at(0).writer) << pass;
    EXPECT_EQ(to_string(*result.outputs[0].writer) + on_line(result.outputs[0].writer->statement),
              "thread (5,3) of block (1,1) on line 6");
  }
  const RunResult on_host =
      run_loop("\noutput out: i32[2]\nout[0] = 1\nout[1] = 2\nout[0] = 3", {.watched_element = 0});
  EXPECT_EQ(to_string(*on_host.outputs[0].writer) + on_line(on_host.outputs[0].writer->statement),
            "the host on line 5");
}

}  // namespace
}  // namespace stepwell::testing
