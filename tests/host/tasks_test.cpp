#include <gmock/gmock.h>

#include <set>

#include "core/analysis/tasks.h"
#include "core/exec/simulator.h"
#include "tests/host/programs.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

RunResult simulated(const Trace& trace, uint32_t interleaving = 0) {
  const Program& program = trace.result().program;
  return simulate(program, complete_inputs(program), {.interleaving = interleaving});
}

/// The text of one task, up to the next.
std::string task_named(const std::string& code, const std::string& name) {
  const size_t begin = code.find("task " + name + " {");
  return begin == std::string::npos ? "" : code.substr(begin, code.find("task ", begin + 1) - begin);
}

const std::string rows = "input in: i32[20, 42];\noutput out[20, 40];\na(x, y) = in(x, y) * 2;\n";
const std::string stencil = rows + "out(x, y) = a(x, y) + a(x, y + 2);\n";

TEST(ForkAsync, ReleasesEachSlotInTheStageThatReadsIt) {
  const std::string code = code_after(checked(async_chain), "fork-async");
  EXPECT_THAT(task_named(code, "a"), AllOf(HasSubstr("acquire a.free(1)"), HasSubstr("release a.ready(1)")));
  EXPECT_THAT(task_named(code, "b"), AllOf(HasSubstr("acquire a.ready(1)"), HasSubstr("release a.free(1)")));
  EXPECT_THAT(task_named(code, "out"), AllOf(HasSubstr("release b.free(1)"), Not(HasSubstr("a.free"))));
}

TEST(ForkAsync, GivesAsManySlotsAsTheFoldHasRoomFor) {
  const auto slots = [](const std::string& fold) {
    return code_after(checked(stencil + "a.store_root().compute_at(out, y)" + fold + ".async();\n"), "fork-async");
  };
  EXPECT_THAT(slots(".fold_storage(y, 3)"), HasSubstr("semaphore a.free = 1 "));
  EXPECT_THAT(slots(".fold_storage(y, 8)"), HasSubstr("semaphore a.free = 6 "));
  EXPECT_THAT(slots(""), HasSubstr("semaphore a.free = 2 "));
}

TEST(ForkAsync, RefusesAFoldInWhichBothSidesWouldWaitForever) {
  EXPECT_THAT(failure_of(lower(stencil + "a.store_root().compute_at(out, y).fold_storage(y, 2).async();\n")),
              HasSubstr("error: a is folded to 2 in dimension 1, but needs 3 there at one time"));
}

TEST(ForkAsync, RunsEveryNestingOfTwoProducersWithoutHanging) {
  const std::string algorithm = rows +
                                "b(x, y) = a(x, y) + a(x, y + 1);\nout(x, y) = b(x, y) + b(x, y + 1) + a(x, y);\n"
                                "out.split(y, yo, yi, 8);\n";
  const std::vector<std::string> levels = {"compute_root()", "store_root().compute_at(out, yo)",
                                           "store_at(out, yo).compute_at(out, yi)", "compute_at(out, yi)"};
  for (const std::string& of_b : levels) {
    for (size_t a = 0; a < levels.size() && (a == 0 || levels[a - 1] != of_b); ++a) {
      for (const char* async : {"", ".async()"})
        checked(fmt::format("{}a.{}{};\nb.{}.async();\n", algorithm, levels[a], async, of_b));
    }
  }
}

TEST(ForkAsync, KeepsAFunctionsUpdatesWithItsPureDefinition) {
  checked(rows +
          "b(x, y) = a(x, y);\nb(x, y) += 1;\nout(x, y) = b(x, y);\n"
          "b.compute_at(out, y).store_root().async();\na.compute_at(b, y).store_at(out, y).async();\n");
  checked(rows +
          "b(x, y) = a(x, y);\nb(x, y) += 1;\nout(x, y) = b(x, y);\n"
          "b.compute_at(out, y).store_root().async();\na.compute_at(out, y).store_root().async();\n");
}

TEST(ForkAsync, ForksAProducerThatOnlyAnUpdateOfAnotherReads) {
  checked(rows +
          "b(x, y) = 0;\nb(x, y) += a(x, y);\nout(x, y) = b(x, y);\n"
          "b.compute_root().async();\na.compute_at(b, y).store_root().async();\n");
}

TEST(ForkAsync, KeepsTheSitesOfOneProducerApart) {
  const std::string twice = rows + "g(x, y) = a(x, y);\ng(x, y) += a(x, y);\nout(x, y) = g(x, y);\n";
  for (const char* of_g : {"", ".store_root().async()"})
    checked(twice + "g.compute_at(out, y)" + of_g + ";\na.store_root().compute_at(g, y).async();\n");
  // One site is left with no loop of its own.
  checked(
      "output out[8, 24];\na(x, y) = x + y*100;\nb(x, y) = a(x, y);\nc(x, y) = b(x, y) + b(x, y + 1);\n"
      "c(x, y) += b(x, y + 9);\nout(x, y) = c(x, y);\nc.compute_at(out, y);\nb.compute_at(c, y);\n"
      "a.compute_at(b, y).store_root().fold_storage(y, 2).async();\n");
}

TEST(ForkAsync, GivesAPrefetchToTheTaskThatReadsItsBuffer) {
  const std::string code = code_after(
      checked(stencil + "a.store_root().compute_at(out, y).async();\nout.prefetch(in, y, 2);\n"), "fork-async");
  EXPECT_THAT(task_named(code, "a"), HasSubstr("prefetch in["));
  EXPECT_THAT(task_named(code, "out"), Not(HasSubstr("prefetch")));
}

TEST(ForkAsync, RunsAKernelBesideAnIndependentStageInEitherOrder) {
  const std::string kernel = "g.compute_root().gpu_tile(x, xo, xi, 8).async();\n";
  for (const char* sum : {"a(x, y) + g(x, y)", "g(x, y) + a(x, y)"}) {
    const std::string algorithm = rows + "g(x, y) = in(x, y) + 1;\nout(x, y) = " + sum + ";\n";
    EXPECT_THAT(remarks_after(checked(algorithm + kernel + "a.compute_root();\n"), "fork-async"),
                HasSubstr("g runs beside a"));
    EXPECT_EQ(checked(algorithm + kernel).after("fork-async").remarks.at(0).severity, Severity::Warning);
  }
}

TEST(Tasks, ThatPassABufferToAKernelInTurnsAreRefused) {
  const Trace trace = resume("validate-gpu-nest",
                             "alloc t: f32[w]\nsemaphore s = 0\nfork {\n"
                             "task reads { acquire s(1) for x in 0..w { out[x] = t[x] } }\n"
                             "task launches { for x in 0..w on block.x { t[x] = in[x] } release s(1) } }");
  EXPECT_THAT(failure_of(trace), HasSubstr("these tasks take turns, and pass t between the host and the kernel"));
}

TEST(SimulatedTasks, CannotTellOfIterationsThatWaitForOneAnother) {
  const Trace trace = resume(
      "lower-tasks", "semaphore lock = 1\nfor x in 0..w on cores { acquire lock(1) out[x] = 0.0f release lock(1) }");
  EXPECT_THAT(faults_of(trace), HasSubstr("cannot follow iterations that wait for one another"));
}

TEST(Parallel, IsRefusedWhereItCouldRaceOrCannotRun) {
  EXPECT_THAT(failure_of(lower(stencil + "out.parallel(y);\na.store_root().compute_at(out, y);\n")),
              HasSubstr("a is computed inside the task loop y but not stored inside it"));
  EXPECT_THAT(failure_of(lower(stencil + "out.gpu_blocks(y).parallel(x);\n")),
              HasSubstr("this makes tasks for the CPU, but it is inside the block loop y"));
  EXPECT_THAT(
      failure_of(lower(rows + "rdom r(0, 9);\nout(x, y) = 0;\nout(x, y) += a(x, r);\nout.update().parallel(r);\n")),
      HasSubstr("cannot run in parallel"));
}

TEST(LowerTasks, UsesAPlainParallelForOnlyWithoutSemaphoresOrAParent) {
  expect_pass("lower-tasks", "for y in 0..2 on cores { for x in 0..w/2 on cores { out[2*x + y] = in[x] } }",
              "parallel_for out.y(y in 0..2) captures(in, out, w) { task_list { "
              "task out.x(x in 0..w/2) captures(in, out, y) { out[2*x + y] = in[x] } } }");
}

TEST(LowerTasks, MakesASerialTaskOnlyIfNoCountDependsOnTheIndex) {
  const auto lowered = [](const std::string& second) {
    return code_of(resume("lower-tasks",
                          "semaphore s = 99\nsemaphore t = 999\n"
                          "for x in 0..w { acquire s(1) acquire t(" +
                              second + ") out[x] = in[x] }"),
                   1);
  };
  EXPECT_THAT(lowered("w"), HasSubstr("task out.x(x in 0..w) serial acquires(s(1), t(w))"));
  EXPECT_THAT(lowered("x"), AllOf(HasSubstr("for x in 0..w { task_list { task out.step acquires(s(1), t(x))"),
                                  Not(HasSubstr("serial"))));
}

TEST(LowerTasks, SumsOverAForkAndTakesTheMostOfASequenceOrABranch) {
  const auto needed = [](const std::string& body) {
    return threads_needed(resume("lower-tasks", "semaphore s = 9\n" + body).result().program.body);
  };
  const std::string waits = " out[0] = 0.0f acquire s(1) out[1] = 0.0f ";
  const std::string two_wait = " fork { task a {" + waits + "} task b {" + waits + "} } ";
  EXPECT_EQ(needed("for x in 0..w on cores { out[x] = 0.0f }"), 0);
  EXPECT_EQ(needed(waits), 1);
  EXPECT_EQ(needed(two_wait), 3);
  EXPECT_EQ(needed(two_wait + two_wait), 3);
  EXPECT_EQ(needed("if w < 9 {" + waits + "} else {" + two_wait + "}"), 3);
  EXPECT_EQ(needed("if w < 9 {" + two_wait + "} else {" + waits + "}"), 3);
  EXPECT_EQ(needed("for x in 0..w on cores {" + two_wait + "}"), 4);
}

TEST(Tasks, ATaskMayUseOnlyWhatItCaptures) {
  expect_refusal("lower-tasks", "parallel_for t(x in 0..w) captures(out) { out[x] = in[x] }",
                 "in is not among the captures of its task");
}

TEST(SimulatedTasks, ADeadlockSaysWhoWaitsForWhat) {
  for (uint32_t interleaving = 0; interleaving < 4; ++interleaving) {
    const RunResult result = simulated(from_loop_text(deadlocked), interleaving);
    ASSERT_EQ(result.findings.size(), 1U);
    EXPECT_EQ(result.findings[0].kind, FindingKind::Deadlock);
    EXPECT_EQ(result.findings[0].message,
              "no task can go on: the task one waits on line 6 for 1 of left, which has 0; "
              "the task two waits on line 7 for 2 of right, which has 0");
  }
}

std::string handing_over(int slots, const std::string& consumer) {
  return fmt::format(
      "alloc slot: f32[2]\nsemaphore ready = 0\nsemaphore free = {}\nfork {{\n"
      "task producer {{ for x in 0..w {{ acquire free(1) slot[x%2] = in[x] release ready(1) }} }}\n"
      "task consumer {{ for x in 0..w {{ {} }} }} }}",
      slots, consumer);
}

TEST(SimulatedTasks, ARaceIsFoundInEveryInterleavingAndOnlyThen) {
  const std::string right = "acquire ready(1) out[x] = slot[x%2] release free(1)";
  for (uint32_t interleaving = 0; interleaving < 6; ++interleaving) {
    const auto has_race = [&](const std::string& body) {
      const RunResult result = simulated(resume("lower-tasks", body), interleaving);
      return std::ranges::count(result.findings, FindingKind::Race, &Finding::kind) > 0;
    };
    EXPECT_FALSE(has_race(handing_over(2, right)));
    EXPECT_TRUE(has_race(handing_over(3, right)));
    EXPECT_TRUE(has_race(handing_over(2, "acquire ready(1) release free(1) out[x] = slot[x%2]")));
    EXPECT_FALSE(has_race("for x in 0..w on cores { alloc t: f32[1] t[0] = in[x] out[x] = t[0] }"));
    EXPECT_TRUE(has_race("alloc t: f32[1] for x in 0..w on cores { t[0] = in[x] out[x] = t[0] }"));
  }
}

TEST(SimulatedTasks, InterleavingsDifferAndCanBeRepeated) {
  const Trace trace = from_loop_text(
      "stepwell-loop 1 next lower-tasks\noutput out: i32[1]\nout[0] = 0\nsemaphore lock = 1\n"
      "fork { task a { for i in 0..4 { acquire lock(1) out[0] = out[0]*3 + 1 release lock(1) } }\n"
      "task b { for i in 0..4 { acquire lock(1) out[0] = out[0]*3 + 2 release lock(1) } } }\n");
  std::set<std::vector<std::byte>> orders;
  for (uint32_t interleaving = 0; interleaving < 8; ++interleaving) {
    const RunResult result = simulated(trace, interleaving);
    EXPECT_TRUE(result.findings.empty());
    EXPECT_EQ(result.outputs[0].array.bytes, simulated(trace, interleaving).outputs[0].array.bytes);
    orders.emplace(result.outputs[0].array.bytes.begin(), result.outputs[0].array.bytes.end());
  }
  EXPECT_GE(orders.size(), 4U);
}

TEST(SimulatedTasks, CheckFindsADeadlockThatOnlySomeOrdersHave) {
  const Trace trace = resume("lower-tasks",
                             "for x in 0..w { out[x] = 0.0f }\nsemaphore s = 1\nfork {\n"
                             "task lends { acquire s(1) release s(1) }\ntask keeps { acquire s(1) } }");
  EXPECT_TRUE(simulated(trace).findings.empty());
  EXPECT_THAT(faults_of(trace), HasSubstr("the task lends waits"));
}

TEST(SimulatedTasks, ATasksErrorReachesTheCaller) {
  EXPECT_THAT([] { simulated(from_loop_text(failing_producer)); },
              testing::ThrowsMessage<Error>(HasSubstr("step 5 cannot go on")));
}

TEST(MixedPipelines, CopyOnlyWhatCrossesBetweenTasksAndKernels) {
  const Trace trace = checked(rows +
                              "b(x, y) = a(x, y) + a(x, y + 2);\nout(x, y) = b(x, y) + 1;\n"
                              "a.compute_root().parallel(y);\nb.compute_root().gpu_tile(x, y, xo, yo, xi, yi, 8, 8);\n"
                              "out.parallel(y);\n");
  std::vector<std::pair<RunEvent::Kind, std::string>> events;
  for (const RunEvent& event : simulated(trace).events) events.emplace_back(event.kind, event.name);
  using enum RunEvent::Kind;
  EXPECT_EQ(events, (decltype(events){{CopyToDevice, "a"}, {Launch, "b"}, {CopyToHost, "b"}}));
}

TEST(ForkAsync, LeavesAWrittenSemaphoreAlone) {
  const Trace trace = resume("fork-async", R"(
    semaphore s = 1
    acquire s(1)
    alloc f: f32[w] async(1)
    produce f { for x in 0..w { f[x] = in[x] } }
    produce out { for x in 0..w { out[x] = f[x] } })");
  expect_right(trace);
  EXPECT_THAT(code_after(trace, "fork-async"), AllOf(HasSubstr("acquire s(1)"), HasSubstr("task f {")));
}

}  // namespace
}  // namespace stepwell
