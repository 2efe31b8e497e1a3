#include <algorithm>

#include "core/exec/check.h"
#include "core/exec/input_files.h"
#include "core/ir/pipeline.h"
#include "core/ir/traverse.h"
#include "tests/exec/pipelines.h"

namespace stepwell::testing {
namespace {

CheckResult check_with(const Trace& trace, const InputRequest& request = {}, const RunOptions& options = {}) {
  return check(trace, load_inputs(trace.snapshots.front().program, request), options);
}

std::string trials_of(const CheckResult& result) {
  std::string text;
  for (const SizeTrial& trial : result.trials) {
    text += fmt::format("{}: {}\n", describe_sizes(trial.sizes), to_string(trial.verdict));
  }
  return text;
}

/// Changes the snapshots from `pass` on, as a faulty pass would have.
void sabotage(Trace& trace, std::string_view pass, FunctionRef<void(const Stmt&, Block&)> rewrite) {
  const auto first = std::ranges::find(trace.snapshots, pass, &Snapshot::name);
  trace.snapshots.erase(first + 1, trace.snapshots.end());
  first->program.body = map_stmts(first->program.body, rewrite);
}

constexpr auto drop_guards = [](const Stmt& stmt, Block& out) {
  const auto* guard = stmt.as<If>();
  append(out, guard != nullptr ? guard->then_body : Block{stmt});
};

const char* const doubling = R"(param n: i32 = 64;
input in: f32[n];
output out[n];
out(x) = in(x) * 2;
out.gpu_tile(x, xo, xi, 32);
)";

TEST(AwkwardSizes, AreOneATileLessAndPlusOneAndAPrime) {
  const CheckResult result = check_with(lowered(tiled_blur));
  EXPECT_EQ(result.verdict, Verdict::Ok);
  EXPECT_EQ(trials_of(result), "h = 1, w = 1: ok\nh = 7, w = 31: ok\nh = 9, w = 33: ok\nh = 17, w = 67: ok\n");
  EXPECT_TRUE(result.findings.empty());
}

TEST(AwkwardSizes, LeavePinnedParamsAlone) {
  const std::map<std::string, std::string> one = {{"w", "40"}};
  EXPECT_EQ(trials_of(check_with(lowered(tiled_blur, {.values = one}), {.values = one})),
            "h = 1: ok\nh = 7: ok\nh = 9: ok\nh = 17: ok\n");
  const std::map<std::string, std::string> both = {{"w", "40"}, {"h", "3"}};
  EXPECT_EQ(trials_of(check_with(lowered(tiled_blur, {.values = both}), {.values = both})), "");
}

TEST(AwkwardSizes, FindAMissingGuardThatTheDefaultSizeHides) {
  Trace trace = lowered(doubling);
  sabotage(trace, "fuse-threads", drop_guards);
  const CheckResult result = check_with(trace);
  EXPECT_EQ(result.first_bad_pass, "fuse-threads");
  ASSERT_FALSE(result.findings.empty());
  EXPECT_EQ(result.findings[0].kind, FindingKind::OutOfBounds);
  EXPECT_EQ(describe_sizes(result.findings[0].sizes), "n = 1");
  EXPECT_EQ(result.snapshots.back().reason, "with n = 1");
  EXPECT_EQ(check_with(trace, {.values = {{"n", "64"}}}).verdict, Verdict::Ok);
}

TEST(AwkwardSizes, ThatTheProgramRefusesAreNoFault) {
  std::string text = doubling;
  text.replace(text.find("32)"), 3, "32, TailStrategy::RoundUp)");
  const CheckResult result = check_with(lowered(text));
  EXPECT_EQ(result.verdict, Verdict::Ok);
  EXPECT_EQ(trials_of(result),
            "n = 1: not runnable\nn = 31: not runnable\nn = 33: not runnable\nn = 67: not runnable\n");
  EXPECT_TRUE(result.findings.empty());
}

TEST(AwkwardSizes, MakeABadAccessOfTheSourceOnlyANote) {
  const CheckResult result =
      check_with(lowered("param n: i32 = 64;\ninput in: f32[n];\noutput out[n];\nout(x) = in(x) + in(20);\n"
                         "out.gpu_tile(x, xo, xi, 32);"));
  EXPECT_EQ(result.verdict, Verdict::Ok);
  EXPECT_TRUE(mentions(trials_of(result), "n = 1: not runnable\nn = 31: ok"));
  EXPECT_TRUE(mentions(listed(result.findings), "line 4: note out-of-bounds"));
  EXPECT_TRUE(result.excused_bad_access());
}

TEST(AwkwardSizes, CountAgainstTheBudget) {
  EXPECT_EQ(check_with(lowered(tiled_blur), {}, {.budget = {.seconds = 1e-9}}).verdict, Verdict::Unknown);
  // The user's own size fits, and the prime does not.
  const Trace trace = lowered(
      "param n: i32 = 1;\ninput in: f64[n, 100];\noutput out[n];\nout(x) = in(x, 0);\n"
      "out.split(x, xo, xi, 128);");
  const RunOptions tight = {.budget = {.memory_bytes = 150'000}};
  EXPECT_EQ(check_with(trace, {.values = {{"n", "1"}}}, tight).verdict, Verdict::Ok);
  EXPECT_EQ(check_with(trace, {}, tight).verdict, Verdict::Unknown);
}

TEST(Mismatch, NamesTheFirstWrongElementBothValuesAndItsWriter) {
  Trace trace = lowered("output out[70];\nout(x) = x;\nout.gpu_tile(x, xo, xi, 32);");
  sabotage(trace, "guard-threads", [](const Stmt& stmt, Block& out) {
    const auto* store = stmt.as<Store>();
    out.push_back(store == nullptr ? stmt
                                   : stmt.rewritten(Store{store->buffer, store->indices, min(store->value, 36)}));
  });
  const CheckResult result = check_with(trace);
  EXPECT_EQ(result.first_bad_pass, "guard-threads");
  EXPECT_EQ(listed(result.findings),
            "line 1: mismatch ×33: out[37] is 36, but should be 37; thread 5 of block 1 wrote it on line 2\n");
}

TEST(Mismatch, IsFoundInWhatRfactorMadeOfTheDefinitions) {
  Trace trace = lowered(
      "input in: f32[64];\noutput out[1];\nrdom r(0, 64);\nout(x) = 0.0f;\nout(x) += in(r);\n"
      "out.update().split(r, ro, ri, 8).rfactor(ri, u).compute_root();");
  EXPECT_EQ(check_with(trace).verdict, Verdict::Ok);
  Pipeline short_by_one = *trace.snapshots[0].program.pipeline;
  Range& merged = short_by_one.functions.back().definitions.back().domain->ranges[0];
  merged.end = merged.end - 1;
  trace.snapshots.resize(1);
  trace.snapshots[0].program.pipeline = std::make_shared<Pipeline>(short_by_one);
  const CheckResult result = check_with(trace);
  EXPECT_EQ(result.first_bad_pass, "source");
  EXPECT_TRUE(mentions(listed(result.findings), "before rfactor"));
}

}  // namespace
}  // namespace stepwell::testing
