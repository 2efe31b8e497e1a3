#include <gmock/gmock.h>

#include "tests/drawn_views/c_programs.h"
#include "views/graph/polyhedral_graphs_model.h"
#include "views/graph/program_graphs_model.h"
#include "views/graph/scene_model.h"
#include "views/iterations/iterations_text_model.h"
#include "views/passes/kernel_sizes_model.h"
#include "views/session/polyhedral_snapshots.h"

namespace stepwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Polyhedral& model_after(const Trace& trace, const char* pass) {
  return *trace.after(pass).program.polyhedral;
}

Iterations iterations_after(const Trace& trace, const char* pass, SliceRequest request = {.side = 6}) {
  const auto nests = std::make_shared<const LoopNests>(trace.after("promote").program.polyhedral, trace.source);
  return {nests, trace, trace.after(pass), nests->placed(std::move(request))};
}

std::vector<std::string> edges_of(const Graph& graph) {
  std::vector<std::string> texts;
  texts.reserve(graph.edges.size());
  for (const GraphEdge& edge : graph.edges) {
    texts.push_back(fmt::format("{}>{} {} {}", edge.from, edge.to,
                                edge.look.meaning.substr(0, edge.look.meaning.find(':')), edge.label->note));
  }
  return texts;
}

GraphScene scene_of(Graph graph) {
  const auto width_of = [](const std::string& words, const GraphRow&, bool) { return 6.0 * std::ssize(words); };
  Graphviz graphviz;
  return make_scene(std::move(graph), width_of, nullptr, graphviz, {});
}

TEST(DependenceGraph, HasAnEdgeForEachKindWithItsDistance) {
  const auto trace = test::lowered_c(test::sample("gemm.c"));
  const Polyhedral& model = model_after(*trace, "compute-dependences");
  const Graph graph = dependence_graph(model, trace->source);
  EXPECT_EQ(graph.nodes.at(1).rows[0].text, "S1(i, j, k)");
  EXPECT_EQ(graph.nodes[0].rows[0].caption, "c[i][j] = 0");
  EXPECT_EQ(graph.nodes[1].rows[0].caption, "c[i][j] += a[i][k] * b[k][j]");
  EXPECT_EQ(graph.nodes[1].rows[0].origins.at(0)->source.line, 11);
  EXPECT_THAT(edges_of(graph), ElementsAre("0>1 flow c (0, 0)", "0>1 output c (0, 0)", "1>1 flow c (0, 0, 1)",
                                           "1>1 output c (0, 0, 1)"));
  EXPECT_THAT(edges_of(only_flow(graph)), ElementsAre("0>1 flow c (0, 0)", "1>1 flow c (0, 0, 1)"));
  EXPECT_THAT(dependences_text(model, true), HasSubstr("{ S1[i, j, k] -> S1[i, j, 1 + k] }"));
  EXPECT_TRUE(graph.groups.empty());
}

TEST(DependenceGraph, FramesKernelsAndKeepsLabelsClear) {
  const auto trace = test::lowered_c(test::sample("heat_steps.c"));
  const GraphScene scene = scene_of(dependence_graph(model_after(*trace, "tile"), trace->source));
  EXPECT_THAT(
      edges_of(only_flow(scene.graph)),
      ElementsAre("0>1 flow next (0, 0, 0)", "1>0 flow plate (1, -1, 0) (1, 0, -1) (1, 0, 0) (1, 0, 1) (1, 1, 0)"));
  EXPECT_LT(scene.nodes[0].box.right(), scene.nodes[1].box.left());
  ASSERT_EQ(scene.graph.groups.size(), 2U);
  EXPECT_EQ(scene.graph.groups[scene.graph.nodes[1].group].kernel, "kernel1");
  ASSERT_EQ(scene.edges.size(), 6U);
  for (size_t edge = 0; edge < scene.edges.size(); ++edge) {
    const QRectF label = scene.edges[edge].label.note.adjusted(0, 3, 0, -3);
    const int from = scene.graph.edges[edge].from;
    const int to = scene.graph.edges[edge].to;
    for (int node = 0; node < 2; ++node) {
      const QRectF& box = scene.nodes[node].box;
      EXPECT_TRUE(from == node && to == node ? box.contains(label) : !box.intersects(label));
    }
    const QRectF head = scene.edges[edge].arrows.boundingRect().adjusted(-3, -3, 3, 3);
    EXPECT_TRUE(head.intersects(scene.nodes[to].box));
    for (size_t other = 0; other < edge; ++other) EXPECT_FALSE(label.intersects(scene.edges[other].label.note));
  }
}

TEST(DependenceGraph, AStencilInPlaceListsEveryDistanceWithinItsNode) {
  const auto trace = test::lowered_c(R"(void f(float a[20][20]) {
  for (int t = 0; t < 4; t++) for (int i = 1; i < 19; i++) for (int j = 1; j < 19; j++)
    a[i][j] = // The ninth is its own old value.
              a[i-1][j-1] + a[i-1][j] + a[i-1][j+1] + a[i][j-1] + a[i][j] + a[i][j+1] +
              a[i+1][j-1] + a[i+1][j] + a[i+1][j+1]; })");
  const GraphScene scene = scene_of(dependence_graph(model_after(*trace, "compute-dependences"), trace->source));
  EXPECT_THAT(scene.graph.nodes.at(0).rows[0].caption, testing::StartsWith("a[i][j] = a[i-1][j-1] + "));
  ASSERT_EQ(scene.edges.size(), 3U);
  const GraphRow& flow = *scene.graph.edges[0].label;
  EXPECT_EQ(flow.note + " " + flow.caption,
            "a (0, 0, 1) (0, 1, -1) (0, 1, 0) (0, 1, 1) (1, -1, -1) (1, -1, 0) (1, -1, 1) (1, 0, -1) (1, 0, 0)");
  double top = scene.nodes[0].rows[0].area.bottom();
  for (const GraphScene::Edge& edge : scene.edges) {
    EXPECT_GE(edge.label.area.top(), top);
    EXPECT_TRUE(scene.nodes[0].box.contains(edge.label.note | edge.label.caption | edge.line.boundingRect()));
    top = edge.label.area.bottom();
  }
}

TEST(StageGraph, KeepsStagingApartFromItsStatementAndSaysWhyAnArrayIsCopied) {
  const auto trace = test::lowered_c(test::sample("gemm.c"));
  std::vector<std::string> stages;
  std::vector<std::string> copies;
  for (const GraphNode& node : stage_graph(trace->result()).nodes) {
    const GraphRow& row = node.rows[0];
    if (node.look.meaning == "stage") stages.push_back(row.text + " " + row.caption);
    if (node.look.meaning == "copy") copies.push_back(row.tooltip);
  }
  EXPECT_THAT(stages,
              ElementsAre("a.shared copy in", "b.shared copy in", "c.own compute", "c.own update", "c copy out"));
  EXPECT_THAT(copies,
              ElementsAre(HasSubstr("a is copied to the device, because"), HasSubstr("b is copied to the device"),
                          HasSubstr("c is copied back to the host, because")));
}

TEST(DependenceGraph, FoldingKeepsTheLoopsOfWhatStaysInView) {
  Graph graph;
  for (int node = 0; node < 200; ++node) {
    graph.add({{}, {{.text = std::to_string(node)}}});
    for (const DependenceKind kind : {DependenceKind::Flow, DependenceKind::Anti})
      graph.edges.push_back({node, node, false, look_of(kind), GraphRow()});
  }
  EXPECT_EQ(std::ssize(folded(graph, 0).edges), 2 * most_unfolded_nodes);
}

TEST(ScheduleTree, GrowsSidewaysInTheOrderOfTheSchedule) {
  const auto trace = test::lowered_c(test::sample("heat_steps.c"));
  EXPECT_EQ(schedule_tree(model_after(*trace, "extract-scop"), trace->source).nodes.at(0).rows[0].note, "as written");
  const GraphScene scene = scene_of(schedule_tree(model_after(*trace, "map-to-gpu"), trace->source));
  std::vector<std::string> rows;
  rows.reserve(scene.graph.nodes.size());
  for (const GraphNode& node : scene.graph.nodes) rows.push_back(node.rows[0].text);
  ASSERT_THAT(rows, ElementsAre("t", "sequence", "kernel0", "y.tile", "y", "S0", "kernel1", "y.tile", "y", "S1"));
  EXPECT_EQ(scene.graph.nodes[0].rows[0].note, "sequential");
  EXPECT_EQ(scene.graph.nodes[2].rows[0].note, "tile 32x32 · block 32x16");
  EXPECT_EQ(scene.graph.nodes[4].rows.at(1).note, "on thread.x");
  for (const GraphEdge& edge : scene.graph.edges)
    EXPECT_LT(scene.nodes[edge.from].box.right(), scene.nodes[edge.to].box.left());
  EXPECT_LT(scene.nodes[2].box.bottom(), scene.nodes[6].box.top());
}

TEST(Iterations, TheSamePointsGainArrowsASkewTilesAndThreads) {
  const auto trace = test::lowered_c(test::sample("wavefront.c"));
  const Iterations written = iterations_after(*trace, "extract-scop");
  const Iterations mapped = iterations_after(*trace, "map-to-gpu");
  EXPECT_EQ(written.plots.size(), 1U);
  EXPECT_EQ(written.slice.points.front().written, mapped.slice.points.front().written);
  EXPECT_EQ(written.marks.back().label, "36");
  EXPECT_EQ(explain(iterations_after(*trace, "compute-dependences")).heading, "60 arrows among 36 points");
  EXPECT_EQ(explain(iterations_after(*trace, "schedule")).heading, "Skewed: 36 points in 11 steps");
  // Of 11 launches, the 5 in the middle have points on both sides of the border.
  EXPECT_EQ(explain(iterations_after(*trace, "tile")).heading, "16 tiles in view");
  EXPECT_EQ(explain(mapped).heading, "On 6 threads of 2 blocks");

  const Plot& plot = mapped.plots.at(1);
  EXPECT_EQ(fmt::format("{} = {}, {}", plot.axes[0].name, plot.axes[0].value, plot.axes[0].role),
            "wave = i + j, on the host");
  EXPECT_EQ(plot.axes[1].role, "on thread.x");
  ASSERT_EQ(plot.axes[1].brackets.size(), 2U);
  EXPECT_EQ(plot.axes[1].first + plot.axes[1].brackets[1].first, 32);
  EXPECT_EQ(mapped.label_meaning, "thread.x");
  EXPECT_EQ(mapped.marks.front().label + " " + mapped.marks.back().label, "29 2");
}

TEST(Iterations, EachPointLiesOnItsTilesPatchAndNoOther) {
  for (const char* name : {"wavefront.c", "heat_steps.c"}) {
    const auto trace = test::lowered_c(test::sample(name), {.pass_options = {{"tile.sizes", "3"}}});
    const Iterations iterations = iterations_after(*trace, "tile", {.side = 8});
    for (const Plot& plot : iterations.plots) {
      ASSERT_GE(plot.patches.size(), 9U);
      for (size_t point = 0; point < plot.cells.size(); ++point) {
        const QPointF centre(static_cast<double>(plot.cells[point][0]), static_cast<double>(plot.cells[point][1]));
        for (int tile = 0; tile < std::ssize(plot.patches); ++tile)
          EXPECT_EQ(plot.patches[tile].containsPoint(centre, Qt::OddEvenFill),
                    tile == iterations.slice.points[point].tile);
      }
    }
  }
}

TEST(Iterations, LabelsGiveTheBlockWhereNoBracketCan) {
  // The late diagonals start further down, and so do their grids.
  const auto trace = test::lowered_c(test::sample("wavefront.c"), {.pass_options = {{"tile.sizes", "3"}}});
  const Iterations late = iterations_after(*trace, "map-to-gpu", {.fixed = {{0, 42}, {1, 42}}, .side = 6});
  EXPECT_EQ(late.label_meaning, "block.x : thread.x");
  EXPECT_EQ(late.marks.back().label, "0:2");
}

TEST(Iterations, ATooltipNamesElementsThreadAndNeighbours) {
  const auto trace = test::lowered_c(test::sample("gemm.c"));
  const Iterations iterations =
      iterations_after(*trace, "map-to-gpu", {.statement = 1, .fixed = {{0, 33}, {1, 70}, {2, 0}}, .side = 4});
  EXPECT_EQ(point_tooltip(iterations, 1),
            "S1 at i = 33, j = 70, k = 1\nreads c[33][70]\nreads a[33][1]\nreads b[1][70]\nwrites c[33][70]\n"
            "Step 2 of the 4 in view\nThread (6, 1, 0) of block (2, 1, 0) in kernel0\n"
            "After j = 70, k = 0: flow on c, output on c\nBefore j = 70, k = 2: flow on c, output on c");
  EXPECT_EQ(iterations.drawn_arrows.size(), 12U);
  EXPECT_EQ(held_loops_text(iterations), "at i = 33");
  EXPECT_THAT(unseen_text(iterations).detail, HasSubstr("S0 → S1, flow: c[0][0] is written"));
}

TEST(Iterations, FollowsTheSelectionAndSaysWhyThereAreNoPoints) {
  const auto trace = test::lowered_c(test::sample("recurrence.c"));
  const LoopNests nests(trace->after("promote").program.polyhedral, trace->source);
  EXPECT_EQ(nests.deepest(), 1);
  EXPECT_EQ(nests.statement_for(Selection::of_line(8), 1), 0);
  EXPECT_EQ(nests.statement_for(Selection::of_line(1), 0), 0);
  EXPECT_EQ(explain(iterations_after(*trace, "promote")).heading, "S0 is in no loop");
  EXPECT_THAT(explain(iterations_after(*trace, "promote", {.statement = 1})).detail, HasSubstr("stay on the CPU"));
  EXPECT_EQ(model_to_show(*trace, trace->snapshots.front(), "compute-dependences")->name, "compute-dependences");
  EXPECT_EQ(model_to_show(*trace, trace->snapshots.back(), "extract-scop")->name, "promote");
}

TEST(KernelSizes, OneKernelsEntryChangesAndTheOthersStay) {
  EXPECT_EQ(with_sizes("8 kernel1:64", "kernel0", " 16 × 4"), "8;kernel0:16x4;kernel1:64");
  EXPECT_EQ(with_sizes("8;kernel1:64", "", ""), "kernel1:64");
  const auto trace =
      test::lowered_c(test::sample("heat_steps.c"), {.pass_options = {{"tile.sizes", "8;kernel0:16x4"}}});
  const std::vector<KernelSizes> sizes = sizes_in_use(*trace);
  EXPECT_EQ(sizes.at(0).tile + " " + sizes.at(1).tile + " " + sizes[0].block, "16x4 8x8 4x16");
}

}  // namespace
}  // namespace stepwell
