#include <QSemaphore>

#include "core/exec/array_file.h"
#include "tests/session/current_kernel.h"
#include "tests/session/fixture.h"
#include "views/passes/pass_list_model.h"
#include "views/problems/message_model.h"

namespace stepwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(SessionTest, StartsAtTheSourceAndStopsAtBothEnds) {
  EXPECT_EQ(session.snapshot()->name, "source");
  session.step(-1);
  EXPECT_EQ(session.pass_index(), 0);
  session.step(1);
  EXPECT_EQ(session.snapshot()->name, "build-loops");
  session.step(1000);
  EXPECT_EQ(session.snapshot(), &session.trace()->result());
}

TEST_F(SessionTest, ThePassAndThePinSurviveAnEditThatMovesLines) {
  session.go_to_pass("pack-shared");
  session.select(Selection::of(origin_of("shared twice")));
  edit("// Two more\n// lines.\n" + replaced(two_stages, "32", "64"));
  EXPECT_EQ(session.snapshot()->name, "pack-shared");
  EXPECT_EQ(current_kernel(session).block[0], 65);
  EXPECT_EQ(session.selection(), Selection::of(origin_of("shared twice")));

  session.select(Selection::of_line(7));
  edit(replaced(two_stages, "32", "64"));
  EXPECT_EQ(session.selection(), Selection::of_line(5));
}

TEST_F(SessionTest, ASourceLineLightsUpOnlyItsRelativesAtEveryPass) {
  session.select(Selection::of_line(5));
  for (const char* pass : {"infer-bounds", "pack-shared", "insert-copies"}) {
    session.go_to_pass(pass);
    EXPECT_EQ(session.highlight(origin_of("*2.0f")), Highlight::Pinned) << pass;
    EXPECT_EQ(session.highlight(origin_of("] + twice[")), Highlight::None) << pass;
  }
  session.hover(Selection::of(origin_of("] + twice[")));
  EXPECT_EQ(session.highlight(SourceRange{6, 1, 6, 2}), Highlight::Hovered);
  EXPECT_EQ(session.highlight(Origin()), Highlight::None);
}

TEST_F(SessionTest, SelectingInAnotherKernelTurnsToIt) {
  open(replaced(two_stages, "compute_at(out, xo).gpu_threads(x)", "compute_root().gpu_tile(x, xo, xi, 16)"));
  EXPECT_THAT(session.kernel_names(), ElementsAre("twice", "out"));
  session.go_to_pass("pack-shared");
  EXPECT_EQ(session.kernel_name(), "twice");
  session.select(Selection::of_line(6));
  EXPECT_EQ(session.kernel_name(), "out");
}

TEST_F(SessionTest, APinTurnsToItsKernelBeforeThereAreKernels) {
  open(replaced(two_stages, "compute_at(out, xo).gpu_threads(x)", "compute_root().gpu_tile(x, xo, xi, 16)"));
  session.select(Selection::of_line(6));
  EXPECT_EQ(session.snapshot()->name, "source");
  EXPECT_EQ(session.kernel_name(), "out");
}

TEST_F(SessionTest, ASyntaxErrorKeepsTheLastTraceAsStaleAndRefusesToRunIt) {
  const std::shared_ptr<const Trace> good = session.trace();
  edit(replaced(two_stages, "* 2", "* "));
  EXPECT_EQ(session.trace(), good);
  EXPECT_TRUE(session.stale());
  session.runs().run();
  settle();
  EXPECT_EQ(session.runs().latest(), nullptr);
  ASSERT_EQ(problems_of(session).size(), 1);
  EXPECT_EQ(problems_of(session)[0].diagnostic.where.line, 5);

  edit(two_stages);
  EXPECT_FALSE(session.stale());
  ASSERT_EQ(problems_of(session).size(), 1);  // Its block of 33 threads is legal, but wasteful.
  EXPECT_EQ(problems_of(session)[0].pass, "review-kernels");
}

TEST_F(SessionTest, ALateFailureLeavesTheEarlierPassesAndTheCursorComesBack) {
  session.go_to_pass("fuse-threads");
  edit(replaced(two_stages, "32", "2000"));
  EXPECT_FALSE(session.stale());
  EXPECT_EQ(session.snapshot(), &session.trace()->snapshots.back());
  EXPECT_EQ(problems_of(session).at(0).pass, "measure-block");
  const std::vector<PassRow> rows = pass_rows(session, {});
  EXPECT_EQ(std::ranges::find(rows, "measure-block", &PassRow::name)->state, PassRow::State::Failed);
  EXPECT_EQ(rows.back().state, PassRow::State::NotReached);

  edit(two_stages);
  EXPECT_EQ(session.snapshot()->name, "fuse-threads");
}

TEST_F(SessionTest, OptionsRecompileAndCanBeDropped) {
  session.go_to_pass("insert-copies");
  session.set_value("tile", "16");
  session.set_skipped("insert-barriers", true);
  session.set_pass_option("pack-shared.strategy", "none");
  session.set_architecture(find_architecture("sm_80"));
  settle();
  EXPECT_EQ(current_kernel(session).block[0], 17);
  EXPECT_EQ(current_kernel(session).packing->strategy, "none");
  EXPECT_TRUE(current_kernel(session).barriers.empty());
  EXPECT_THAT(session.overrides(), ElementsAre("tile = 16", "without insert-barriers", "pack-shared.strategy = none"));

  session.reset_options();
  settle();
  EXPECT_EQ(current_kernel(session).block[0], 33);
  EXPECT_EQ(session.trace()->architecture->name, "sm_80");
}

TEST_F(SessionTest, AnInputFileSetsTheSizesAndABadOneIsAProblem) {
  open("param n: i32 = 10;\ninput a: f32[n];\noutput b[n];\nb(x) = a(x) + 1;\nb.gpu_tile(x, xo, xi, 8);\n");
  write_array_file(path_of("a.npy"), Array::zeros(types::f32, {50}));
  session.set_input_file("a", path_of("a.npy"));
  session.runs().run();
  settle();
  session.go_to_pass("measure-block");
  EXPECT_EQ(current_kernel(session).grid[0], 7);
  EXPECT_EQ(session.runs().latest()->execution.result.find_output("b")->at(49).real(), 1.0);

  session.set_input_file("a", path_of("missing.npy"));
  settle();
  EXPECT_EQ(current_kernel(session).grid[0], 2);
  EXPECT_THAT(problems_of(session).at(0).diagnostic.message, HasSubstr("missing.npy"));
}

TEST_F(SessionTest, TheHistoryKeepsTheBaselineAndOnlyTheLatestArrays) {
  Runs& runs = session.runs();
  runs.set_target(Target::Sim);
  for (size_t count = 0; count < Runs::history_length + 2; ++count) {
    runs.run();
    settle();
    runs.pin_baseline(1);
  }
  ASSERT_EQ(runs.history().size(), Runs::history_length);
  EXPECT_EQ(runs.history()[0], runs.baseline());
  EXPECT_EQ(runs.history()[1]->number, 4);
  EXPECT_TRUE(runs.baseline()->execution.result.outputs.empty());
  EXPECT_EQ(runs.latest()->execution.result.find_output("out")->size(), 70);

  open(two_stages);
  EXPECT_TRUE(runs.history().empty());
}

TEST_F(SessionTest, ACheckMarksThePassesUntilTheNextEdit) {
  session.set_skipped("insert-barriers", true);
  session.runs().check();
  settle();
  const std::vector<PassRow> rows = pass_rows(session, {});
  EXPECT_EQ(std::ranges::find(rows, "guard-threads", &PassRow::name)->verdict, Verdict::Ok);
  EXPECT_EQ(std::ranges::find(rows, "fuse-threads", &PassRow::name)->verdict, Verdict::Fault);
  EXPECT_EQ(problems_of(session).at(0).pass, "fuse-threads");

  edit(two_stages);
  EXPECT_EQ(session.runs().current_check(), nullptr);
}

TEST_F(SessionTest, ThePassListCountsLinesAndFilters) {
  const LineCountsByPass counts = count_changed_lines(*session.trace());
  EXPECT_EQ(counts.at("insert-barriers"), (LineCounts{1, 0}));
  const auto names = [&](const PassFilter& filter) {
    std::vector<std::string> all;
    for (const PassRow& row : pass_rows(session, counts, filter)) all.push_back(row.name);
    return all;
  };
  EXPECT_THAT(names({.text = "PACK-sh"}), ElementsAre("GPU", "pack-shared"));
  EXPECT_THAT(names({.hide_unchanged = true}), testing::Not(testing::Contains("unroll")));
  session.go_to_pass("unroll");
  EXPECT_THAT(names({.hide_unchanged = true}), testing::Contains("unroll"));
}

TEST_F(SessionTest, AJobDropsTheResultOfSupersededWork) {
  std::vector<std::string> delivered;
  const auto failed = [&](const Error& error) { delivered.emplace_back(error.what()); };
  QSemaphore started;
  QSemaphore finished;
  Job job;
  const auto wait = [&] {
    while (job.busy()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  };
  const auto slow = [&](const Job::Context& context) {
    started.release();
    while (!context.cancellation.requested()) QThread::msleep(1);
    finished.release();
    return [&] { delivered.emplace_back("old"); };
  };
  job.start("old", slow, failed);
  started.acquire();
  const auto quick = [&](const Job::Context&) {
    finished.acquire();
    QThread::msleep(20);
    return [&] { delivered.emplace_back("new"); };
  };
  job.start("new", quick, failed);
  wait();
  job.start("bad", [](const Job::Context&) -> Job::Delivery { throw refusal({}, "no"); }, failed);
  wait();
  job.start("aborted", slow, failed);
  job.abort();
  EXPECT_THAT(delivered, ElementsAre("new", "no", "cancelled"));
}

}  // namespace
}  // namespace stepwell
