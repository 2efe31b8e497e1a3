// Shuffles, registers at the level of a warp or a block, and the pool.

#include "tests/exec/helpers.h"

namespace stepwell::testing {
namespace {

std::string thread_body(const std::string& extents, const std::string& body) {
  return fmt::format("\noutput out: i32[64]\nfor b in 0..1 on block.x {{\nthreads({}) {{\n{}\n}}\n}}", extents, body);
}

TEST(Shuffles, ReadWithinTheWarp) {
  EXPECT_EQ(output_of(thread_body("x < 16, y < 4", "let n = y*16 + x\nout[n] = shuffle(n*10, n - 1) + shuffle(n, 35)")),
            tabulate(64, [](int n) { return (n / 32 * 32 + (n + 31) % 32) * 10 + n / 32 * 32 + 3; }));
}

TEST(Shuffles, MayBeSkippedByAWholeWarp) {
  EXPECT_EQ(output_of(thread_body("x < 64", "out[x] = 0\nif x >= 32 {\nout[x] = shuffle(x, 1) + shuffle(7, x)\n}")),
            tabulate(64, [](int n) { return n < 32 ? 0 : 40; }));
}

TEST(Shuffles, NeedEveryLaneOfTheWarp) {
  const RunResult guarded = run_loop(thread_body("x < 64", "if x < 62 {\nout[x] = shuffle(x, 0)\n}"));
  EXPECT_TRUE(mentions(listed(guarded.findings), "divergent-barrier ×1: only 30 of a warp's 32 threads reach this"));
  EXPECT_TRUE(mentions(guarded.findings.at(0).help, "out of conditions"));
  const RunResult small = run_loop(thread_body("x < 40", "out[x] = shuffle(x, 0)"));
  EXPECT_TRUE(mentions(listed(small.findings), "only 8 of"));
  EXPECT_TRUE(mentions(small.findings.at(0).help, "whole warps"));
}

std::string two_warps(const std::string& stored, const std::string& read) {
  return fmt::format(R"(
output out: i32[32, 2]
gpu k block(32, 2, 1) {{
  for b in 0..1 on block.x {{
    register a: i32[64] per warp
    threads(x < 32, y < 2) {{
      a[{}] = y*100 + x
      out[x, y] = a[{}]
    }}
  }}
}})",
                     stored, read);
}

TEST(WarpRegisters, AreOneCopyForEachWarpAndNeedNoBarrier) {
  EXPECT_EQ(output_of(two_warps("x + 32", "63 - x")), tabulate(64, [](int n) { return n / 32 * 100 + 31 - n % 32; }));
  EXPECT_TRUE(mentions(checked(two_warps("x + 32", "x")), "uninitialized ×64"));
}

TEST(WarpRegisters, AreStoredOnlyByTheirOwner) {
  EXPECT_TRUE(mentions(checked(two_warps("x + 1", "x + 1")),
                       "race ×64: a[1] is written by thread (0,0) of block 0, which is lane 0 of its warp, "
                       "but the element is a register of lane 1"));
}

TEST(BlockRegisters, AreOneArrayAndCostNoTraffic) {
  const std::string text = R"(
output out: i32[32]
for b in 0..1 on block.x {
  register a: i32[32*32]
  for x in 0..32 on lanes {
    a[x*32] = x
  }
  for x in 0..32 on lanes {
    out[x] = a[(31 - x)*32]
  }
})";
  EXPECT_EQ(output_of(text), tabulate(32, [](int n) { return 31 - n; }));
  EXPECT_EQ(run_loop(text).kernels[0].bank_conflicts, 0);
  EXPECT_EQ(run_loop(text).kernels[0].global_sectors, 4);
}

/// Reverses 32 numbers in each of three blocks, through the pool. `s` has the same offset in another arena.
std::string through_pool(const std::string& between, int bytes = 256) {
  return fmt::format(R"(
output out: i32[96]
kernel k(to: i32[]) block(32, 1, 1) {{
  shared s: i32[32] at 0
  pool p: i32[32] at 0
  pool q: i32[32] at 112
  p[thread.x] = block.x*100 + thread.x
  s[thread.x] = 1000
  {}
  to[block.x*32 + thread.x] = p[31 - thread.x] + s[thread.x]
}}
launch k(out) grid(3, 1, 1) block(32, 1, 1) shared(128) pool({}))",
                     between, bytes);
}

TEST(Pool, IsGlobalMemoryOfEachBlock) {
  const std::string text = through_pool("barrier global");
  EXPECT_EQ(output_of(text), tabulate(96, [](int n) { return 1000 + n / 32 * 100 + 31 - n % 32; }));
  EXPECT_EQ(run_loop(text).kernels[0].global_sectors, 3 * 3 * 4);
  const RunResult unfenced = run_loop(through_pool("barrier shared"), {.checks = true});
  EXPECT_TRUE(mentions(listed(unfenced.findings), "race ×96: thread 0 reads p[31]"));
  EXPECT_TRUE(mentions(unfenced.findings.at(0).help, "fences global"));
}

TEST(Pool, ItsBuffersOverlapAndMustFit) {
  EXPECT_TRUE(mentions(checked(through_pool("barrier global\nq[thread.x] = 0\nbarrier global")), "last written as q"));
  EXPECT_TRUE(mentions(checked(through_pool("barrier global", 200)), "q takes bytes 112..240 of the pool"));
  EXPECT_TRUE(mentions(refusal_of([] { run_loop(through_pool("", -4)); }), "-4 bytes of the pool"));
}

TEST(Pool, RunsBeforeItIsPacked) {
  const auto region = [](const std::string& size, const std::string& offset) {
    return fmt::format(R"(
output out: i32[8]
gpu k {} {{
  for b in 0..1 on block.x {{
    pool p: i32[8] {}
    for x in 0..8 on thread.x {{
      p[x] = x
    }}
    for x in 0..8 on thread.x {{
      out[x] = p[7 - x]
    }}
  }}
}})",
                       size, offset);
  };
  EXPECT_EQ(output_of(region("", "")), tabulate(8, [](int n) { return 7 - n; }));
  EXPECT_EQ(output_of(region("pool(64)", "at 32")), tabulate(8, [](int n) { return 7 - n; }));
  EXPECT_EQ(run_loop(region("", "")).kernels[0].global_sectors, 3);
  EXPECT_TRUE(mentions(refusal_of([&] { run_loop(region("", "at 0")); }), "pool(BYTES)"));
}

}  // namespace
}  // namespace stepwell::testing
