#include <gmock/gmock.h>

#include "core/ir/parser.h"
#include "tests/drawn_views/programs.h"
#include "views/extents/extents_model.h"

namespace stepwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ExtentsModel model_of(const std::string& text, const CompileOptions& options = {}, int kernel = 0) {
  const auto trace = test::lowered(text, options);
  return {*trace, trace->result().facts->kernels.at(kernel)};
}

/// One block of 8 threads, which each run `code` for a thread `x`.
KernelProbe probe_of(const std::string& code) {
  const std::string text =
      "stepwell-loop 1 next hoist-registers\ninput in: i32[8]\noutput out: i32[8]\n"
      "gpu out block(8, 1, 1) {\nfor b in 0..1 on block.x {\nfor x in 0..8 on thread.x {\n" +
      code + "\n}\n}\n}\n";
  return KernelProbe::create(parse_loop(SourceFile::from_text("test.loop", text)), "out").value();
}

TEST(KernelProbe, AppliesGuards) {
  const BlockActivity activity = probe_of("if x % 3 == 1 {\nout[x] = 1\n}").activity({0, 0, 0});
  EXPECT_THAT(activity.working[0], ElementsAre(false, true, false, false, true, false, false, true));
  EXPECT_TRUE(activity.exact);
}

TEST(KernelProbe, TakesAConditionOnDataAsTrueAndSaysSo) {
  const BlockActivity activity = probe_of("if x < 2 && in[x] > 0 {\nout[x] = 1\n}").activity({0, 0, 0});
  EXPECT_THAT(activity.working[0], ElementsAre(true, true, false, false, false, false, false, false));
  EXPECT_FALSE(activity.exact);
}

TEST(KernelProbe, FollowsEachLaneOfAVector) {
  const KernelProbe probe =
      probe_of("if x < 2 {\nlet at = ramp(x, 2, 4)\nout[at] = in[aligned_ramp(4*x, 4)] + broadcast(x, 4)\n}");
  const ProbedAccesses accesses = probe.accesses({0, 0, 0}, 0, {1, 0, 0});
  EXPECT_THAT(accesses.buffers.at(0).offsets, ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(accesses.buffers.at(1).offsets, ElementsAre(1, 3, 5, 7));
  EXPECT_FALSE(accesses.buffers[1].data_dependent);
  EXPECT_THAT(probe.writers({0, 0, 0}, 0, {accesses.buffers[1].buffer, false, {6}}), ElementsAre(0));
}

TEST(ExtentsModel, NamesVectorsAndAtomics) {
  const ExtentsModel vectors = model_of(
      "input in: f32[256];\noutput out[256];\nout(x) = in(x);\nout.vectorize(x, 4).gpu_tile(x, xo, xi, 32);\n");
  EXPECT_EQ(vectors.tile_of({1, 0, 0}), "out[128..256]");
  EXPECT_THAT(vectors.describe_thread({0, 2}), HasSubstr("Writes out[8..12], in vectors of 4"));
  const ExtentsModel histogram = model_of(
      "input in: u8[64];\noutput out[256];\nrdom r(0, 64);\nout(x) = 0;\nout(i32(in(r))) += 1;\n"
      "out.update().atomic().split(r, ro, ri, 32).gpu_blocks(ro).gpu_threads(ri);\n");
  EXPECT_THAT(histogram.describe_thread({0, 2}), HasSubstr("Atomically updates out, at an index that depends on data"));
}

TEST(ExtentsModel, FindsTheLanesThatAThreadReadsFrom) {
  const ExtentsModel model = model_of(
      "input in: f32[62];\noutput out[60];\na(x) = in(x) * 3;\nout(x) = a(x) + a(x + 2);\n"
      "out.split(x, xo, xi, 30).gpu_blocks(xo).gpu_lanes(xi);\n"
      "a.compute_at(out, xo).store_in(MemoryType::Register).gpu_lanes(x);\n");
  EXPECT_EQ(model.working_count(1), 30);
  std::vector<int64_t> lanes;
  for (const StageThread& supplier : model.suppliers({1, 5})) lanes.push_back(supplier.thread);
  EXPECT_THAT(lanes, ElementsAre(5, 7));
}

TEST(KernelProbe, KnowsNoIndexThatDependsOnData) {
  const ProbedAccesses accesses = probe_of("let at = in[x]\nout[at] = 1").accesses({0, 0, 0}, 0, {5, 0, 0});
  ASSERT_EQ(accesses.buffers.size(), 2U);
  EXPECT_THAT(accesses.buffers[0].offsets, ElementsAre(5));
  EXPECT_TRUE(accesses.buffers[1].data_dependent);
  EXPECT_TRUE(accesses.buffers[1].offsets.empty());
}

TEST(KernelProbe, GivesUpOnEndlessLoopsAndSaysSo) {
  std::string code = "if i + j + k + l == -x - 1 {\nout[x] = 1\n}";
  for (const char* name : {"i", "j", "k", "l"}) code = fmt::format("for {} in 0..100000000 {{\n{}\n}}", name, code);
  const KernelProbe probe = probe_of(code);
  EXPECT_FALSE(probe.activity({0, 0, 0}).exact);
  EXPECT_FALSE(probe.output_written({0, 0, 0}).complete);
}

TEST(KernelProbe, TheTilesOfAllBlocksCoverTheOutputOnce) {
  const KernelProbe probe =
      KernelProbe::create(test::lowered(test::blur)->after("normalize-threads").program, "out").value();
  std::vector<int> writes(70 * 37);
  for (int64_t block = 0; block < volume(probe.grid()); ++block) {
    const ProbedAccesses written = probe.output_written(index_at(block, probe.grid()));
    for (const int64_t offset : written.buffers.at(0).offsets) ++writes.at(offset);
  }
  EXPECT_THAT(writes, testing::Each(1));
}

TEST(KernelProbe, RunsAReductionOnceToFindItsTile) {
  const KernelProbe probe = probe_of("for k in 0..100000 {\nlet at = k % 8\nout[x] = out[x] + in[at]\n}");
  EXPECT_TRUE(probe.output_written({0, 0, 0}).complete);
  EXPECT_EQ(probe.output_written({0, 0, 0}).buffers.at(0).offsets.size(), 8U);
  EXPECT_EQ(probe.accesses({0, 0, 0}, 0, {0, 0, 0}).buffers.at(1).offsets.size(), 8U);
  const KernelProbe scatter = probe_of("for k in 0..4 {\nlet at = 2*k\nout[at] = 1\n}");
  EXPECT_THAT(scatter.output_written({0, 0, 0}).buffers.at(0).offsets, ElementsAre(0, 2, 4, 6));
}

TEST(ExtentsModel, MarksPartialTiles) {
  const ExtentsModel model = model_of(test::blur);
  EXPECT_EQ(model.grid_title(), "3×5 blocks over out[70, 37]");
  EXPECT_DOUBLE_EQ(model.axis(0).last_fill, 6.0 / 32);
  EXPECT_DOUBLE_EQ(model.axis(1).last_fill, 5.0 / 8);
  EXPECT_EQ(model.partial_count(), 7);
  EXPECT_FALSE(model.partial({1, 3, 0}));
  EXPECT_TRUE(model.partial({1, 4, 0}));
  EXPECT_EQ(model.tile_of({2, 4, 0}), "out[64..70, 32..37]");
  EXPECT_EQ(model_of(test::blur, {.values = {{"w", "64"}, {"h", "16"}}}).partial_count(), 0);
}

TEST(ExtentsModel, CountsTheThreadsThatWorkInEachBlock) {
  ExtentsModel model = model_of(test::blur);
  EXPECT_EQ(model.working_count(0), 320);
  EXPECT_EQ(model.working_count(1), 256);
  EXPECT_EQ(model.axes_set_by(0), "y");
  EXPECT_EQ(model.axes_set_by(1), "x");
  model.choose_block({99, 99, 99});
  EXPECT_EQ(model.block(), (Index3{2, 4, 0}));
  EXPECT_EQ(model.working_count(0), 6 * 7);
  EXPECT_EQ(model.working_count(1), 6 * 5);
  EXPECT_EQ(model.caveat(), "");
}

TEST(ExtentsModel, TellsWhatAThreadTouchesAndWhoWroteIt) {
  ExtentsModel model = model_of(test::blur);
  model.choose_block({1, 2, 0});
  EXPECT_EQ(model.describe_thread({0, 35}), "Thread (3, 1) in bx\nWarp 1, lane 3\nReads in[35..38, 17]\nWrites bx[35]");
  EXPECT_EQ(model.describe_thread({1, 35}),
            "Thread (3, 1) in out\nWarp 1, lane 3\nReads bx[35], bx[67], bx[99]\nWrites out[35, 17]");
  EXPECT_THAT(model.describe_thread({1, 300}), HasSubstr("Idle"));
  EXPECT_THAT(model.suppliers({1, 35}), ElementsAre(StageThread{0, 35}, StageThread{0, 67}, StageThread{0, 99}));
  EXPECT_TRUE(model.suppliers({0, 35}).empty());
}

TEST(ExtentsModel, FollowsATiledProductThroughItsSerialLoop) {
  const ExtentsModel model = model_of(R"(input b: f32[16, 32];
output out[16, 8];
rdom k(0, 32);
tile(x, y) = b(x, y);
out(x, y) = 0.0f;
out(x, y) += tile(x, k);
out.update(0).split(k, ko, ki, 8).tile(x, y, xo, yo, xi, yi, 8, 8).reorder(ki, xi, yi, ko, xo, yo);
out.update(0).gpu_blocks(xo, yo).gpu_threads(xi, yi);
tile.compute_at(out, ko).gpu_threads(x, y);
)");
  EXPECT_EQ(model.tile_of({1, 0, 0}), "out[8..16, 0..8]");
  EXPECT_THAT(model.describe_thread({0, 10}), HasSubstr("Reads b[2, 1], b[2, 9], b[2, 17], b[2, 25]"));
  EXPECT_THAT(model.describe_thread({1, 10}), HasSubstr("Reads tile[2], tile[10], … tile[58] (8 elements)"));
  EXPECT_EQ(model.suppliers({1, 10}).size(), 8U);
}

TEST(ExtentsModel, UsesTheCoordinatesOfAnIntermediate) {
  const ExtentsModel model = model_of(test::two_kernels);
  EXPECT_EQ(model.grid_title(), "3×5 blocks over soft[47, 19]");
  EXPECT_EQ(model.tile_of({0, 0, 0}), "soft[-1..15, 0..4]");
}

TEST(ExtentsModel, HandlesHugeAndEmptyGrids) {
  const ExtentsModel huge = model_of(test::blur, {.values = {{"w", "40001"}, {"h", "40000"}}});
  EXPECT_EQ(huge.grid(), (Index3{1251, 5000, 1}));
  EXPECT_EQ(huge.partial_count(), 5000);
  EXPECT_EQ(huge.tile_of({1250, 4999, 0}), "out[40000, 39992..40000]");
  EXPECT_FALSE(model_of(test::blur, {.values = {{"w", "0"}}}).drawable());
}

TEST(ExtentsModel, FallsBackOnTheFactsWithoutAProgramToProbe) {
  Trace trace = *test::lowered(test::blur);
  const KernelFacts kernel = trace.result().facts->kernels[0];
  trace.snapshots.resize(1);
  const ExtentsModel model(trace, kernel);
  EXPECT_EQ(model.working_count(1), 256);
  EXPECT_THAT(model.caveat(), HasSubstr("in any block"));
}

}  // namespace
}  // namespace stepwell
