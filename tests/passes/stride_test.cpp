#include "core/ir/traverse.h"
#include "tests/passes/one_kernel.h"

namespace stepwell::testing {
namespace {

/// A block for each row, whose two threads swap their values of f.
std::string rows(int height, const std::string& memory = "GPUShared") {
  return fmt::format(R"(
    param h: i32 = {};
    output out[2, h];
    f(x, y) = x + 2*y;
    out(x, y) = f(1 - x, y) + f(x, y)*3;
    out.gpu_tile(x, y, xo, yo, xi, yi, 2, 1);
    f.compute_at(out, xo).gpu_threads(x).store_in(MemoryType::{});)",
                     height, memory);
}

RunResult run_with_height(const Program& program, int height) {
  return run_checked(program, {.params = {{"h", Scalar::from_integer(types::i32, height)}}});
}

TEST(Strides, AGridPastTheLimitIsOneLaunch) {
  const Trace trace = checked("output out[2, 65538];\nout(x, y) = x + 2*y;\nout.gpu_tile(x, y, xo, yo, xi, yi, 2, 1);");
  EXPECT_TRUE(says(code_after(trace, "outline-kernels"), "for yo.lap in 0..(65537 - block.y)/65535 + 1 {"));
  EXPECT_EQ(kernel_of(trace).grid, (Size3{1, 65535, 1}));
  EXPECT_TRUE(kernel_of(trace).barriers.empty());
  EXPECT_EQ(std::ranges::count(run_checked(trace.result().program).events, RunEvent::Kind::Launch, &RunEvent::kind), 1);
}

TEST(Strides, ABarrierPartsTheLapsThatShareStorage) {
  for (const std::string memory : {"GPUShared", "Heap"}) {
    const Trace trace = lower(rows(65537, memory));
    ASSERT_EQ(kernel_of(trace).barriers.size(), 2U);
    const BarrierFacts& last = kernel_of(trace).barriers[1];
    EXPECT_TRUE(last.on_back_edge);
    EXPECT_EQ(last.fences.fences_global, memory == "Heap");
    Program program = trace.result().program;
    EXPECT_TRUE(run_checked(program).findings.empty());
    program.kernels[0].body = map_stmts(program.kernels[0].body, [&](const Stmt& stmt, Block& out) {
      if (stmt.origin() != last.origin) out.push_back(stmt);
    });
    EXPECT_TRUE(races(program));
  }
}

TEST(Strides, TheSameKernelServesASmallGrid) {
  EXPECT_EQ(run_with_height(lower(rows(70000)).result().program, 5).outputs.at(0).array,
            run_checked(lower(rows(5)).result().program).outputs.at(0).array);
}

TEST(Strides, AGridWithinTheLimitHasNone) {
  const Trace trace = lower(rows(65535));
  EXPECT_EQ(code_after(trace, "outline-kernels").find("lap"), std::string::npos);
  EXPECT_EQ(kernel_of(trace).barriers.size(), 1U);
  EXPECT_THROW(run_with_height(trace.result().program, 65536), Error);
}

TEST(Strides, AGridThatDiffersFromLaunchToLaunchGoesByItsLargest) {
  const auto strides = [](int scale) {
    const Trace trace = resume("outline-kernels", fmt::format(R"(
      for i in 0..w {{ gpu k block(1) {{ for b in 0..i*{} on block.z {{ threads(tx < 1) {{ out[b] = 0.0f }} }} }} }})",
                                                              scale));
    return code_after(trace, "outline-kernels").find("for b.lap") != std::string::npos;
  };
  EXPECT_FALSE(strides(3449));
  EXPECT_TRUE(strides(3450));
}

}  // namespace
}  // namespace stepwell::testing
