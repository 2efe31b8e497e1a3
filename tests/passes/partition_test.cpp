#include <gtest/gtest.h>

#include "core/exec/check.h"
#include "core/ir/traverse.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

void expect_kept(const std::string& body, const std::string& reason) {
  const Trace trace = resume("partition-loops", body);
  EXPECT_FALSE(trace.snapshots.at(1).changed) << body;
  EXPECT_NE(remarks_of(trace).find(reason), std::string::npos) << remarks_of(trace);
}

int count_stores(const Trace& trace) {
  if (trace.failure) return -1;
  int count = 0;
  for_each_stmt(trace.find("partition-loops")->program.body,
                [&](const Stmt& stmt) { count += stmt.as<Store>() != nullptr ? 1 : 0; });
  return count;
}

TEST(PartitionLoops, ClampsStayOnlyInTheBorders) {
  expect_pass("partition-loops", "for x in 0..w { out[x] = in[clamp(x - 2, 0, w - 5)] }", R"(
    for x in 0..min(2, w) { out[x] = in[clamp(x - 2, 0, w - 5)] }
    for x in 2..w - 2 { out[x] = in[x - 2] }
    for x in max(w - 2, 2)..w { out[x] = in[clamp(x - 2, 0, w - 5)] })");
}

TEST(PartitionLoops, WholeTilesNeedNoGuard) {
  expect_pass("partition-loops", R"(
    for a in 0..(w + 3)/4 {
      for b in 0..4 vectorized { if a*4 + b < w { out[a*4 + b] = in[a*4 + b] } }
    })",
              R"(
    for a in 0..w/4 {
      for b in 0..4 vectorized { out[a*4 + b] = in[a*4 + b] }
    }
    for a in w/4..(w + 3)/4 {
      for b in 0..4 vectorized { if a*4 + b < w { out[a*4 + b] = in[a*4 + b] } }
    })");
}

TEST(PartitionLoops, AGuardAroundTheWholeBodyBecomesABound) {
  expect_pass("partition-loops", "for x in 0..64 { if x < w { out[x] = in[x] } }",
              "for x in 0..min(64, w) { out[x] = in[x] }");
}

TEST(PartitionLoops, NeverRepeatsKernelsStagesOrStorage) {
  const std::string store = "out[x] = in[min(x + 1, w - 1)]";
  expect_kept("for x in 0..w { for b in 0..1 on block.x { " + store + " } }", "repeat its kernels");
  expect_kept("for b in 0..1 on block.x { for x in 0..w { for t in 0..1 on thread.x { " + store + " } } }",
              "repeat its stages and barriers");
  expect_kept("for b in 0..1 on block.x { for x in 0..w { alloc t: f32[4]\n" + store + " } }", "storage of its own");
}

TEST(PartitionLoops, NeverMakesABarrierDiverge) {
  const Trace trace = checked(R"(
    param w: i32 = 19; param h: i32 = 40;
    input in: f32[w, h];
    output out[w, h];
    edge = repeat_edge(in);
    f(x, y) = edge(x, y - 1) + edge(x, y + 1);
    out(x, y) = f(x - 1, y) + f(x + 1, y);
    out.split(x, xo, xi, 8).reorder(xi, y, xo).gpu_blocks(xo).gpu_threads(xi);
    f.compute_at(out, y).gpu_threads(x);)");
  ASSERT_FALSE(trace.failure);
  EXPECT_FALSE(trace.find("partition-loops")->changed);
}

TEST(PartitionLoops, ALoopThatTheSchedulePutsInAThreadLosesItsClamps) {
  const Trace trace = checked(R"(
    input in: f32[9, 40];
    output out[9, 40];
    edge = repeat_edge(in);
    out(x, y) = edge(x, y - 1) + edge(x, y + 2);
    out.reorder(y, x).gpu_tile(x, xo, xi, 4);)");
  EXPECT_NE(code_after(trace, "partition-loops").find("for y in 1..38 {"), std::string::npos);
  EXPECT_EQ(count_stores(trace), 3);
}

TEST(PartitionLoops, LeavesWhatTheCodeGeneratorUnrolls) {
  expect_kept("for x in 0..9 { out[x] = in[max(x - 1, 0)] }", "at most 9 iterations");
  expect_kept(R"(for b in 0..1 on block.x { for t in 0..1 on thread.x {
      alloc r: f32[20]
      for x in 0..20 { r[x] = in[max(x - 1, 0)] }
    } })",
              "it indexes r");
}

TEST(PartitionLoops, GrowthIsBounded) {
  const Trace nest = checked(R"(
    param n: i32 = 4;
    input in: i32[n, n, n, n];
    output out[n, n, n, n];
    edge = repeat_edge(in);
    out(a, b, c, d) = edge(a - 1, b - 1, c - 1, d - 1) + edge(a + 1, b + 1, c + 1, d + 1);)");
  EXPECT_EQ(count_stores(nest), 2 * 4 + 1);
  expect_kept("for x in 0..w { for u in 0..1000 unrolled { out[x] = in[max(x - 1, 0)] } }", "would add more than");
}

TEST(PartitionLoops, IsRightWhereTheBordersMeetOrCross) {
  for (const std::string schedule :
       {"", "out.split(x, a, b, 3).unroll(b);", "out.reorder(x, y).gpu_tile(y, a, b, 2);"}) {
    const Trace trace = checked(R"(
      param w: i32 = 9; param h: i32 = 3;
      input in: i32[w, h];
      output out[w, h];
      edge = repeat_edge(in);
      zero = constant_exterior(in, 7);
      out(x, y) = edge(x - 3, y) + 2 * zero(x + 2, y - 1) + 3 * edge(w - 2 * x, y);)" +
                                schedule);
    EXPECT_GT(count_stores(trace), 1) << schedule;
    for (const int width : {1, 2, 4, 5, 6, 23}) {
      const Inputs inputs{.params = {{"w", Scalar::from_integer(types::i32, width)}}};
      EXPECT_EQ(check(trace, complete_inputs(trace.snapshots[0].program, inputs)).verdict, Verdict::Ok)
          << schedule << width;
    }
  }
}

}  // namespace
}  // namespace stepwell
