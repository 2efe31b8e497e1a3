#include "core/ir/traverse.h"
#include "tests/passes/one_kernel.h"

namespace stepwell::testing {
namespace {

std::string stencil(const std::string& border, const std::string& schedule) {
  return fmt::format(R"(
    param w: i32 = 43; param h: i32 = 14;
    input in: i32[w, h]; output out[w, h];
    e = {};
    f(x, y) = e(x - 1, y) + 2*e(x, y) + 3*e(x + 1, y) + 4*e(x + 2, y);
    out(x, y) = f(x, y - 1) + 5*f(x, y + 1);
    {})",
                     border, schedule);
}

const std::string tiled = "out.gpu_tile(x, y, xo, yo, xi, yi, 8, 4);";
const std::string staged = tiled + "f.compute_at(out, xo).gpu_threads(x, y);";

/// The first version that the pass made, as text; empty if it made none.
std::string steady_state(const Trace& trace) {
  const Program& program = trace.after("partition-blocks").program;
  std::string text;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (stmt.origin()->pass != "partition-blocks" || !text.empty()) return;
    for_each_stmt(stmt.as<If>()->then_body, [&](const Stmt& inner) {
      if (inner.as<If>() != nullptr) text += "if ";
      for_each_expr(inner, [&](const Expr& expr) { text += to_string(expr) + "\n"; });
    });
  });
  return text;
}

TEST(PartitionBlocks, AnInteriorBlockHasNoClampsOrGuards) {
  for (const char* border : {"repeat_edge(in)", "mirror_image(in)", "repeat_image(in)", "constant_exterior(in, 7)"}) {
    const Trace trace = checked(stencil(border, tiled));
    const std::string steady = steady_state(trace);
    EXPECT_TRUE(says(steady, "in["));
    for (const char* word : {"if ", "min(", "max(", "clamp(", "select(", "%"})
      EXPECT_FALSE(says(steady, word)) << border << ": " << steady;
    EXPECT_TRUE(says(remarks_in(trace, "partition-blocks"), ">= 1 && xo*8 + 10 <= w && yo*4 + 5 <= h; the blocks"));
  }
}

TEST(PartitionBlocks, TheTestHoldsAtOtherSizesToo) {
  const Trace split = lower(stencil("mirror_image(in)", staged));
  const Program& whole = split.after("guard-threads").program;
  ASSERT_NE(steady_state(split), "");
  for (const int w : {1, 8, 9, 17, 18, 19, 26}) {
    for (const int h : {1, 8, 9, 10}) {
      const Inputs sizes = {
          .params = {{"w", Scalar::from_integer(types::i32, w)}, {"h", Scalar::from_integer(types::i32, h)}}};
      const RunResult result = run_checked(split.result().program, sizes);
      EXPECT_TRUE(result.findings.empty());
      EXPECT_EQ(result.outputs.at(0).array, run_checked(whole, sizes).outputs.at(0).array) << w << "×" << h;
    }
  }
}

TEST(PartitionBlocks, BarriersAndStorageAreNotRepeated) {
  const Trace trace = checked(stencil("repeat_edge(in)", staged));
  ASSERT_NE(steady_state(trace), "");
  int barriers = 0;
  int allocations = 0;
  for_each_stmt(trace.result().program.kernels.at(0).body, [&](const Stmt& stmt) {
    barriers += stmt.as<Barrier>() != nullptr ? 1 : 0;
    allocations += stmt.as<Allocate>() != nullptr ? 1 : 0;
  });
  EXPECT_EQ(barriers, 1);
  EXPECT_EQ(allocations, 1);
}

TEST(PartitionBlocks, AGatherBecomesADenseVector) {
  const std::string steady =
      steady_state(checked(stencil("repeat_edge(in)", "out.vectorize(x, 4).gpu_tile(x, y, xo, yo, xi, yi, 2, 4);")));
  EXPECT_TRUE(says(steady, "in[ramp("));
  EXPECT_FALSE(says(steady, "clamp(")) << steady;
}

TEST(PartitionBlocks, CopiesMustBeWorthTheirSizeToTheKernel) {
  const auto remarks_with = [](int side, int steps) {
    return remarks_in(lower(fmt::format(R"(
      param w: i32 = 400; input in: i32[w, w]; output out[w, w]; rdom r(-1, {0}, -1, {0}); rdom k(0, {1});
      e = repeat_edge(in);
      f(x, y) = sum(e(x + r.x, y + r.y) * (r.x + r.y) * r.x);
      out(x, y) = sum(f(x, y) / (k + 1));
      out.gpu_tile(x, y, xo, yo, xi, yi, 8, 4); f.compute_at(out, xo).gpu_threads(x, y);)",
                                        side, steps)),
                      "partition-blocks");
  };
  EXPECT_TRUE(says(remarks_with(5, 2), "f gets a steady state without 4 clamps"));
  EXPECT_TRUE(says(remarks_with(5, 500), "that is a small part of the kernel's work"));
  EXPECT_TRUE(says(remarks_with(16, 2), "may add only 2000 nodes"));
}

TEST(PartitionBlocks, SplitsOnlyWhereItPays) {
  const auto remarks_on = [](const std::string& value) {
    const Trace trace =
        checked(fmt::format("param w: i32 = 43; input in: i32[w]; output out[w]; rdom r(1, 50);\nout(x) = {};\n"
                            "out.gpu_tile(x, xo, xi, 8);",
                            value));
    EXPECT_FALSE(trace.after("partition-blocks").changed) << value;
    return remarks_in(trace, "partition-blocks");
  };
  EXPECT_EQ(remarks_on("in(x) + 1"), "");
  EXPECT_EQ(remarks_on("in(clamp(in(x), 0, w - 1)) + x % 3"), "");
  EXPECT_TRUE(says(remarks_on("in(max(x - 1, 0))"), "out keeps 1 clamp in every block, because the test"));
  // These clamps would move out of the loop in any case.
  EXPECT_TRUE(says(remarks_on("sum(in(max(x - 1, 0)) * r + in(max(x - 2, 0)) / r + r*r)"), "keeps 2 clamps"));
  std::string heavy = "in(max(x - 1, 0)) + in(max(x - 2, 0)) + in(max(x - 3, 0))";
  for (int i = 0; i < 40; ++i) heavy = fmt::format("({}) / 3 + in(x)", heavy);
  EXPECT_TRUE(says(remarks_on(heavy), "that is a small part of its work"));
}

}  // namespace
}  // namespace stepwell::testing
