// Polyhedral::slice, against a replay of the accesses and against the simulator.

#include <gmock/gmock.h>

#include <set>

#include "core/exec/simulator.h"
#include "core/ir/polyhedral.h"
#include "tests/drawn_views/c_programs.h"

namespace stepwell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Point = IterationSlice::Point;
using Arrows = std::set<std::tuple<int, int, DependenceKind>>;

IterationSlice slice_of(const std::string& text, const char* pass, const SliceRequest& request = {},
                        const CompileOptions& options = {}) {
  return test::lowered_c(text, options)->after(pass).program.polyhedral->slice(request);
}

/// One statement on a 12×12 array.
std::string nest(const std::string& loops, const std::string& statement) {
  return fmt::format("void f(float a[12][12], float b[12][12], int at[12]) {{ {} {}; }}", loops, statement);
}

const std::string square = "for (int i = 1; i < 11; i++) for (int j = 1; j < 11; j++)";
const std::string nests[] = {
    nest(square, "a[i][j] = a[i - 1][j] + a[i][j - 1]"),
    nest(square, "a[i][j] = a[i - 1][j + 1] + a[i + 1][j] + a[i][j - 1]"),
    nest(square, "a[i][j] = 2 * b[j][i]"),
    nest(square, "a[i][0] += b[i][j]"),
    nest("for (int i = 10; i > 0; i--) for (int j = 10; j >= i; j--)", "a[i][j] = a[i + 1][j] + a[i][j + 1]"),
    nest("for (int i = 2; i < 12; i += 2) for (int j = 5; j < 12; j++)", "a[i][j] = a[i - 2][j] + 1"),
};

Arrows arrows_of(const IterationSlice& slice) {
  Arrows arrows;
  for (const IterationSlice::Arrow& arrow : slice.arrows) arrows.emplace(arrow.from, arrow.to, arrow.kind);
  return arrows;
}

/// Runs the points one by one, and remembers who last wrote each element and who has read it since.
Arrows replayed(const IterationSlice& slice) {
  std::map<int, int> by_step;
  for (int point = 0; point < std::ssize(slice.points); ++point) by_step[slice.points[point].step] = point;
  Arrows arrows;
  std::map<std::string, int> writer;
  std::map<std::string, std::set<int>> readers;
  for (const auto& [step, point] : by_step) {
    for (const std::string& access : slice.points[point].accesses) {
      const std::string element = access.substr(access.find(' ') + 1);
      const bool writes = access.starts_with("writes");
      if (writer.contains(element))
        arrows.emplace(writer[element], point, writes ? DependenceKind::Output : DependenceKind::Flow);
      readers[element].insert(point);
      if (!writes) continue;
      for (const int reader : std::exchange(readers[element], {})) {
        if (reader != point) arrows.emplace(reader, point, DependenceKind::Anti);
      }
      writer[element] = point;
    }
  }
  return arrows;
}

TEST(Slice, TheWavefrontIsSkewedIntoDiagonals) {
  const auto trace = test::lowered_c(test::sample("wavefront.c"));
  const auto after = [&](const char* pass) { return trace->after(pass).program.polyhedral->slice({.side = 3}); };
  const IterationSlice written = after("extract-scop");
  ASSERT_EQ(written.points.size(), 9U);
  EXPECT_TRUE(written.is_cut);
  EXPECT_EQ(written.steps, 9);
  EXPECT_THAT(written.arrows, IsEmpty());
  EXPECT_THAT(written.points[5].written, ElementsAre(3, 2));
  EXPECT_THAT(written.points[5].accesses,
              ElementsAre("reads a[1][3]", "reads a[2][2]", "reads a[2][3]", "writes a[2][3]"));
  EXPECT_EQ(after("compute-dependences").arrows.size(), 12U);

  const IterationSlice skewed = after("schedule");
  EXPECT_EQ(skewed.steps, 5);
  EXPECT_EQ(skewed.scheduled_names[1], "i + j");
  for (const Point& point : skewed.points) {
    EXPECT_EQ(point.scheduled[1], point.written[0] + point.written[1]);
    EXPECT_EQ(point.step, point.scheduled[1] - 2);
    EXPECT_EQ(point.tile, -1);
  }
}

TEST(Slice, ArrowsAreThoseOfAReplayAndGoForwardAtEveryPass) {
  for (const std::string& text : nests) {
    SCOPED_TRACE(text);
    const auto trace = test::lowered_c(text, {.pass_options = {{"tile.sizes", "4"}}});
    const Arrows expected = replayed(trace->after("extract-scop").program.polyhedral->slice({}));
    EXPECT_EQ(expected.empty(), &text == &nests[2]);
    for (const char* pass : {"compute-dependences", "schedule", "tile", "map-to-gpu", "promote"}) {
      const IterationSlice slice = trace->after(pass).program.polyhedral->slice({});
      EXPECT_FALSE(slice.is_cut);
      EXPECT_EQ(arrows_of(slice), expected) << pass;
      for (const auto& [from, to, kind] : expected) EXPECT_LT(slice.points[from].step, slice.points[to].step) << pass;
    }
  }
}

TEST(Slice, BlocksAndThreadsAreThoseThatWriteInTheSimulator) {
  const std::map<std::string, std::string> choices[] = {
      {{"tile.sizes", "4"}}, {{"tile.sizes", "3x5"}, {"map-to-gpu.block", "2x2"}, {"map-to-gpu.grid", "2x2"}}};
  for (const std::string& text : nests) {
    for (const auto& sizes : choices) {
      SCOPED_TRACE(text + sizes.at("tile.sizes"));
      const auto trace = test::lowered_c(text, {.skip = {"promote"}, .pass_options = sizes});
      const Program& program = trace->result().program;
      const Inputs inputs = complete_inputs(program);
      const IterationSlice slice = trace->after("map-to-gpu").program.polyhedral->slice({});
      ASSERT_GE(slice.points.size(), 35U);
      for (size_t index = 0; index < slice.points.size(); index += 3) {
        const Point& point = slice.points[index];
        const std::string& write = point.accesses.back();
        const int64_t element =
            12 * std::stoi(write.substr(write.find('[') + 1)) + std::stoi(write.substr(write.rfind('[') + 1));
        const RunResult result = simulate(program, inputs, {.watched_element = element});
        const Actor& actor = result.outputs.at(0).writer.value();
        EXPECT_THAT(point.block.value(), testing::ElementsAreArray(actor.block.at)) << write;
        EXPECT_THAT(point.thread.value(), testing::ElementsAreArray(actor.thread.value().at)) << write;
      }
    }
  }
}

TEST(Slice, StartsNearATilesBorderUnlessToldOtherwise) {
  const std::string gemm = test::sample("gemm.c");
  const IterationSlice slice = slice_of(gemm, "tile", {.statement = 1, .side = 6});
  EXPECT_EQ(std::pair(slice.down, slice.across), std::pair(1, 2));
  EXPECT_THAT(slice.points.front().written, ElementsAre(29, 29));
  for (const Point& point : slice.points) EXPECT_EQ(point.tile, 2 * (point.written[1] / 32) + point.written[0] / 32);
  // The sum starts in the other statement.
  EXPECT_EQ(slice.unseen_dependences.size(), 2U);

  const IterationSlice moved = slice_of(gemm, "tile", {1, 1, 0, {{0, 500}, {1, 7}, {2, 99}}, 6});
  EXPECT_THAT(moved.points.back().accesses, testing::Contains("reads b[99][12]"));
  EXPECT_THAT(moved.points.back().written, ElementsAre(12, 119));
  EXPECT_THAT(moved.arrows, IsEmpty());
  EXPECT_EQ(moved.steps, 1);
}

TEST(Slice, ADependenceThatIsOnlyPartlyInThePlaneCountsAsUnseen) {
  const IterationSlice slice =
      slice_of(nest("for (int t = 0; t < 3; t++) " + square, "a[i][j] = a[i - 1][j] + a[i + 1][j]"), "schedule");
  EXPECT_THAT(arrows_of(slice), testing::Contains(std::tuple(0, 10, DependenceKind::Flow)));
  EXPECT_THAT(slice.unseen_dependences, ElementsAre(0, 1, 2));
}

TEST(Slice, HoldsOtherLoopsWhereThereAreManyPoints) {
  const std::string text = nest("for (int k = 0; k < 12; k++) for (int i = 0; i < k; i++) for (int j = 0; j < i; j++)",
                                "a[i][j] += b[k][j]");
  const IterationSlice slice = slice_of(text, "extract-scop");
  EXPECT_EQ(slice.fixed.at(0).value, 11);
  EXPECT_EQ(slice.points.size(), 55U);
}

TEST(Slice, WhereDataDecideEachPointHasAnArrowToTheNext) {
  const IterationSlice slice = slice_of(nest("for (int i = 5; i > 1; i--)", "a[0][at[i]] += 1"), "schedule");
  EXPECT_EQ(slice.down, -1);
  EXPECT_THAT(slice.points.at(0).accesses, testing::Contains("reads at[2]"));
  std::set<std::pair<int64_t, int64_t>> pairs;
  for (const IterationSlice::Arrow& arrow : slice.arrows)
    pairs.emplace(slice.points[arrow.from].written[0], slice.points[arrow.to].written[0]);
  EXPECT_THAT(pairs, ElementsAre(std::pair(3, 2), std::pair(4, 3), std::pair(5, 4)));
}

TEST(Slice, DoesNotGuessBoundsThatAreInMemory) {
  const IterationSlice slice = slice_of(R"(void f(int sizes[1], float a[12]) {
  int n = sizes[0];
#pragma scop
  for (int i = 0; i < n; i++) a[i] = 1;
#pragma endscop
})",
                                        "schedule");
  EXPECT_THAT(slice.points, IsEmpty());
  EXPECT_TRUE(slice.is_cut);
}

}  // namespace
}  // namespace stepwell
