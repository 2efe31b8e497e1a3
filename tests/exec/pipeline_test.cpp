#include "core/exec/check.h"
#include "passes/compile.h"
#include "tests/exec/pipelines.h"

namespace stepwell::testing {
namespace {

Trace lower(const std::string& text, const CompileOptions& options = {}) {
  return compile(SourceFile::from_text("test.pipe", text), options);
}

RunResult reference(const std::string& text, const Numbers& in = {}, const RunOptions& options = {}) {
  const Trace trace = lower(text);
  const Program& program = trace.after("source").program;
  Inputs inputs = complete_inputs(program);
  if (!in.empty()) inputs.arrays["in"] = array_of(inputs.arrays["in"].type, inputs.arrays["in"].extents, in);
  return simulate(program, inputs, options);
}

Numbers defined_by(const std::string& text, const Numbers& in = {}) {
  const RunResult result = reference(text, in);
  EXPECT_EQ(listed(result.findings), "");
  return numbers(result.outputs.at(0).array);
}

TEST(Reference, EvaluatesFunctionsAtAnyCoordinates) {
  EXPECT_EQ(defined_by("input in: i32[3]; output out[5]; edge = repeat_edge(in); out(x) = edge(x - 1)*10 + edge(x);",
                       {1, 2, 3}),
            (Numbers{11, 12, 23, 33, 33}));
  EXPECT_EQ(defined_by("output out[100, 2]; f(x, y) = x/1000 - y; out(x, y) = f((x - 50)*1000000, -y) + f(-x, y);"),
            tabulate(200, [](int i) { return (i % 100 - 50) * 1000 - (i % 100 > 0 ? 1 : 0); }));
}

TEST(Reference, RunsUpdatesInOrder) {
  // A histogram, then its running sum.
  EXPECT_EQ(defined_by("input in: u8[6]; output out[4]; rdom r(0, 6); rdom s(1, 3);"
                       "h(x) = 0; h(i32(in(r))) += 1; h(s) += h(s - 1); out(x) = h(3 - x);",
                       {0, 3, 3, 1, 0, 0}),
            (Numbers{6, 4, 4, 3}));
  // r.x changes fastest.
  EXPECT_EQ(defined_by("output out[1]; rdom r(1, 2, 0, 2); out(x) = 0; out(x) = out(x)*10 + r.x + 2*r.y;"),
            Numbers{1234});
  // Each row is a slice of its own, and what an update leaves alone shows through.
  EXPECT_EQ(
      defined_by("output out[4, 2]; rdom r(1, 2); out(x, y) = x + 10*y; out(r, y) = out(r - 1, y) + out(r + 1, y);"),
      (Numbers{0, 2, 5, 3, 10, 22, 35, 13}));
}

TEST(Reference, HonoursPredicatesAndEmptyDomains) {
  EXPECT_EQ(defined_by(
                "output out[5]; rdom r(0, 9); odd(x) = x%2; r.where(r < x && odd(r) == 1); out(x) = 100; out(x) += r;"),
            (Numbers{100, 100, 101, 101, 104}));
  EXPECT_EQ(defined_by("param n: i32 = 0; output out[2]; rdom r(0, 3, 0, n); out(x) = x; out(x) += 1 + r.x;"),
            (Numbers{0, 1}));
}

TEST(Reference, MultipliesMatrices) {
  EXPECT_EQ(defined_by("input in: f32[2, 2]; output out[2, 2]; rdom k(0, 2); out(x, y) = sum(in(k, y)*in(x, k));",
                       {1, 2, 3, 4}),
            (Numbers{7, 10, 15, 22}));
}

TEST(Reference, FollowsALongChainOnceForEachPoint) {
  // Without memory this would take 2^5000 steps, and with recursion a deep stack.
  std::string text = "output out[2]; f0(x) = x;\n";
  for (int i = 1; i <= 5000; ++i)
    text += fmt::format("f{0}(x) = (f{1}(x) + f{1}(1 - x))/2 + 1; f{0}.compute_root();\n", i, i - 1);
  EXPECT_EQ(defined_by(text + "out(x) = f5000(x) + x;"), (Numbers{5000, 5001}));
}

TEST(Reference, ReportsAReadOutsideAnInput) {
  EXPECT_EQ(listed(reference("input in: f32[4, 2];\noutput out[4, 2];\nout(x, y) = in(x + 1, y);").findings),
            "line 3: out-of-bounds ×2: in[4, 0] is read, outside in[0..4, 0..2]\n");
}

TEST(Reference, KeepsToItsBudget) {
  const std::string sum = "output out[1]; rdom r(0, 2000000000, 0, 2000000000); f(x) = x; out(x) = 0;";
  EXPECT_TRUE(
      mentions(error_of([&] { reference(sum + "out(x) += r.x - r.y;", {}, {.budget = {.seconds = 0.02}}); }).what(),
               "time budget"));
  EXPECT_TRUE(mentions(
      error_of([&] { reference(sum + "out(x) += f(r.x);", {}, {.budget = {.memory_bytes = 1 << 20}}); }).what(),
      "the values of f"));
}

CheckResult check_blur(CompileOptions options) {
  options.values = {{"w", "70"}, {"h", "37"}};
  const Trace trace = lowered(tiled_blur, options);
  return check(trace, complete_inputs(trace.result().program));
}

TEST(CheckPipeline, EverySnapshotOfTheBlurAgreesWithItsDefinition) {
  const CheckResult result = check_blur({});
  EXPECT_EQ(listed(result.findings), "");
  EXPECT_EQ(result.verdict, Verdict::Ok);
  for (const SnapshotCheck& row : result.snapshots) {
    const bool lacks_bounds = row.name == "build-loops" || row.name == "place-prefetch";
    EXPECT_EQ(row.verdict, lacks_bounds ? Verdict::NotRunnable : Verdict::Ok) << row.name;
  }
}

TEST(CheckPipeline, WithoutBarriersTheBlurRacesOnceItsThreadsAreFused) {
  const CheckResult result = check_blur({.skip = {"insert-barriers"}});
  EXPECT_EQ(result.verdict, Verdict::Fault);
  EXPECT_EQ(result.first_bad_pass, "fuse-threads");
  ASSERT_EQ(result.findings.size(), 1) << listed(result.findings);
  EXPECT_EQ(result.findings[0].kind, FindingKind::Race);
  EXPECT_EQ(result.findings[0].buffer, "bx");
  EXPECT_EQ(result.findings[0].where().line, 6);
  EXPECT_EQ(result.snapshots.back().verdict, Verdict::Fault);
}

}  // namespace
}  // namespace stepwell::testing
