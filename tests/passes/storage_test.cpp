// Where a kernel's buffers go: registers, warps, shared memory and the pool.

#include <gmock/gmock.h>

#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const KernelFacts& kernel_of(const Trace& trace) {
  return trace.result().facts->kernels.back();
}

constexpr const char* per_thread_window = R"(
  param radius: i32 = 3;
  input in: f32[40 + radius];
  output out[96];
  rdom r(0, radius);
  window(x) = in(x) + 1;
  coarse(x) = sum(window(x + r));
  out(x) = coarse(x / 4) + coarse(x / 4 + 2);
  out.gpu_tile(x, xo, xi, 32);
  coarse.compute_at(out, xo).gpu_threads(x);
  window.compute_at(coarse, x))";

TEST(PlaceAllocations, SizesAndStridesPerThreadStorageByOneCount) {
  expect_pass("place-allocations",
              in_block("block(32, 1, 1)", "for t in 0..10 on thread.x { alloc a: f32[w]\n a[3] = 1.0f }"),
              in_block("block(32, 1, 1)", "pool a: f32[w*10] for t in 0..10 on thread.x { a[t + 30] = 1.0f }"));
  EXPECT_EQ(kernel_of(checked(per_thread_window + std::string(";"))).pool_bytes, 3 * 10 * 4);
  const Trace shared = checked(per_thread_window + std::string(".store_in(MemoryType::GPUShared);"));
  EXPECT_EQ(kernel_of(shared).shared_bytes, (3 * 10 + 10) * 4);
  EXPECT_THAT(failure_of(lower(per_thread_window + std::string(".store_in(MemoryType::Register);"))),
              HasSubstr("window needs radius elements, but storage in registers must have a constant size"));
}

TEST(PlaceAllocations, PutsABlocksBufferInThePoolWhenAsked) {
  const Trace trace = checked(R"(
    input in: i16[41, 9];
    output out[40, 9];
    f(x, y) = f64(in(x, y));
    g(x, y) = u8(f(x, y) + f(x + 1, y));
    out(x, y) = g(x, y) + g(x, 8 - y);
    out.split(x, xo, xi, 8).reorder(xi, y, xo).gpu_blocks(xo).gpu_threads(xi, y);
    f.compute_at(out, xo).gpu_threads(x, y).store_in(MemoryType::Heap);
    g.compute_at(out, xo).gpu_threads(x, y).store_in(MemoryType::Heap);)");
  EXPECT_EQ(kernel_of(trace).shared_bytes, 0);
  EXPECT_EQ(kernel_of(trace).pool_bytes, 9 * 9 * 8 + 8 * 9);
  EXPECT_THAT(code_after(trace, "insert-barriers"), HasSubstr("barrier global"));
}

TEST(PlaceAllocations, FindsAMaximumThatIsAtNeitherEnd) {
  // Block b reads 5 + min(b, 6 - b)*3 elements: the most, 14, in the middle.
  const std::string pipeline = R"(
    input in: f32[64];
    output out[n];
    table(x) = in(clamp(x, 0, 63)) * 2;
    out(x) = table(x % 4) + table((x / 4) * (6 - x / 4) + 4);
    out.gpu_tile(x, xo, xi, 4);
    table.compute_at(out, xo).gpu_threads(x);)";
  const Trace fixed = checked("const n = 28;" + pipeline);
  EXPECT_EQ(kernel_of(fixed).shared_bytes, 14 * 4);
  EXPECT_EQ(kernel_of(fixed).block[0], 14);
  const Trace searched = checked("param n: i32 = 28;" + pipeline);
  EXPECT_EQ(kernel_of(searched).shared_bytes, 14 * 4);
  EXPECT_EQ(kernel_of(searched).block[0], 14);
  // The launch's sizes come from the search, and not from the value that n had.
  const std::string lowered = lower("param n: i32 = 4;" + pipeline).result().listing().text;
  EXPECT_EQ(faults_of(compile(SourceFile::from_text("test.loop", lowered), {.values = {{"n", "28"}}})), "");
}

TEST(PlaceAllocations, TakesTheLargestAreaWhereWidthAndHeightTradeOff) {
  // Block b reads 1 + 2b columns of 7 - 2b rows: at most 15 elements, not 7×7.
  const Trace trace = checked(R"(
    output out[8];
    f(x, y) = x * 10 + y;
    out(x) = f(0, 0) + f(x / 2 * 2, 6 - x / 2 * 2);
    out.gpu_tile(x, xo, xi, 2);
    f.compute_at(out, xo).gpu_threads(x, y);)");
  EXPECT_EQ(kernel_of(trace).shared_bytes, 15 * 4);
}

TEST(PlaceAllocations, FollowsTermsThatCancelAndConditionsThatABlockFixes) {
  const auto shared_bytes =
      [](const std::string& value) {
        return kernel_of(checked(R"(
      param n: i32 = 1;
      output out[64, 4];
      rdom r(0, n);
      f(x) = x * 3;
      out(x, y) = )" + value + R"(;
      out.split(x, xo, xi, 14).gpu_blocks(xo, y).gpu_threads(xi);
      f.compute_at(out, xo).gpu_threads(x);)"))
            .shared_bytes;
      };
  EXPECT_EQ(shared_bytes("f(x) + sum(f(x + r + 1))"), 15 * 4);
  EXPECT_EQ(shared_bytes("f(select(y < 2, x, x + 40))"), 14 * 4);
}

TEST(SplitStages, KeepsARowInRegistersUnlessThreadsShareIt) {
  const auto shared_bytes = [](const std::string& read) {
    return kernel_of(checked(R"(
      input in: f32[33, 8];
      output out[32, 8];
      row(x, y) = in(x, y) * 2;
      out(x, y) = row(x, y) + )" +
                             read + R"(;
      out.gpu_tile(x, y, xo, yo, xi, yi, 16, 4);
      row.compute_at(out, yi).gpu_threads(x);)"))
        .shared_bytes;
  };
  EXPECT_EQ(shared_bytes("1"), 0);
  EXPECT_EQ(shared_bytes("row(x + 1, y)"), 17 * 4 * 4);
}

TEST(HoistRegisters, ShrinksATileToWhatEachThreadTouches) {
  const auto tile = [](int width, const std::string& schedule) {
    return checked(fmt::format(R"(
      param w: i32 = 70;
      input in: f32[w, 21];
      output out[w, 21];
      f(x, y) = in(x, y);
      f(x, y) *= 2;
      out(x, y) = f(x, y) + 1;
      out.tile(x, y, xo, yo, x, y, {0}, 8).gpu_blocks(xo, yo){1};
      f.compute_at(out, xo).store_in(MemoryType::Register){1};
      f.update(){1};)",
                               width, schedule));
  };
  const auto expect_elements = [&](int width, const std::string& schedule, int elements) {
    EXPECT_THAT(code_after(tile(width, schedule), "hoist-registers"),
                HasSubstr(fmt::format("register f: f32[{}] per thread", elements)))
        << schedule;
  };
  expect_elements(16, ".gpu_threads(x, y)", 1);
  expect_elements(16, ".gpu_threads(x)", 8);
  expect_elements(16, ".tile(x, y, a, b, 4, 2).gpu_threads(x, y).unroll(a).unroll(b)", 8);
  expect_elements(16, ".tile(x, y, a, b, 4, 2).gpu_threads(x, y).vectorize(a)", 8);
  expect_elements(16, ".tile(x, y, a, b, 8, 4).reorder(x, y, a, b).gpu_threads(a, b)", 4);
  expect_elements(16, ".tile(x, y, a, b, 16, 8).fuse(a, b, t).gpu_threads(t)", 1);
  // Rows of 18 are dealt out in fours, so only the guards keep the last thread out of the next row.
  expect_elements(18, ".tile(x, y, a, b, 4, 2).gpu_threads(x, y)", 8);
}

TEST(HoistRegisters, RefusesAnotherThreadsRegister) {
  const std::string pipeline = R"(
    input in: f32[33, 33];
    output out[32, 32];
    f(x, y) = in(x, y) * 2;
    out(x, y) = f(x, y) + {};
    out.tile(x, y, xo, yo, x, y, 8, 8).gpu_blocks(xo, yo).gpu_threads(y).{}(x);
    f.compute_at(out, xo).store_in(MemoryType::Register).gpu_threads(y).{}(x);)";
  const auto refusal = [&](const char* read, const char* axis) {
    return failure_of(lower(fmt::format(fmt::runtime(pipeline), read, axis, axis)));
  };
  EXPECT_THAT(refusal("f(x + 1, y)", "gpu_threads"), AllOf(HasSubstr(":7:"), HasSubstr("reads another thread's part")));
  EXPECT_THAT(refusal("f(x, y + 1)", "gpu_lanes"), HasSubstr("reads another thread's part"));
  EXPECT_EQ(refusal("f(x + 1, y)", "gpu_lanes"), "");
}

TEST(HoistRegisters, LetsThreadsShareAnElementThatNoResultNeeds) {
  // One thread runs the update, over elements 0 to 4, of which it has written the first three.
  const auto reading = [](int elements) {
    return fmt::format(R"(
      input in: i32[8];
      output out[{}];
      rdom r(0, 5);
      f(x) = in(x) * 2;
      f(r) += in(r + 1);
      out(x) = f(x) + 1;
      out.split(x, xo, xi, 3).gpu_tile(xo, xb, xt, 8);
      f.compute_at(out, xb).store_in(MemoryType::Register).split(x, xo, xi, 3).gpu_threads(xo);)",
                       elements);
  };
  EXPECT_THAT(remarks_after(checked(reading(3)), "hoist-registers"), HasSubstr("several threads touch element 3 of f"));
  EXPECT_THAT(failure_of(lower(reading(4))), HasSubstr("writes another thread's part"));
}

TEST(HoistRegisters, SeesThatAGuardOnTheBlockKeepsRowsApart) {
  // Row y needs f up to y + 2. Only in rows past the image's last would that leave the row's own slice.
  const Trace trace = checked(R"(
    input in: i32[8, 16];
    output out[8, 7];
    rdom r(1, 2);
    f(x, y) = in(x, y);
    f(x, r) += f(x, r - 1);
    out(x, y) = f(x, y + 2);
    out.tile(x, y, xo, yo, xi, yi, 8, 3).gpu_blocks(xo, yo).gpu_threads(yi).gpu_lanes(xi);
    f.compute_at(out, yi).store_in(MemoryType::Register).gpu_lanes(x).update().gpu_lanes(x);)");
  EXPECT_THAT(remarks_after(trace, "hoist-registers"), HasSubstr("each element of f is touched by one thread only"));
}

TEST(LowerShuffles, MovesAShuffleOutOfItsGuard) {
  expect_pass("lower-shuffles", in_block("block(32, 1, 1)", R"(
      register a: f32[32] per warp
      threads(t < 32) { a[t] = f32(t)
        if t < 20 { out[t] = a[t] + a[t + 2] } })"),
              in_block("block(32, 1, 1)", R"(
      threads(t < 32) { register a: f32[1] a[0] = 0.0f a[0] = f32(t)
        let a.shuffled = shuffle(a[0], (t + 2) % 32)
        if t < 20 { out[t] = a[0] + a.shuffled } })"));
}

TEST(LowerShuffles, IsRightForEachWayOfDealingOutElements) {
  const std::string algorithm = R"(
    param w: i32 = 75;
    input in: u8[w + 64, 6];
    output out[w, 5];
    rdom r(0, 4);
    a(x, y) = in(x, y) / 2;
    out(x, y) = )";
  const std::string in_registers = "a.compute_at(out, {}).store_in(MemoryType::Register)";
  const auto expect_shuffles = [&](const std::string& value, const std::string& out, const char* at,
                                   const std::string& a) {
    const Trace trace =
        checked(algorithm + value + ";\nout" + out + ";\n" + fmt::format(fmt::runtime(in_registers), at) + a + ";");
    ASSERT_FALSE(trace.failure);
    EXPECT_THAT(code_after(trace, "lower-shuffles"), AllOf(HasSubstr("shuffle("), Not(HasSubstr("barrier"))))
        << value << out;
    const Size3& block = kernel_of(trace).block;
    EXPECT_EQ(*block[0] * *block[1] * *block[2] % 32, 0);
    EXPECT_EQ(kernel_of(trace).shared_bytes, 0);
  };
  const std::string rows = ".split(x, xo, x, 28).gpu_blocks(xo, y).gpu_lanes(x)";
  const std::string full = ".split(x, xo, x, 32).gpu_blocks(xo, y).gpu_lanes(x)";
  const std::string in_turn = ".split(x, xo, x, 32).gpu_lanes(x)";
  expect_shuffles("sum(a(x + r, y))", rows, "xo", ".gpu_lanes(x)");
  expect_shuffles("a(x, y) + a(x + 5, y)", full, "xo", in_turn + ".unroll(xo)");
  expect_shuffles("sum(a(x + r, y) + a(x + 2, y + 1))", full, "xo", in_turn);
  expect_shuffles("a(x, y) + a(x + 9, y)", full, "xo", ".split(x, x, v, 2).gpu_lanes(x).vectorize(v)");
  expect_shuffles("a(x / 32 * 32 + i32(in(x, y)) % 32, y)", full, "xo", in_turn);
  expect_shuffles("a(x, y) + a(x + 3, y)",
                  ".split(x, xo, x, 64).split(x, x, v, 2).vectorize(v).gpu_blocks(xo, y).gpu_lanes(x)", "xo", in_turn);
  // Readers that are not on lanes themselves: one thread, and threads that fit in the warp.
  expect_shuffles("sum(a(x + r, y))", ".gpu_blocks(x, y)", "x", ".gpu_lanes(x)");
  expect_shuffles("a(x, y) + a(x + 2, y)", ".split(x, xo, x, 28).gpu_blocks(xo, y).gpu_threads(x)", "xo",
                  ".gpu_lanes(x)");
  // Three rows of 5 lanes, and two rows to a warp.
  expect_shuffles("a(x, y) + a(x + 1, y)",
                  ".tile(x, y, xo, yo, x, y, 4, 3).gpu_blocks(xo, yo).gpu_threads(y).gpu_lanes(x)", "y",
                  ".gpu_lanes(x)");
  expect_shuffles("a(x, y) + a(x + 2, y)",
                  ".tile(x, y, xo, yo, x, y, 14, 4).gpu_blocks(xo, yo).gpu_threads(y).gpu_lanes(x)", "xo",
                  ".gpu_threads(y).gpu_lanes(x)");
}

TEST(LowerShuffles, KeepsReadsOfMemoryUnderTheirGuards) {
  const Trace trace = resume("lower-shuffles", in_block("block(32, 1, 1)", R"(
      register a: f32[32] per warp
      threads(t < 32) { a[t] = f32(t)
        if t < w {
          let v = in[t]
          out[t] = 0.0f
          for i in 0..t % 3 { if in[t + i] < 0.5f { out[t] = out[t] + v*a[i32(in[t + 1]*31.0f)] } }
        } })"));
  EXPECT_EQ(failure_of(trace), "");
  EXPECT_EQ(faults_of(trace), "");
}

TEST(MeasureBlock, RefusesMoreLanesThanAWarpHas) {
  expect_refusal("measure-block", in_block("", "for t in 0..33 on lanes { out[0] = 1.0f }"),
                 "needs 33 lanes, but a warp has 32");
}

TEST(SplitStages, PassesAValueThatTheKernelChangesThroughSharedMemory) {
  const Trace trace = resume("split-stages", in_block("", R"(
      for t in 0..w on thread.x { out[t] = in[t] }
      let first = out[0]
      for t in 0..w on thread.x { out[t] = out[t] - first }
      for y in 0..2 on thread.y {
        if out[y*10 + 1] < out[y*10 + 2] {
          for t in 0..10 on thread.x { out[y*10 + t] = -out[y*10 + t] }
          for t in 0..10 on thread.x { out[y*10 + 9 - t] = out[y*10 + 9 - t] + first }
        }
      }
      for i in 0..min(i32(out[3]*2.0f) + 2, 3) { for t in 0..w on thread.x { out[t] = out[t] + 1.0f } })"));
  ASSERT_EQ(failure_of(trace), "");
  EXPECT_EQ(faults_of(trace), "");
  EXPECT_THAT(code_after(trace, "place-allocations"),
              AllOf(HasSubstr("shared first.value: f32[1]"), HasSubstr("shared condition.value: bool[2]")));
}

TEST(GatherBlocks, RunsWhatStandsBetweenBlockLoopsInEachBlock) {
  const std::string algorithm = R"(
    param w: i32 = 21;
    input in: f32[w, 9, 3];
    output out[w, 9, 3];
    scale(y, c) = in(0, y, c) + 1;
    out(x, y, c) = in(x, y, c) * scale(y, c);
    out.gpu_tile(x, y, xo, yo, xi, yi, 8, 4))";
  for (const char* schedule : {".reorder(xo, c, yo);", ".reorder(xo, c, yo).unroll(c);", "; scale.compute_at(out, yo);",
                               ".reorder(xo, c, yo); scale.compute_at(out, c).store_at(out, yo);"}) {
    const Trace trace = checked(algorithm + schedule);
    ASSERT_FALSE(trace.failure);
    EXPECT_TRUE(trace.after("gather-blocks").changed);
    EXPECT_EQ(trace.result().facts->kernels.size(), 1U);
    EXPECT_EQ(kernel_of(trace).shared_bytes, 0);
  }
}

TEST(HoistRegisters, RefusesAnIndexThatItCannotWorkOut) {
  expect_refusal("hoist-registers", in_block("block(4, 1, 1)", R"(
      register a: f32[4]
      for t in 0..4 on thread.x { a[bits_as_i32(f32(t)) % 4] = 1.0f })"),
                 "no telling which thread owns");
}

}  // namespace
}  // namespace stepwell
