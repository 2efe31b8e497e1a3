#include "core/exec/advice.h"
#include "core/trace/statement_lines.h"
#include "tests/exec/pipelines.h"

namespace stepwell::testing {
namespace {

std::string transpose(const std::string& schedule, const std::string& type = "f32") {
  return "input in: " + type + R"([64, 64];
output out[64, 64];
tile(x, y) = in(x, y);
out(x, y) = tile(y, x);
out.gpu_tile(x, y, xo, yo, xi, yi, 32, 32);
)" + schedule;
}

std::string advice_on(const std::string& text) {
  const Trace trace = lowered(text);
  std::string all;
  for (const Remark& remark : advise(trace, run_lowered(trace))) {
    all += fmt::format("line {}: {}\n", remark.where.line, remark.message);
  }
  return all;
}

TEST(StatementCounters, AreThoseWorkedOutByHand) {
  const RunResult result = run_loop(R"(
input in: f32[4096]
output out: f32[96]
gpu k block(64, 1, 1) shared(512) {
for b in 0..2 on block.x {
shared s: f32[128] at 0
threads(t < 64) {
s[2*t] = in[32*t + b]*2.0f
barrier shared
if t < 48 {
out[48*b + t] = s[0] + 1.0f
}
}
}
})");
  const std::map<int, Counters> lines = by_source_line(result.kernels.at(0).statements);
  ASSERT_EQ(lines.size(), 4U);
  EXPECT_EQ(lines.at(8), (Counters{.warps = 4,
                                   .lanes = 128,
                                   .float_operations = 128,
                                   .integer_operations = 384,
                                   .shared_requests = 4,
                                   .shared_bytes = 512,
                                   .bank_conflicts = 4,
                                   .global_requests = 4,
                                   .global_bytes = 512,
                                   .global_sectors = 128,
                                   .ideal_sectors = 16}));
  EXPECT_EQ(lines.at(9), (Counters{.warps = 4, .lanes = 128, .barriers = 2}));
  EXPECT_EQ(lines.at(10), (Counters{.warps = 4, .lanes = 128, .integer_operations = 128}));
  EXPECT_EQ(lines.at(11), (Counters{.warps = 4,
                                    .lanes = 96,
                                    .float_operations = 96,
                                    .integer_operations = 192,
                                    .shared_requests = 4,
                                    .shared_bytes = 384,
                                    .global_requests = 4,
                                    .global_bytes = 384,
                                    .global_sectors = 12,
                                    .ideal_sectors = 12}));
  EXPECT_EQ(lines.at(11).active_share(), 0.75);
  EXPECT_EQ(result.kernels[0].bank_conflicts, 4);
  EXPECT_EQ(result.kernels[0].global_sectors, 140);
}

TEST(StatementCounters, DoNotDependOnTheNumberOfWorkers) {
  const Trace trace = lowered(tiled_blur, {.values = {{"w", "700"}, {"h", "300"}}});
  const std::vector<StatementRun> alone = run_lowered(trace, {.workers = 1}).kernels.at(0).statements;
  const std::vector<StatementRun> together = run_lowered(trace, {.workers = 4}).kernels.at(0).statements;
  ASSERT_EQ(alone.size(), together.size());
  for (size_t i = 0; i < alone.size(); ++i) {
    EXPECT_EQ(alone[i].counters, together[i].counters);
    for (size_t j = 0; j < alone[i].accesses.size(); ++j) {
      EXPECT_EQ(alone[i].accesses[j].example.elements, together[i].accesses.at(j).example.elements);
    }
  }
}

TEST(StatementCounters, TellUnrolledCopiesApartInTheListing) {
  const Trace trace = lowered(
      "input in: f32[8192];\noutput out[64, 2];\nout(x, y) = in(x*(1 + 99*y));\n"
      "out.reorder(y, x).unroll(y).gpu_tile(x, xo, xi, 32);");
  const StatementLines lines = statement_lines(trace.result());
  const RunResult result = run_lowered(trace);
  std::vector<int64_t> sectors;
  for (const StatementRun& run : result.kernels.at(0).statements) {
    if (run.statement.as<Store>() == nullptr) continue;
    const std::string line(trace.result().listing().line(lines.at(run.statement.identity())));
    EXPECT_EQ(line.find("+ 64]") != std::string::npos, !sectors.empty()) << line;
    sectors.push_back(run.counters.global_sectors);
  }
  EXPECT_EQ(sectors, (std::vector<int64_t>{16, 72}));
}

TEST(Advice, NamesAPaddingThatRemovesTheConflicts) {
  const std::string staged = "tile.compute_at(out, xo).gpu_threads(x, y)";
  EXPECT_EQ(advice_on(transpose(staged + ";")),
            "line 4: reading tile meets 3,968 bank conflicts, 31 for each request; pad tile's rows to 33, with "
            "align_storage(x, 33)\n");
  EXPECT_EQ(advice_on(transpose(staged + ".align_storage(x, 33);")), "");
  // Two elements share a word, so one more is not enough.
  EXPECT_TRUE(mentions(advice_on(transpose(staged + ";", "u16")), "pad tile's rows to 34"));
  EXPECT_EQ(run_lowered(lowered(transpose(staged + ".align_storage(x, 34);", "u16"))).kernels[0].bank_conflicts, 0);
  EXPECT_TRUE(mentions(advice_on(transpose(staged + ".reorder_storage(y, x);")), "align_storage(y, 33)"));
}

TEST(Advice, PadsTwoDimensionsWhereOneIsNotEnough) {
  const std::string text =
      "input in: f32[4, 32, 32];\noutput out[32, 32, 4];\ntile(c, x, y) = in(c, x, y);\nout(x, y, c) = tile(c, y, x);\n"
      "out.gpu_tile(x, y, xo, yo, xi, yi, 32, 32).reorder(c, xi, yi, xo, yo);\n"
      "tile.compute_at(out, xo).gpu_threads(x, y)";
  EXPECT_TRUE(mentions(advice_on(text + ";"),
                       "rows to 5 and its planes to 33 rows, with align_storage(c, 5).align_storage(x, 33)"));
  EXPECT_EQ(run_lowered(lowered(text + ".align_storage(c, 5).align_storage(x, 33);")).kernels[0].bank_conflicts, 0);
}

TEST(Advice, IsSilentOnceNothingMoreCanBeDone) {
  std::string text = transpose("tile.compute_at(out, xo).gpu_threads(x, y).align_storage(x, 18);");
  text.replace(text.find("32, 32"), 6, "16, 16");
  EXPECT_GT(run_lowered(lowered(text)).kernels[0].bank_conflicts, 0);
  EXPECT_EQ(advice_on(text), "");
}

TEST(Advice, TellsWhyAccessesAreNotCoalesced) {
  EXPECT_EQ(
      advice_on(transpose("")),
      "line 4: reading in takes 4,096 sectors, 8× the 512 that its bytes would fill, because neighbouring threads "
      "are 64 elements apart; put the contiguous dimension on thread.x, or pass the tile through shared memory\n");
  EXPECT_TRUE(mentions(advice_on("input in: f32[512];\noutput out[512];\nout(x) = in(x);\n"
                                 "out.split(x, x, v, 4).gpu_tile(x, xo, xi, 32);"),
                       "4 elements apart; vectorize"));
  EXPECT_EQ(advice_on(tiled_blur), "") << "rows that start off a sector's boundary are no cause for alarm";
}

TEST(Advice, PointsOutWarpsThatAreMostlyIdle) {
  EXPECT_TRUE(mentions(advice_on("input in: f32[64];\noutput out[64];\nout(x) = in(x);\nout.gpu_tile(x, xo, xi, 4);"),
                       "line 3: the warps that run this have 4 of their 32 lanes active"));
}

}  // namespace
}  // namespace stepwell::testing
