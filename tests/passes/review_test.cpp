#include "tests/passes/helpers.h"
#include "tests/passes/one_kernel.h"

namespace stepwell::testing {
namespace {

/// What review-kernels says of a two-stage stencil with this schedule.
std::string review(const std::string& schedule, int radius = 1, const CompileOptions& options = {}) {
  const Trace trace = lower(fmt::format("output out[2048, 512];\nf(x, y) = f32(x)*f32(y);\n"
                                        "out(x, y) = f(x, y) + f(x + {0}, y + {0});\n{1}",
                                        2 * radius, schedule),
                            options);
  EXPECT_FALSE(trace.after("review-kernels").changed);
  return remarks_in(trace, "review-kernels");
}

std::string tiled(int columns, int rows) {
  return fmt::format("out.gpu_tile(x, y, xo, yo, xi, yi, {}, {});\n", columns, rows);
}

constexpr const char* staged = "f.compute_at(out, xo).gpu_threads(x, y);";

TEST(Review, AGoodScheduleGetsNoWarning) {
  EXPECT_EQ(review(tiled(32, 8)), "");
  EXPECT_EQ(review(tiled(30, 6) + staged), "");
  EXPECT_EQ(review(tiled(32, 8) + staged),
            "note: the block of out has 340 threads, which is no multiple of a warp's 32, so 12 of its 352 lanes never "
            "work; that is the price of a producer wider than out's tile\n");
}

TEST(Review, ATileThatFillsNoWholeWarps) {
  EXPECT_EQ(review(tiled(10, 10)),
            "warning: the block of out has 100 threads, which is no multiple of a warp's 32, so 28 of its 128 lanes "
            "never work; choose a tile for out (now 10×10 over xi and yi) that makes it 128 threads\n");
}

TEST(Review, ThreadsThatMostlyWait) {
  const std::string remarks = review(tiled(8, 8) + staged, 12);
  EXPECT_TRUE(says(remarks, "warning: out uses 64 of the block's 1024 threads"));
  EXPECT_TRUE(says(remarks, "split f's x loop, which sets thread.x to 32"));
  EXPECT_TRUE(says(review(tiled(32, 8) + "f.compute_at(out, xo).gpu_threads(y);"), "spread f over more threads"));
}

TEST(Review, ANarrowStageThatIsSoonOverGetsOnlyANote) {
  const std::string body =
      "shared f: i32[4]\n" + stage(4, "f[x] = x") + stage(64, "for k in 0..w { out[x] = f[k % 4] }");
  EXPECT_TRUE(says(remarks_in(lower_kernel("64", body), "review-kernels"), "note: f uses 4 of the block's 64 threads"));
}

TEST(Review, SharedMemoryThatCutsOccupancy) {
  const std::string schedule =
      tiled(32, 8) + "f.compute_at(out, xo).tile(x, y, xo, yo, xi, yi, 32, 8).gpu_threads(xi, yi);";
  EXPECT_EQ(review(schedule, 20), "");
  EXPECT_TRUE(says(review(schedule, 36), "note: with 33280 bytes of shared memory each"));
  EXPECT_EQ(
      review(schedule, 60),
      "warning: with 77824 bytes of shared memory each, a multiprocessor of sm_90 holds 2 blocks of out and not 8, "
      "which cuts occupancy to at most 25%; shrink the tile, or compute f (77824 bytes) at an inner loop or at "
      "the root: at 45568 bytes, 5 blocks would fit\n");
  EXPECT_TRUE(
      says(review(schedule, 36, {.architecture = &find_architecture("sm_75")}), "holds 1 block of out and not 4"));
}

}  // namespace
}  // namespace stepwell::testing
