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

std::string remarks_on_producer(const std::string& definitions, const std::string& value) {
  return remarks_in(lower(fmt::format("input in: i32[512]; output out[256]; rdom r(1, 255);\n{}\nout(x) = {};\n"
                                      "out.gpu_tile(x, xo, xi, 64); f.compute_at(out, xo);",
                                      definitions, value)),
                    "measure-block");
}

TEST(Review, TheRemedyForOneThreadFitsItsWork) {
  EXPECT_TRUE(says(remarks_on_producer("f(x) = in(x);", "f(x)"), "spread its loops over the block with gpu_threads"));
  EXPECT_TRUE(says(remarks_on_producer("f(x) = 0; f(x) += in(r);", "f(0)"), "so apply rfactor or atomic"));
  const std::string one_point = remarks_on_producer("f(x) = in(x) * 2;", "f(0) + x");
  EXPECT_TRUE(says(one_point, "note: f is computed by one thread"));
  EXPECT_FALSE(says(one_point, "warning"));
  EXPECT_TRUE(says(remarks_on_producer("f(x) = in(x); f(r) += f(r - 1); f.gpu_threads(x);", "f(x)"),
                   "f.update(0) is computed by one thread while the rest of the block waits; each step reads"));
}

TEST(Review, ASingleThreadThatWasAskedForGetsOnlyANote) {
  const std::string algorithm = "output out[64];\nout(x) = x;\n";
  EXPECT_EQ(remarks_in(lower(algorithm + "out.gpu_single_thread();"), "measure-block"),
            "note: out runs on a single thread, as its schedule asks\n");
  EXPECT_EQ(remarks_in(lower("output out[1];\nout(x) = x;\nout.gpu_blocks(x);"), "measure-block"),
            "note: out runs on a single thread, and has too little work to spread\n");
  EXPECT_TRUE(says(remarks_in(lower(algorithm + "out.split(x, xo, xi, 64).gpu_blocks(xo);"), "measure-block"),
                   "warning: each block of out has a single thread"));
}

TEST(Review, UpdatesCopiesAndTuplesHaveNamesOfTheirOwn) {
  const Trace trace = lower(R"(
    input in: i32[65, 2]; output out[64, 2];
    f(x, y) = {in(x, y), x};
    f(x, y) = {f(x, y)[0] + 1, f(x, y)[1] * 2};
    out(x, y) = f(x, y)[0] + f(x + 1, y)[1];
    out.split(x, xo, xi, 32).reorder(xi, y, xo).unroll(y).gpu_blocks(xo).gpu_threads(xi);
    f.compute_at(out, y).gpu_threads(x).update().gpu_threads(x);)");
  std::string names;
  for (const StageFacts& stage : kernel_of(trace).stages) names += stage.name + "; ";
  EXPECT_EQ(names, "f; f.update(0); out; f (copy 2); f.update(0) (copy 2); out (copy 2); ");
}

TEST(Review, OccupancyCountsInTheArchitecturesUnits) {
  // Six blocks would fit in units of 128 bytes, but sm_75 has units of 256.
  const Trace trace = lower_kernel("128", "shared f: i32[2720]\n" + stage(128, "f[x] = x"),
                                   {.architecture = &find_architecture("sm_75")});
  EXPECT_TRUE(says(remarks_in(trace, "review-kernels"), "holds 5 blocks"));
}

}  // namespace
}  // namespace stepwell::testing
