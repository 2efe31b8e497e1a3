#include "core/exec/check.h"
#include "core/ir/pipeline.h"
#include "tests/frontend/harness.h"

namespace stepwell {
namespace {

/// An update of `out[7]` over 45 points, which no tile divides.
std::string update(const std::string& start, const std::string& statement) {
  return "param n: i32 = 45; input in: i32[n]; output out[7]; rdom r(0, n);\nout(x) = " + start + ";\n" + statement +
         "\n";
}

TEST(Atomic, TakesAnyArrangementOfOneOperation) {
  const auto expect_store = [](const std::string& start, const std::string& statement, const std::string& store) {
    const Trace trace = expect_same_result(update(start, statement), "out.update().gpu_tile(r, ro, ri, 8).atomic();");
    expect_lines(trace, "build-loops", {store});
  };
  expect_store("0", "out(in(r) % 7) += 1;", "atomic out[in[r] % 7] += 1");
  expect_store("0", "out(r % 7) -= in(r);", "+= 0 - in[r]");
  expect_store("0", "out(0) = r - (in(r) - out(0)) + 2;", "+= r - in[r] + 2");
  expect_store("50", "out(r % 7) = min(in(r), out(r % 7), r);", "min= min(in[r], r)");
  expect_store("0", "out(r % 7) = select(out(r % 7) < in(r), in(r), out(r % 7));", "max= in[r]");
  expect_store("u32(1)", "out(r % 7) = u32(in(r) | 1) * out(r % 7);", "*= ");
  expect_store("0", "out(r % 7) = out(r % 7) ^ in(r);", "^= in[r]");
  expect_store("0.0f", "out(r % 7) += in(r);", "+= f32(in[r])");
  expect_store("{0, 0}", "out(r % 7) += {1, in(r)};", "atomic out.1[r % 7] += ");
}

TEST(Atomic, CoversWhatItReadsThoughNoLoadShows) {
  expect_same_result("input in: u8[45]; output out[4]; rdom r(0, 45); f(x) = 0; f(i32(in(r))) += 1; out(x) = f(x);",
                     "f.compute_root().update().atomic().gpu_tile(r, ro, ri, 8);");
}

TEST(Atomic, IsLeftOutWhereNothingRaces) {
  const Trace trace =
      expect_same_result(update("0", "out(x) += in(r);"), "out.update().atomic().gpu_tile(x, xo, xi, 4);");
  EXPECT_EQ(trace.after("build-loops").listing().text.find("atomic"), std::string::npos);
}

TEST(Atomic, AllowsVectorsAndAnotherOrder) {
  const std::string sum = update("0.0f", "out(x) += in(r);");
  expect_same_result(sum, "out.update().atomic().vectorize(r, 4);");
  const Trace trace = expect_same_result(sum, "out.update().split(r, ro, ri, 4).reorder(ro, ri).atomic();");
  const auto may_reassociate = [](const Trace& lowered) {
    return lowered.after("source").program.pipeline->functions.back().definitions.back().may_reassociate;
  };
  EXPECT_TRUE(may_reassociate(trace));
  EXPECT_FALSE(may_reassociate(lower(sum)));
}

TEST(Atomic, Refusals) {
  const std::string start = "out(x, y) = 0; ";
  for (const char* value : {"out(0, 0) * 2 + r.x", "r.x - out(0, 0)", "out(0, 0) + out(1, 0) * r.x", "r.x"})
    expect_refusal(start + "out(0, 0) = " + value + ";\nout.update().atomic();", "3:14", {"out(i) = out(i) op e"});
  expect_refusal(start + "r.where(out(0, 0) < 5); out(0, 0) += r.x;\nout.update().atomic();", "3:14", {"condition"});
  expect_refusal(start + "out(0, 0) += r.x;\nout.update().gpu_blocks(r.x);", "3:25",
                 {"same element of out", "out.update(0).atomic()", "rfactor(r.x, u)"});
  expect_refusal(start + "out(0, 0) += r.x;\nout.update().vectorize(r.x);", "3:24", {"as a vector", "atomic()"});
}

TEST(Races, MayBeAllowedAndAreThenFound) {
  const Trace trace =
      lower(update("0", "out(r % 7) += 1;") + "out.update().allow_race_conditions().gpu_tile(r, ro, ri, 8);");
  ASSERT_FALSE(trace.failure);
  const CheckResult result = check(trace, complete_inputs(trace.snapshots[0].program));
  EXPECT_EQ(result.verdict, Verdict::Fault);
  EXPECT_EQ(result.findings.at(0).kind, FindingKind::Race);
}

TEST(Rfactor, TheIntermediateGoesByAnyOfItsNames) {
  const std::string sum = update("x", "out(x) += in(r) * x;") + "out.update(0).split(r, ro, ri, 8);\n";
  const std::string schedule = ".compute_root().update(0).gpu_blocks(x).gpu_threads(u).unroll(ri);";
  for (const char* start : {"out.update(0).rfactor(ro, u)", "p = out.update(0).rfactor(ro, u); p",
                            "Func p = out.update().rfactor({{ro, u}}); p", "auto p = out.update().rfactor(ro, u); p",
                            "out.update(0).rfactor(ro, u); out_intm"}) {
    expect_lines(expect_same_result(sum, start + schedule), "build-loops", {"out_intm[x, u] = 0", "for u", "for ro"});
  }
}

TEST(Rfactor, KeepsTheResultOfEveryCombiner) {
  const std::vector<std::pair<std::string, std::string>> updates = {
      {"x", "out(x) -= in(r) + x;"},
      {"u8(3)", "out(x) *= u8(in(r) | 1);"},
      {"x", "out(x) = max(-in(r), out(x) );"},
      {"0.5f", "out(x) = min(out(x), f32(in(r) - x));"},
      {"-1", "out(x) = out(x) & (in(r) | 96);"},
      {"true", "out(x) = out(x) && in(r) > x;"},
      {"1", "out(in(r) % 7) += r;"},
      {"1", "out(2) += in(r);"},
      {"0", "r.where(r > x && in(r) % 2 == 0); out(x) += in(r);"},
      {"{0, 100}", "out(x) = {out(x)[0] + r, min(out(x)[1], in(r))};"}};
  for (const auto& [start, statement] : updates) {
    for (const char* schedule : {"rfactor(r, u)", "split(r, ro, ri, 8).rfactor(ro, u).compute_root()",
                                 "split(r, ro, ri, 8).rfactor(ri, u).compute_root().update().gpu_tile(u, uo, ui, 4)",
                                 "split(r, ro, ri, 7).split(ri, a, b, 3).rfactor({{b, u}, {ro, v}})"}) {
      for (const char* points : {"3", "45"})
        expect_same_result(update(start, statement), std::string("out.update().") + schedule + ";",
                           {.values = {{"n", points}}});
    }
  }
}

TEST(Rfactor, AnEmptyDomainNeedsNothing) {
  expect_same_result(update("x", "out(x) += in(r);"), "out.update().split(r, ro, ri, 8).rfactor(ri, u).compute_root();",
                     {.values = {{"n", "0"}}});
}

TEST(Rfactor, SeveralDimensionsAndLevels) {
  const std::string sum =
      "input in: i32[26, 7]; output out[5]; rdom r(1, 12, 2, 5);\nout(x) = 0; out(x) += in(2 * r.x + 1, r.y) * x;\n";
  expect_same_result(sum, "out.update().rfactor({{r.y, v}, {r.x, u}}).compute_at(out, r.y);");
  expect_same_result(sum,
                     "out.update().fuse(r.x, r.y, k).rename(k, j).split(j, a, b, 7).rfactor(b, u).compute_root();");
  expect_same_result(sum, "out.update().split(x, xo, xi, 2).rfactor(r.y, u).compute_at(out, xo).update().unroll(xi);");
  expect_same_result(
      sum,
      "out.update().split(r.x, ro, ri, 5); p = out.update().rfactor(r.y, v); q = p.update().rfactor(ri, u);"
      "p.compute_root().gpu_blocks(v).update().gpu_blocks(v); q.compute_at(p, "
      "v).gpu_threads(u).update().gpu_threads(u);"
      "in.in(out).compute_at(q, u); out.update().atomic().gpu_blocks(r.y);");
}

TEST(Rfactor, SearchesBreakTiesAsWritten) {
  for (const char* step : {"select(in(r) % 5 > out(x)[1], {r, in(r) % 5}, out(x))",
                           "select(in(r) % 5 >= out(x)[1], {r, in(r) % 5}, out(x))",
                           "{select(out(x)[1] < in(r) % 5, out(x)[0], r), min(out(x)[1], in(r) % 5)}"}) {
    for (const char* start : {"{-1, x}", "{-1, 2147483647}"}) {
      expect_same_result(update(start, std::string("r.where(r < 6 * x); out(x) = ") + step + ";"),
                         "out.update().split(r, ro, ri, 8).rfactor(ro, u).compute_root().update().gpu_blocks(u);");
    }
  }
}

TEST(Rfactor, EndlessTowersAreRefused) {
  const auto refusal_of = [](const std::string& step) {
    std::string text = update("0", "out(x) += in(r);") + "f = out.in();\n";
    for (int i = 0; i < 2000; ++i) text += step;
    return lower(text + "out.update().rfactor(r, u);").failure.value().diagnostic.message;
  };
  for (const char* step :
       {"f = f.in();", "out.update().rfactor(r, u);", "out.update().split(r, a, b, 4).fuse(a, b, r);"})
    EXPECT_NE(refusal_of(step).find("limit of 1000"), std::string::npos) << step;
}

TEST(Rfactor, Refusals) {
  const std::string sum = "out(x, y) = 0; out(x, y) += r.x;\n";
  expect_refusal(sum + "out.rfactor(r.x, u);", "3:5", {"no reduction variables", "update(0)"});
  expect_refusal(sum + "out.update().rfactor(x, u);", "3:22", {"x is a pure variable"});
  expect_refusal(sum + "out.update().rfactor(r.x, y);", "3:27", {"already has a variable named y"});
  expect_refusal(sum + "out.update().rfactor({{r.x, u}, {r.x, v}});", "3:34", {"named twice"});
  expect_refusal(sum + "out.update().rfactor(r.x);", "3:14", {"1 argument"});
  expect_refusal(sum + "out.update().fuse(r.y, x, k).rfactor(k, u);", "3:30", {"k mixes"});
  expect_refusal("out(x, y) = 0; out(x, y) = out(x, y) * 2 + r.x;\nout.update().rfactor(r.y, u);", "3:14",
                 {"rfactor needs"});
  const std::string search =
      "m() = {0, 0.0f}; m() = select(in(r.x, r.y) > m()[1], {r.x, in(r.x, r.y)}, m()); out(x, y) = m()[0];\n";
  expect_refusal(search + "m.update().rfactor(r.x, u);", "3:12", {"two equal values", "factor the outer loop, r.y"});
  expect_refusal(search + "m.update().reorder(r.y, r.x).rfactor(r.x, u);", "3:12", {"could change its result"});
  expect_refusal(search + "m.update().atomic();", "3:12", {"several components", "rfactor"});
}

}  // namespace
}  // namespace stepwell
