#include "core/exec/check.h"

#include <cmath>

#include "core/exec/check/reassociation.h"
#include "core/exec/compare.h"
#include "core/ir/traverse.h"
#include "core/trace/driver.h"
#include "passes/compile.h"
#include "tests/exec/helpers.h"

namespace stepwell::testing {
namespace {

Program keep(const Program& program, PassContext& /*context*/) {
  return program;
}

Program rewrite(const Program& program, Op op, FunctionRef<Expr(const Expr&, const Expr&)> replacement) {
  return program.with_body(map_all_exprs(program.body, [&](const Expr& expr) {
    return map_nodes(
        expr, [&](const Expr& node) { return node->op == op ? replacement(node->args[0], node->args[1]) : node; });
  }));
}

Program commute(const Program& program, PassContext& /*context*/) {
  return rewrite(program, Op::Add, [](const Expr& a, const Expr& b) { return b + a; });
}

/// Wrong for negative numbers.
Program truncate(const Program& program, PassContext& /*context*/) {
  return rewrite(program, Op::Div, [](const Expr& a, const Expr& b) { return binary(Op::DivTrunc, a, b); });
}

Program refuse(const Program& /*program*/, PassContext& /*context*/) {
  throw refusal({}, "too hard");
}

using Run = Program (*)(const Program&, PassContext&);

/// Checks a program through passes named "1", "2", …
CheckResult check_through(const std::string& text, const std::vector<Run>& runs, const RunOptions& options = {},
                          Inputs given = {}) {
  std::vector<Pass> passes;
  passes.reserve(runs.size());
  for (const Run run : runs) passes.push_back({.name = std::to_string(passes.size() + 1), .run = run});
  const auto parse = [&](const SourceFile&) {
    Snapshot snapshot;
    snapshot.program = loop_program(text);
    snapshot.program.next_pass = "1";
    snapshot.facts = std::make_shared<Facts>();
    return snapshot;
  };
  const Trace trace = run_passes({}, parse, passes, {});
  return check(trace, complete_inputs(trace.snapshots.at(0).program, std::move(given)), options);
}

std::string verdicts(const CheckResult& result) {
  std::string text(to_string(result.verdict));
  for (const SnapshotCheck& row : result.snapshots)
    text += fmt::format("; {}{}", to_string(row.verdict), row.reused ? " again" : "");
  return text;
}

const std::string halving =
    "\noutput out: i32[3, 2]\nfor y in 0..2 on block.x {\nfor x in 0..3 on thread.x {\nout[x, y] = (x + y*-4)/2\n}\n}";

TEST(Check, PassesThatKeepTheResultAreOk) {
  const CheckResult result = check_through(halving, {keep, commute, keep});
  EXPECT_EQ(verdicts(result), "ok; ok; ok again; ok; ok again");
  EXPECT_EQ(result.first_bad_pass, "");
  EXPECT_TRUE(result.findings.empty());
}

TEST(Check, NamesAWrongPassAndItsFirstWrongElement) {
  for (const int workers : {1, 3}) {
    const CheckResult result = check_through(halving, {commute, truncate, keep, commute}, {.workers = workers});
    EXPECT_EQ(verdicts(result), "fault; ok; ok; fault; fault again; fault");
    EXPECT_EQ(result.first_bad_pass, "2");
    EXPECT_EQ(listed(result.findings),
              "line 2: mismatch ×1: out[1, 1] is -1, but should be -2; thread 1 of block 1 wrote it on line 5\n");
    EXPECT_EQ(result.findings.at(0).pass, "2");
  }
}

TEST(Check, IsNeverOkWithoutHavingRunEverything) {
  const CheckResult late = check_through(halving, {commute}, {.budget = {.seconds = 0}});
  EXPECT_EQ(verdicts(late), "unknown; unknown; unknown");
  EXPECT_TRUE(mentions(late.reason, "time budget"));
  EXPECT_EQ(check_through(halving, {commute}, {.budget = {.memory_bytes = 100}}).verdict, Verdict::Unknown);
  EXPECT_EQ(verdicts(check_through(halving, {commute, refuse})), "unknown; ok; ok");
  EXPECT_EQ(verdicts(check_through("\nalloc t: i32[?]", {keep})), "unknown; not runnable; not runnable again");
}

TEST(Check, SnapshotsThatDoNotFitSideBySideRunOneByOne) {
  const std::string text = "\noutput out: i32[200000]\nfor x in 0..200000 {\nout[x] = x + 1\n}";
  EXPECT_EQ(
      check_through(text, {commute, commute, commute}, {.budget = {.memory_bytes = 1'500'000}, .workers = 3}).verdict,
      Verdict::Ok);
}

TEST(Check, PassesOnRefusalsAndCancellation) {
  EXPECT_TRUE(mentions(refusal_of([] { check_through("\nrequire false, \"no\"", {keep}); }), "no"));
  const RunOptions options;
  options.cancellation.request();
  EXPECT_EQ(error_of([&] { check_through(halving, {commute}, options); }).kind, ErrorKind::Cancelled);
}

TEST(Check, ABadAccessThatRandomDataSteersIsANote) {
  const auto lookup = [](const std::string& index) {
    return "\ninput at: i32[9]\ninput table: i32[4]\noutput out: i32[9]\nfor x in 0..9 {\nlet i = " + index +
           "\nout[x] = table[i] + 1\n}";
  };
  const CheckResult invented = check_through(lookup("at[x]"), {commute});
  EXPECT_EQ(verdicts(invented), "ok; ok; ok");
  EXPECT_TRUE(mentions(listed(invented.findings), "line 7: note out-of-bounds"));
  const CheckResult given =
      check_through(lookup("at[x]"), {commute}, {}, {.arrays = {{"at", array_of(types::i32, {9}, {4})}}});
  EXPECT_EQ(given.first_bad_pass, "source");
  EXPECT_EQ(given.findings.size(), 1);
  EXPECT_EQ(check_through(lookup("x"), {commute}).first_bad_pass, "source");
}

/// Runs the loop over the terms backwards.
Program reverse(const Program& program, PassContext& /*context*/) {
  return program.with_body(map_stmts(program.body, [](const Stmt& stmt, Block& out) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) return out.push_back(stmt);
    const Expr mirrored = loop->range.end - 1 - loop->var;
    out.push_back(stmt.rewritten(loop->over(loop->range, substitute(loop->body, {{loop->var, mirrored}}))));
  }));
}

Program drop_a_term(const Program& program, PassContext& /*context*/) {
  return program.with_body(map_stmts(program.body, [](const Stmt& stmt, Block& out) {
    const auto* loop = stmt.as<For>();
    out.push_back(loop == nullptr ? stmt : stmt.rewritten(loop->over({1, loop->range.end}, loop->body)));
  }));
}

TEST(Check, OnlyAtomicSumsMayBeReorderedAndNoneMayLoseATerm) {
  const auto sum = [](const std::string& update) {
    return "\ninput in: f32[4000]\noutput out: f32[1]\nout[0] = 0.0f\nfor i in 0..4000 {\n" + update +
           " (in[i] + 0.5f)\n}";
  };
  EXPECT_EQ(check_through(sum("out[0] = out[0] +"), {reverse}).first_bad_pass, "1");
  EXPECT_EQ(verdicts(check_through(sum("atomic out[0] +="), {reverse, drop_a_term})), "fault; ok; ok; fault");
}

TEST(Check, OnlyOutputsThatAReorderedSumFeedsGetATolerance) {
  const Trace trace = compile(SourceFile::from_text("test.pipe", R"(
    input in: f32[50, 20];
    output mean[1];
    output copy[1];
    rdom r(0, 50, 0, 20);
    total(x) = 0.0f;
    total(x) += in(r.x, r.y);
    mean(x) = total(x) / 1000;
    copy(x) = in(x, 0);
    total.compute_root().update(0).atomic().gpu_threads(r.y).gpu_blocks(x);)"));
  ASSERT_FALSE(trace.failure) << trace.failure->what();
  const Program& source = trace.snapshots[0].program;
  const std::map<std::string, Tolerance> loose = exec::reassociated_outputs(source, {});
  ASSERT_EQ(loose.size(), 1U);
  EXPECT_NEAR(loose.at("mean").f32, 3e-5, 1e-6);
  EXPECT_EQ(check(trace, complete_inputs(source, {})).verdict, Verdict::Ok);
}

TEST(Compare, IntegersAreExactAndFloatsHaveATolerance) {
  const auto differ = [](Type type, const Numbers& got, const Numbers& right, Tolerance tolerance) {
    const Extents extents = {std::ssize(got)};
    return compare_arrays("a", array_of(type, extents, got), array_of(type, extents, right), tolerance).has_value();
  };
  EXPECT_TRUE(differ(types::i32, {1000001}, {1000000}, native_tolerance));
  EXPECT_FALSE(differ(types::i32, {-1, 1}, {0, 0}, {.integers = 1}));
  EXPECT_TRUE(differ(types::u8, {255}, {0}, {.integers = 1}));
  EXPECT_FALSE(differ(types::f16, {1.002}, {1}, native_tolerance));
  EXPECT_TRUE(differ(types::f16, {1.02}, {1}, native_tolerance));
  EXPECT_TRUE(differ(types::f32, {1.0000001}, {1}, simulated_tolerance));
  EXPECT_FALSE(differ(types::f32, {-NAN, -0.0, INFINITY}, {NAN, 0, INFINITY}, simulated_tolerance));
  EXPECT_FALSE(differ(types::f32, {1.00001, 1e-7}, {1, 0}, native_tolerance));
  EXPECT_TRUE(differ(types::f64, {1.00001}, {1}, native_tolerance));
  EXPECT_TRUE(differ(types::f32, {NAN}, {1}, native_tolerance));
  EXPECT_TRUE(differ(types::f32, {1}, {INFINITY}, native_tolerance));
  EXPECT_TRUE(differ(types::f32, {2e-9}, {1e-9}, native_tolerance));
  EXPECT_TRUE(differ(types::f32, {1e30, 2}, {1e30, 1}, native_tolerance));
  EXPECT_TRUE(compare_arrays("a", Array::zeros(types::u8, {2, 3}), Array::zeros(types::u8, {3, 2}), native_tolerance));
}

}  // namespace
}  // namespace stepwell::testing
