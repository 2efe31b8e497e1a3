#include <gmock/gmock.h>

#include <ranges>
#include <thread>

#include "tests/drawn_views/programs.h"
#include "views/graph/program_graphs_model.h"
#include "views/graph/scene_model.h"

namespace stepwell {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

/// "bx (shared)".
std::string name_of(const GraphNode& node) {
  const GraphRow& row = node.rows[0];
  return row.caption.empty() ? row.text
                             : fmt::format("{} ({})", row.text, row.caption.substr(0, row.caption.find(' ')));
}

std::vector<std::string> edges_of(const Graph& graph) {
  std::vector<std::string> texts;
  texts.reserve(graph.edges.size());
  for (const GraphEdge& edge : graph.edges) {
    texts.push_back(name_of(graph.nodes[edge.from]) + (edge.both_ways ? " <> " : " > ") +
                    name_of(graph.nodes[edge.to]));
  }
  return texts;
}

/// A node's rows are parted by slashes, and its children follow in brackets.
std::string outline_of(const Graph& tree, int node = 0) {
  std::string text;
  for (const GraphRow& row : tree.nodes[node].rows) text += (text.empty() ? "" : "/") + row.text;
  std::string children;
  for (const GraphEdge& edge : tree.edges) {
    if (edge.from == node) children += (children.empty() ? "" : ", ") + outline_of(tree, edge.to);
  }
  return children.empty() ? text : text + " (" + children + ")";
}

std::shared_ptr<const Trace> lowered_text(const std::string& text) {
  auto trace = std::make_shared<const Trace>(compile(SourceFile::from_text("test.loop", text), {}));
  if (trace->failure) throw Error(*trace->failure);
  return trace;
}

GraphScene scene_of(Graph graph, const GraphScene* earlier = nullptr, const Cancellation& cancellation = {}) {
  const auto width_of = [](const std::string& words, const GraphRow&, bool) { return 6.0 * std::ssize(words); };
  Graphviz graphviz;
  return make_scene(std::move(graph), width_of, earlier, graphviz, cancellation);
}

/// Each node has an edge to each of the next `reach`.
Graph ladder(int count, int reach) {
  Graph graph;
  for (int node = 0; node < count; ++node) {
    graph.add({{}, {{.text = std::to_string(node), .origins = {source_origin({node + 1, 1, node + 1, 1})}}}});
    for (int from = std::max(0, node - reach); from < node; ++from) graph.edges.push_back({from, node});
  }
  return graph;
}

TEST(FunctionGraph, ShowsInlinedFunctionsAndTuples) {
  const Graph graph = function_graph(test::lowered(test::two_kernels)->snapshots[0].program);
  EXPECT_THAT(edges_of(graph),
              ElementsAre("in (input) > edge (inlined)", "edge (inlined) > soft (at)", "soft (at) > out (output)"));
  EXPECT_TRUE(graph.nodes[1].look.dashed);
  EXPECT_EQ(find_node(graph, Selection::of_line(6)), 2);

  const auto pair = test::lowered("output out[4];\nf(x) = {x, x*2};\nout(x) = f(x)[1];\nf.compute_root();\n");
  EXPECT_THAT(edges_of(function_graph(pair->snapshots[0].program)), ElementsAre("f (at) > out (output)"));
  EXPECT_THAT(edges_of(stage_graph(pair->after("build-loops"))), Contains("f.0, f.1 (compute) > f.1 (alloc)"));
}

TEST(StageGraph, FollowsABufferFromUnplacedToSharedAndTheCopies) {
  const auto trace = test::lowered(test::blur);
  EXPECT_THAT(edges_of(stage_graph(trace->after("build-loops"))), Contains("bx (compute) > bx (alloc)"));
  const Graph graph = stage_graph(trace->result());
  EXPECT_THAT(edges_of(graph), UnorderedElementsAre("in (input) > copy", "copy > in.dev (device)",
                                                    "in.dev (device) > bx (compute)", "bx (compute) > bx (shared)",
                                                    "bx (shared) > out (compute)", "out (compute) > out.dev (device)",
                                                    "out.dev (device) > copy", "copy > out (output)"));
  ASSERT_EQ(graph.groups.size(), 1U);
  EXPECT_EQ(graph.groups[0].title.note, "3×5 blocks of 32×10");
  EXPECT_EQ(std::ranges::count(graph.nodes, 0, &GraphNode::group), 3);
}

TEST(StageGraph, HasTheSameStagesAtEverySnapshotHoweverItIsUnrolled) {
  const auto trace = test::lowered(R"(input in: f32[64];
output out[16];
rdom r(0, 4);
acc(x) = 0.0f;
acc(x) += in(4*x + r);
out(x) = acc(x);
out.split(x, x, xu, 2).unroll(xu).gpu_tile(x, xo, xi, 8);
acc.compute_at(out, xu);
)");
  for (const Snapshot& snapshot : trace->snapshots | std::views::drop(1)) {
    const std::vector<std::string> edges = edges_of(stage_graph(snapshot));
    EXPECT_EQ(edges.size(), &snapshot >= &trace->after("insert-copies") ? 9U : 5U) << snapshot.name;
    EXPECT_THAT(edges, Contains(HasSubstr("acc (update) <> acc ("))) << snapshot.name;
  }
}

TEST(StageGraph, CountsReadsThroughLetsAndConditionsAndEachLaunchsBuffers) {
  const auto trace = lowered_text(R"(stepwell-loop 1
input a: i32[4]
input b: i32[4]
output c: i32[4]
output d: i32[4]
kernel k(from: const i32[], to: i32[]) block(4, 1, 1) {
  let v = from[thread.x]
  if v > 0 {
    atomic to[0] += 1
  }
}
device a.dev: i32[4]
device b.dev: i32[4]
device c.dev: i32[4]
launch k(a.dev, c.dev) grid(1, 1, 1) block(4, 1, 1) shared(0)
launch k(b.dev, c.dev) grid(1, 1, 1) block(4, 1, 1) shared(0)
)");
  EXPECT_THAT(edges_of(stage_graph(trace->result())),
              UnorderedElementsAre("a.dev (device) > to (atomic)", "b.dev (device) > to (atomic)",
                                   "to (atomic) <> c.dev (device)"));
}

TEST(LoopTree, MergesPerfectNestsAndRunsOfStatements) {
  const auto trace = test::lowered(test::chain(3));
  const Graph tree = loop_tree(trace->after("insert-barriers"));
  EXPECT_EQ(outline_of(tree),
            "gpu out/for xo (shared s0, for x/s0[…], barrier/shared s1, for x/s1[…], barrier, for xi/if/out[…])");
  EXPECT_EQ(tree.nodes[0].rows[1].note, "block.x");
  EXPECT_THAT(tree.nodes[2].rows[0].tooltip, testing::MatchesRegex("for x in 0\\.\\..* on thread\\.x"));
  EXPECT_THAT(outline_of(loop_tree(trace->result())), HasSubstr("launch out (shared s0"));
}

TEST(LoopTree, ShowsBothSidesOfAConditionAndCountsUnrolledStores) {
  const Graph tree = loop_tree(lowered_text(R"(stepwell-loop 1
param n: i32 = 1
output out: i32[4]
if n > 0 {
  out[0] = 1
  out[1] = 1
} else {
  out[0] = 2
}
)")
                                   ->result());
  EXPECT_EQ(outline_of(tree), "program (if/out[…], else/out[…])");
  EXPECT_EQ(tree.nodes[1].rows[1].note, "×2");
  EXPECT_EQ(tree.nodes[2].rows[1].tooltip, "out[0] = 2");
}

TEST(Folding, KeepsTheFocusAndLosesNoStatement) {
  const Graph whole = ladder(2000, 1);
  EXPECT_EQ(folded(ladder(40, 1), 7).nodes.size(), 40U);
  for (const int focus : {0, 1000, 1999, 5000}) {
    const Graph graph = folded(whole, focus);
    EXPECT_LE(graph.nodes.size(), most_unfolded_nodes + 16U);
    EXPECT_EQ(graph.edges.size(), graph.nodes.size() - 1) << "a chain stays a chain";
    EXPECT_EQ(graph.nodes[graph.focus].rows[0].text, std::to_string(std::min(focus, 1999)));
    size_t statements = 0;
    for (const GraphNode& node : graph.nodes) statements += node.rows[0].origins.size();
    EXPECT_EQ(statements, 2000U);
  }
  const Graph graph = folded(whole, 0);
  EXPECT_GT(graph.nodes[find_node(graph, Selection::of_line(1500))].unfolds_to, 1000);
}

TEST(Folding, FoldsADenseGraphFurtherAndKeepsATreeATree) {
  EXPECT_LT(folded(ladder(70, 70), 0).nodes.size(), 32U);
  const Graph tree = folded(loop_tree(test::lowered(test::chain(100))->result()), 100);
  EXPECT_LT(tree.nodes.size(), 90U);
  ASSERT_EQ(tree.edges.size(), tree.nodes.size() - 1);
  for (const GraphEdge& edge : tree.edges) EXPECT_LT(edge.from, edge.to);
  EXPECT_EQ(tree.nodes[0].rows[0].text, "program");
}

TEST(Layout, RunsLeftToRightWithoutOverlapAndInsideFrames) {
  const GraphScene scene = scene_of(stage_graph(test::lowered(test::two_in_one_gap)->result()));
  for (size_t node = 0; node < scene.nodes.size(); ++node) {
    const QRectF& box = scene.nodes[node].box;
    EXPECT_TRUE(QRectF({}, scene.size).adjusted(-1, -1, 1, 1).contains(box));
    EXPECT_EQ(scene.groups.at(0).box.contains(box), scene.graph.nodes[node].group == 0);
    EXPECT_FALSE(scene.groups[0].title.area.intersects(box));
    for (size_t other = 0; other < node; ++other) EXPECT_FALSE(box.intersects(scene.nodes[other].box));
  }
  for (size_t index = 0; index < scene.edges.size(); ++index) {
    const GraphEdge& edge = scene.graph.edges[index];
    EXPECT_LT(scene.nodes[edge.from].box.right(), scene.nodes[edge.to].box.left());
    EXPECT_TRUE(scene.edges[index].arrows.boundingRect().intersects(scene.nodes[edge.to].box.adjusted(-2, -2, 2, 2)));
  }
}

TEST(Layout, KeepsATreeInTheOrderOfTheText) {
  const GraphScene scene = scene_of(loop_tree(test::lowered(test::chain(6))->after("insert-barriers")));
  for (size_t node = 2; node < scene.nodes.size(); ++node) {
    EXPECT_LT(scene.nodes[node - 1].box.right(), scene.nodes[node].box.left());
    EXPECT_EQ(scene.nodes[node - 1].box.top(), scene.nodes[node].box.top());
  }
}

TEST(Layout, IsReusedWhileTheShapeIsTheSame) {
  const GraphScene first = scene_of(ladder(5, 1));
  const Cancellation cancelled;
  cancelled.request();
  EXPECT_EQ(scene_of(ladder(5, 1), &first, cancelled).size, first.size);
  EXPECT_THROW(scene_of(ladder(6, 1), &first, cancelled), Error);
}

TEST(Layout, CanBeCancelledMidwayAndRunOnSeveralThreads) {
  const Cancellation cancellation;
  std::optional<ErrorKind> ending;
  std::thread slow([&] {
    try {
      scene_of(ladder(1000, 40), nullptr, cancellation);
    } catch (const Error& error) {
      ending = error.kind;
    }
  });
  EXPECT_EQ(scene_of(ladder(30, 2)).nodes.size(), 30U);
  cancellation.request();
  slow.join();
  EXPECT_EQ(ending, ErrorKind::Cancelled);
}

TEST(Layout, DoesNotDependOnWhatWasLaidOutBefore) {
  const GraphScene fresh = scene_of(ladder(12, 3));
  Graphviz graphviz;
  LayoutRequest tree{.tree = true, .nodes = {{{40, 20}, 0}, {{30, 20}}}, .edges = {{0, 1}}, .group_titles = {25}};
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(graphviz.lay_out(tree, {}).centres.size(), 2U);
    EXPECT_EQ(graphviz.lay_out(fresh.request, {}).centres, fresh.layout.centres);
  }
}

TEST(Labels, AreCutBetweenLetters) {
  EXPECT_EQ(shortened("ab×××", 5), "ab×××");
  EXPECT_EQ(shortened("ab××××", 5), "ab××…");
}

}  // namespace
}  // namespace stepwell
