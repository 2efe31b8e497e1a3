// Blocks whose stages differ in shape, and sizes that differ from block to block.

#include <gmock/gmock.h>

#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Lowers `.loop` statements from before the GPU passes, and expects every snapshot to be right.
Trace checked_loops(const std::string& body) {
  Trace trace = resume("validate-gpu-nest", "for i in 0..w { out[i] = in[i] }\n" + body);
  expect_right(trace);
  return trace;
}

Size3 block_of(const Trace& trace) {
  return trace.result().facts->kernels.back().block;
}

TEST(BlockShape, ABranchWithFewerAxesRunsOnce) {
  const Trace trace = checked_loops(R"(
    for b in 0..2 on block.x {
      if b == 0 {
        for y in 0..3 on thread.y { for x in 0..4 on thread.x { out[y*4 + x] = out[y*4 + x] + 1.0f } }
      } else {
        for x in 0..5 on thread.x { out[x + 12] = out[x + 12] + 1.0f }
        out[19] = out[19] + 1.0f
      }
    })");
  EXPECT_EQ(block_of(trace), (Size3{5, 3, 1}));
}

TEST(BlockShape, ATriangleGetsItsBoundingBox) {
  const Trace trace = checked_loops(R"(
    for b in 0..1 on block.x {
      for y in 0..4 on thread.y { for x in y..2*y + 1 on thread.x { out[y*4 + x] = out[y*4 + x] + 1.0f } }
    })");
  EXPECT_EQ(block_of(trace), (Size3{4, 4, 1}));
}

TEST(BlockShape, NoBlockIndexIsLeftInALaunchSize) {
  const Trace trace = checked_loops(R"(
    for b in 0..w/5 on block.x {
      alloc t: f32[w - b*3]
      for x in 0..w - b*3 on thread.x { t[x] = in[x] }
      for x in 0..b + 1 on thread.x { out[b*5 + x] = t[w - b*3 - 1 - x] }
    })");
  EXPECT_EQ(block_of(trace), (Size3{20, 1, 1}));
  EXPECT_EQ(trace.result().facts->kernels.back().shared_bytes, 20 * 4);
}

TEST(BlockShape, ABoundThatNoStageReachesIsStillExplained) {
  expect_refusal("measure-block", R"(
    gpu k { for by in 0..w on block.y { for bx in 0..w on block.x {
      for t in 0..(bx*bx + 1)*(w - by) on thread.x { out[0] = 1.0f }
      for t in 0..min(by*by, 0 - bx) on thread.y { out[0] = 1.0f }
    } } })",
                 "threads a block");
}

TEST(BlockShape, RoundingAddsNoThreads) {
  const Trace trace = checked(R"(
    output out[12, 7];
    p(x, y) = x + y;
    out(x, y) = p(x, y) * p(x + 1, y);
    out.fuse(x, y, t).gpu_tile(t, b, ti, 32);
    p.compute_at(out, b).fuse(x, y, t).gpu_threads(t);)");
  EXPECT_EQ(block_of(trace), (Size3{4 * 13, 1, 1}));
}

TEST(BlockShape, ASizeMayBeAProductOfNegativeFactors) {
  const Trace trace = checked_loops(R"(
    for b in 0..w/5 on block.x {
      alloc t: f32[(0 - b*b - 1)*-2]
      for x in 0..2 on thread.x { t[b*b*2 + x] = in[x] }
      for x in 0..2 on thread.x { out[b*5 + x] = t[b*b*2 + 1 - x] }
    })");
  EXPECT_EQ(trace.result().facts->kernels.back().shared_bytes, 20 * 4);
}

TEST(BlockShape, ASizeWithNoBoundIsRefusedByName) {
  const auto failure = [](const std::string& body) {
    return failure_of(resume("validate-gpu-nest", "for b in 0..2 on block.x { let n = i32(in[b])\n" + body + " }"));
  };
  EXPECT_THAT(failure("alloc table: f32[n]\n for x in 0..4 on thread.x { table[x] = 0.0f }"),
              HasSubstr("table needs n elements of shared memory, which has no bound"));
  EXPECT_THAT(failure("for x in 0..4 on thread.x { alloc table: f32[n]\n table[x] = 0.0f }"),
              HasSubstr("table needs n elements of the global pool, which has no bound"));
  EXPECT_THAT(failure("for x in 0..n on thread.x { out[x] = 0.0f }"),
              HasSubstr("the threads of out number n, which has no bound"));
}

TEST(BlockShape, NothingWastefulOrTooLargePassesInSilence) {
  const std::string algorithm = R"(
    input in: f64[4096, 66];
    output out[4096, 64];
    f(x, y) = in(x, y);
    out(x, y) = f(x, y) + f(x, y + 2);)";
  const auto warnings = [&](const std::string& schedule) {
    std::string text;
    for (const Snapshot& snapshot : lower(algorithm + schedule).snapshots) {
      for (const Remark& remark : snapshot.remarks) text += remark.severity == Severity::Warning ? remark.message : "";
    }
    return text;
  };
  EXPECT_THAT(
      failure_of(lower(algorithm + "out.gpu_tile(x, y, xi, yi, 32, 32); f.compute_at(out, x).gpu_threads(x, y);")),
      HasSubstr("1088 threads"));
  EXPECT_THAT(
      failure_of(lower(
          algorithm +
          "out.tile(x, y, xi, yi, 1024, 48).gpu_blocks(x, y).gpu_threads(xi); f.compute_at(out, x).gpu_threads(x);")),
      AllOf(HasSubstr("shared memory"), HasSubstr("409600")));
  EXPECT_THAT(warnings("out.gpu_tile(x, y, xi, yi, 32, 8); f.compute_root().store_in(MemoryType::GPUShared);"),
              HasSubstr("cannot be in shared memory"));
  EXPECT_THAT(warnings("out.gpu_tile(x, y, xi, yi, 1, 32); f.compute_at(out, x).gpu_threads(x, y);"),
              HasSubstr("30 of its 64 lanes never work"));
  EXPECT_THAT(warnings("out.gpu_blocks(x, y);"), HasSubstr("a single thread"));
  EXPECT_THAT(warnings("out.gpu_tile(x, y, xi, yi, 32, 8); f.compute_at(out, x);"),
              HasSubstr("f is computed by one thread"));
  EXPECT_THAT(warnings("out.gpu_tile(x, y, xi, yi, 32, 8); f.compute_at(out, x).gpu_threads(x, y);"),
              Not(HasSubstr("one thread")));
}

TEST(BlockShape, SkippingTheBarriersGetsAWarning) {
  const Trace trace = resume("measure-block", in_block("", R"(
      for t in 0..4 on thread.x { out[t] = 1.0f }
      for t in 0..4 on thread.x { out[t + 4] = out[3 - t] })"),
                             {.skip = {"insert-barriers"}});
  const std::vector<Remark>& remarks = trace.after("insert-barriers").remarks;
  ASSERT_EQ(remarks.size(), 1U);
  EXPECT_EQ(remarks[0].severity, Severity::Warning);
  EXPECT_THAT(remarks[0].message, HasSubstr("may race"));
}

TEST(BlockShape, NoBlockReadsForItselfWhatAnotherMayHaveWritten) {
  const std::string row = "for x in 0..4 on block.x { out[y*4 + x] = v + 1.0f }";
  const auto in_rows = [](const std::string& body) { return "for y in 0..2 on block.y { " + body + " }"; };
  for (const std::string& body :
       {"let v = out[y*4]\n" + row, "let v = in[0]\nif out[y*4] < 0.5f { " + row + " }",
        std::string("for x in 0..clamp(i32(out[y*4]), 0, 4) on block.x { out[y*4 + x] = 0.0f }")}) {
    expect_refusal("validate-gpu-nest", in_rows(body), "reads memory that the kernel writes");
  }
  expect_refusal("gather-blocks", in_rows("for k in 0..2 { let v = out[y*4]\n" + row + " }"),
                 "between two block loops");
  checked_loops(in_rows("let v = in[y*4]\n" + row));
}

TEST(BlockShape, TheHostReadsAGridsBoundsOnce) {
  checked_loops("out[0] = 0.0f\nfor b in i32(out[0])..4 on block.x { out[b] = 2.0f }");
  checked_loops("out[0] = 4.0f\nfor b in 0..i32(out[0]) on block.y { out[b] = 0.0f }");
}

}  // namespace
}  // namespace stepwell
