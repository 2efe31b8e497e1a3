#include <QSpinBox>
#include <nlohmann/json.hpp>

#include "tests/drawn_views/widgets/view_fixture.h"
#include "tests/host/programs.h"
#include "views/graph/graph_view.h"
#include "views/prefetch/prefetch_view.h"
#include "views/timings/timings_view.h"

namespace stepwell {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;

class PrefetchWidget : public test::ViewFixture<PrefetchView> {
 protected:
  /// A row of `in` is four lines of x86.
  void open_with(const std::string& reads, const std::string& strategy, const CompileOptions& options = {}) {
    open(fmt::format("input in: f32[64, 12];\noutput out[32, 8];\nout(x, y) = {};\n"
                     "out.prefetch(in, y, y, 2, PrefetchBoundStrategy::{});\n",
                     reads, strategy),
         options);
  }
  LineShares shares() { return view.report()->use.shares(); }
};

TEST_F(PrefetchWidget, ABoxWastesTheLinesBetweenWhatIsRead) {
  open_with("in(x, y) + in(x, y + 4)", "Clamp");
  EXPECT_EQ(shares(), (LineShares{4, 6, 0}));
  EXPECT_THAT(view.canvas().tooltip_at(find("Line 12 of in")), HasSubstr("Fetched at y = 0, and not touched at y = 2"));
  click(find("y = 7\n"));
  EXPECT_EQ(child<QSpinBox>("loop.0").value(), 7);
  EXPECT_EQ(shares(), (LineShares{0, 6, 0}));
  EXPECT_THAT(view.report()->use.caveat(), HasSubstr("There is no y = 9"));
}

TEST_F(PrefetchWidget, FollowsTheTargetsLineSize) {
  open_with("in(x + 1, y)", "Clamp");
  EXPECT_EQ(shares(), (LineShares{3, 0, 0}));
  session.set_pass_option("reduce-prefetch.target", "arm");
  settle();
  EXPECT_EQ(shares(), (LineShares{5, 0, 0}));
}

TEST_F(PrefetchWidget, AGuardMissesTheLinesOfABoxThatLeavesTheBuffer) {
  const std::string text =
      "param w: i32 = 40;\ninput in: f32[w];\noutput out[w];\nout(x) = in(x);\n"
      "out.split(x, xo, xi, 16).prefetch(in, xo, xo, 1);\n";
  open(text);
  for (const auto& [index, each] : view.report()->along) EXPECT_EQ(each.wasted, 0) << index;
  open(
      "input in: f32[48, 9];\ninput where: u8[9];\noutput out[48, 9];\nout(x, y) = in(x, y) + in(x, i32(where(y)) % "
      "9);\n"
      "out.prefetch(in, y, y, 1);\n");
  EXPECT_THAT(view.report()->use.caveat(), HasSubstr("depend on data"));
}

TEST_F(PrefetchWidget, SaysWhyThereIsNone) {
  open(test::blur);
  EXPECT_EQ(empty_title(), "This program has no prefetch");
  open("input in: f32[8];\ninput other: f32[8];\noutput out[8];\nout(x) = in(x);\nout.prefetch(other, x, x, 1);\n");
  EXPECT_EQ(empty_title(), "No prefetch is left");
}

using TaskGraphWidget = test::ViewFixture<GraphView>;

TEST_F(TaskGraphWidget, HasClosuresSemaphoresAndMinimumThreads) {
  open(forks_in_strips);
  press("tasks");
  EXPECT_EQ(notice(), "As it will be after lower-tasks");
  const Graph& graph = view.scene()->graph;
  std::vector<std::string> edges;
  edges.reserve(graph.edges.size());
  for (const GraphEdge& edge : graph.edges)
    edges.push_back(graph.nodes[edge.from].rows[0].text + " > " + graph.nodes[edge.to].rows[0].text);
  EXPECT_THAT(edges, IsSupersetOf({"program > out.yo", "out.yo > a", "out.yo > out", "a > a.x", "a > a.ready",
                                   "a.ready > out", "out > a.free", "a.free > a"}));
  EXPECT_EQ(graph.nodes[1].rows[1].note, "in, out");
  EXPECT_EQ(graph.nodes[1].rows[2].note, "1");
  open(test::blur);
  EXPECT_EQ(empty_title(), "This program has no tasks");
}

using LanesWidget = test::ViewFixture<TimingsView>;

TEST_F(LanesWidget, DrawsAMeasuredRunAndSavesItForPerfetto) {
  open(async_chain);
  session.runs().set_target(Target::Cpu);
  run();
  EXPECT_THAT(view.lanes().tasks, testing::UnorderedElementsAre("a", "b", "out"));
  view.save_timeline(folder.filePath("run.json"));
  std::vector<std::string> steps;
  const nlohmann::json trace = nlohmann::json::parse(read_file(folder.filePath("run.json").toStdString()));
  for (const nlohmann::json& event : trace["traceEvents"]) {
    if (event["ph"] == "X" && event["name"] == "out") steps.push_back(event["args"]["iterations"]);
  }
  EXPECT_EQ(steps.size(), 40U);
  EXPECT_THAT(steps, Contains("y = 39"));
}

TEST_F(LanesWidget, CountsOnlyInnermostTasksAsWork) {
  using Kind = Timeline::Span::Kind;
  Execution execution{.ran_on = Target::Cpu, .cpu_milliseconds = 0.1};
  execution.timeline = {2,
                        2,
                        100,
                        {{Kind::Task, "outer", {}, "y = 0", 1, 10, 90},
                         {Kind::Join, "", {}, "", 0, 20, 90},
                         {Kind::Semaphore, "a.ready", {}, "", 1, 30, 50},
                         {Kind::Task, "inner", {}, "", 1, 50, 60}}};
  session.runs().set_executor([&](auto&&...) { return execution; });
  open(async_chain);
  run();
  EXPECT_EQ(view.lanes().lanes[0].working_us, 30);
  EXPECT_EQ(view.lanes().lanes[1].working_us, 60);
  EXPECT_EQ(view.lanes().depth, 2);
  EXPECT_THAT(view.canvas().tooltip_at(find("waits for a.ready")), HasSubstr("20.0 µs, from 30.0 µs"));
}

}  // namespace
}  // namespace stepwell
