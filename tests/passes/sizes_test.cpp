// How much shared memory a buffer gets: no more than the block that needs most of it, at the current sizes.

#include <gmock/gmock.h>

#include "core/exec/simulator.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

using testing::HasSubstr;
using testing::Not;

Size shared_bytes(const Trace& trace) {
  return trace.failure ? Size() : trace.result().facts->kernels.back().shared_bytes;
}

/// Runs the lowered program at other values of its params, against the source, and returns its shared bytes there.
int64_t bytes_at(const Trace& trace, const std::map<std::string, int>& values) {
  Inputs given;
  for (const auto& [name, value] : values) given.params[name] = Scalar::from_integer(types::i32, value);
  const Program& source = trace.snapshots[0].program;
  const Inputs inputs = complete_inputs(source, given);
  const RunResult run = simulate(trace.result().program, inputs, {.checks = true, .workers = 1});
  EXPECT_TRUE(run.findings.empty());
  const RunResult right = simulate(source, inputs, {});
  const auto& [ours, theirs] = std::pair(run.find_output("out"), right.find_output("out"));
  for (int64_t i = 0; i < theirs->size(); ++i) EXPECT_EQ(ours->at(i).integer(), theirs->at(i).integer()) << i;
  int64_t most = 0;
  for (const RunEvent& event : run.events)
    most = std::max(most, event.kind == RunEvent::Kind::Launch ? event.bytes : 0);
  return most;
}

std::string sized(int w, int h, const std::string& rest) {
  return fmt::format("param w: i32 = {}; param h: i32 = {}; input in: i32[w + 8, h + 8]; output out[w, h];\n{}", w, h,
                     rest);
}

constexpr const char* blur = R"(
  bx(x, y) = in(x, y) + in(x + 2, y);
  out(x, y) = bx(x, y) + bx(x, y + 2);
  out.gpu_tile(x, y, xo, yo, xi, yi, 32, 8);
  bx.compute_at(out, xo).gpu_threads(x, y);)";

TEST(SharedSizes, AreConstantWhereATileIsFilled) {
  EXPECT_THAT(code_after(checked(sized(32, 8, blur)), "place-allocations"), HasSubstr("shared bx: i32[320]"));
}

TEST(SharedSizes, FollowTheLaunchBelowOneTile) {
  const Trace trace = checked(sized(5, 3, blur));
  EXPECT_EQ(shared_bytes(trace), 5 * 5 * 4);
  EXPECT_THAT(remarks_after(trace, "infer-bounds"), HasSubstr("the current sizes fill no whole tile"));
  EXPECT_EQ(bytes_at(trace, {{"w", 70}, {"h", 19}}), 320 * 4);
  EXPECT_EQ(bytes_at(trace, {{"w", 33}, {"h", 1}}), 32 * 3 * 4);
  // Only the dimension that falls short loses its constant.
  EXPECT_THAT(code_after(checked(sized(70, 3, blur)), "flatten-storage"),
              HasSubstr("alloc bx: i32[min(10, h + 2)*32]"));
}

TEST(SharedSizes, RegistersStayConstantBelowOneTile) {
  const Trace trace = checked(sized(5, 3, R"(
    f(x, y) = in(x, y) * 2;
    out(x, y) = f(x, y) + 1;
    out.gpu_tile(x, y, xo, yo, xi, yi, 32, 8);
    f.compute_at(out, xo).store_in(MemoryType::Register).gpu_threads(x, y);)"));
  EXPECT_THAT(code_after(trace, "hoist-registers"), HasSubstr("register f: i32[1] per thread"));
}

TEST(SharedSizes, LeaveOutBlocksThatAGuardTurnsAway) {
  const Trace trace = checked(sized(4, 6, R"(
    f(x, y) = x * 3 + y;
    out(x, y) = f(x, 0) + f(x, y * y);
    out.split(y, yo, yi, 5).gpu_blocks(yi, yo).gpu_threads(x);
    f.compute_at(out, yi).gpu_threads(x);)"));
  EXPECT_EQ(shared_bytes(trace), 4 * 26 * 4);
  EXPECT_EQ(bytes_at(trace, {{"w", 3}, {"h", 10}}), 3 * 82 * 4);
}

TEST(SharedSizes, LeaveOutBlocksPastTheEndAfterASplitByOne) {
  const Trace trace = checked(sized(4, 6, R"(
    f(x, y) = x * 3 + y;
    out(x, y) = f(x, 0) + f(x, y * y);
    out.split(y, yo, yi, 5).split(yi, ym, yt, 1).gpu_blocks(ym, yo).gpu_threads(x, yt);
    f.compute_at(out, ym).gpu_threads(x);)"));
  EXPECT_EQ(shared_bytes(trace), 4 * 26 * 4);
  EXPECT_EQ(bytes_at(trace, {{"w", 3}, {"h", 10}}), 3 * 82 * 4);
}

TEST(SharedSizes, NoPaddingOfTheOutermostDimension) {
  const auto aligned = [](const std::string& how) {
    return shared_bytes(checked(sized(32, 8, fmt::format("{} bx.align_storage({}, 11);", blur, how))));
  };
  EXPECT_EQ(aligned("y"), 32 * 10 * 4);
  EXPECT_EQ(aligned("x"), 33 * 10 * 4);
}

TEST(SharedSizes, StorageThatKeepsNothingIsFreeWithinTheLoop) {
  const auto reading_row = [](const std::string& row) {
    return checked(sized(8, 5,
                         fmt::format(R"(
      e(x, y) = in(x, y) + 1;
      f(x, y) = e(x, y) + e(x + 1, {});
      g(x, y) = f(x, y) * 3;
      out(x, y) = g(x, y) - 1;
      out.split(x, xo, xi, 8).reorder(xi, y, xo).gpu_blocks(xo).gpu_threads(xi);
      e.store_at(out, xo).compute_at(out, y).gpu_threads(x);
      f.compute_at(out, y).gpu_threads(x);
      g.compute_at(out, y).gpu_threads(x);)",
                                     row)));
  };
  EXPECT_EQ(shared_bytes(reading_row("y")), (9 + 8) * 4);
  // A window that slides keeps its bytes.
  EXPECT_EQ(shared_bytes(reading_row("y + 1")), (9 * 2 + 8 + 8) * 4);
}

TEST(SharedSizes, StorageOutsideAnUnrolledLoopIsNotRepeated) {
  EXPECT_EQ(shared_bytes(checked(sized(8, 2, R"(
    f(x, y) = in(x, y) * 2;
    out(x, y) = f(x, y) + f(x + 1, y);
    out.tile(x, y, xo, yo, xi, yi, 8, 2).reorder(yi, xi).unroll(yi).gpu_blocks(xo, yo).gpu_threads(xi);
    f.store_at(out, xi).compute_at(out, yi).store_in(MemoryType::GPUShared);)"))),
            8 * 2 * 4);
}

TEST(SharedSizes, OneThreadsVectorSumGoesInRegisters) {
  const Trace trace = checked(sized(16, 2, R"(
    rdom r(0, 3);
    f(x, y) = in(x, y) * 2;
    out(x, y) = sum(f(x + r, y));
    out.bound(x, 0, 16).split(x, xo, xi, 4).gpu_blocks(xo, y).vectorize(xi);
    f.compute_at(out, xo).gpu_threads(x);)"));
  EXPECT_EQ(shared_bytes(trace), 6 * 4);
}

TEST(SharedSizes, NoPaddingForAVectorThatDoesNotFit) {
  const Trace trace = checked(sized(1, 1, R"(
    f(x, y) = in(x, y) * 2;
    g(x, y) = f(x, y) + f(x + 1, y);
    out(x, y) = g(x, y) + 1;
    out.split(x, xo, xi, 32).gpu_blocks(xo, y).gpu_threads(xi);
    g.compute_at(out, xo).split(x, xo, xi, 4).vectorize(xi).gpu_threads(xo);
    f.compute_at(out, xo).gpu_threads(x);)"));
  EXPECT_EQ(shared_bytes(trace), (2 + 1) * 4);
  EXPECT_EQ(bytes_at(trace, {{"w", 70}}), (33 + 32) * 4);
}

std::string between_thread_loops(int width, const std::string& storage = "") {
  return sized(64, 4,
               fmt::format(R"(
    f(x, y) = in(x, y) * 2;
    out(x, y) = f(x, y) + f(x + 1, y);
    out.gpu_tile(x, y, xo, yo, xi, yi, {}, 2);
    f.compute_at(out, yi){};)",
                           width, storage));
}

TEST(SharedSizes, EachThreadComputesASmallProducerBetweenThreadLoops) {
  const Trace trace = checked(between_thread_loops(8));
  EXPECT_EQ(shared_bytes(trace), 0);
  EXPECT_THAT(trace.result().facts->kernels.back().barriers, testing::IsEmpty());
  EXPECT_THAT(remarks_after(trace, "split-stages"), HasSubstr("each thread of xi computes its own copy"));
  EXPECT_EQ(bytes_at(trace, {{"w", 13}, {"h", 3}}), 0);
}

TEST(SharedSizes, AProducerBetweenThreadLoopsIsSharedIfLargeOrAskedTo) {
  EXPECT_EQ(shared_bytes(checked(between_thread_loops(64))), 2 * 65 * 4);
  EXPECT_EQ(shared_bytes(checked(between_thread_loops(8, ".store_in(MemoryType::GPUShared)"))), 2 * 9 * 4);
}

TEST(SharedSizes, AFoldIsNoLongerThanWhatItFolds) {
  const Trace trace = checked(sized(8, 1, R"(
    f(x, y) = in(x, y + 1) * 2;
    out(x, y) = f(x, y - 1) + f(x, y + 1);
    out.split(x, xo, xi, 8).reorder(xi, y, xo).gpu_blocks(xo).gpu_threads(xi);
    f.store_at(out, xo).compute_at(out, y).gpu_threads(x);)"));
  EXPECT_EQ(shared_bytes(trace), 8 * 3 * 4);
  EXPECT_EQ(bytes_at(trace, {{"h", 50}}), 8 * 4 * 4);
}

TEST(SharedSizes, TakeTheLargestThatAnyIterationReaches) {
  // The two planes are the same one, for z = 0 and for z = 1.
  EXPECT_EQ(shared_bytes(checked(R"(
    output out[32, 2];
    f(x, z) = x + z;
    out(x, z) = f(x, z) + f(x, min(2 * z, 1));
    out.gpu_tile(x, xo, xi, 16);
    f.compute_at(out, xo).gpu_threads(x);)")),
            16 * 4);
}

TEST(SharedSizes, SeeAGuardThroughAnotherProducersGuard) {
  // g's tile of 4 rows is limited by the one row that out needs, and that by out's 3 rows.
  EXPECT_EQ(shared_bytes(checked(R"(
    output out[8, 3];
    f(x, y) = x + y;
    g(x, y) = f(x, y) * 2;
    out(x, y) = g(x, y) + 1;
    out.tile(x, y, xo, yo, xi, yi, 8, 4).gpu_blocks(xo, yo).gpu_threads(xi);
    g.compute_at(out, xi).split(y, yo, yi, 4);
    f.compute_at(out, xo).gpu_threads(x, y);)")),
            8 * 3 * 4);
}

TEST(SharedSizes, FollowASelectThatEachBlockDecides) {
  EXPECT_EQ(shared_bytes(checked(R"(
    output out[32];
    f(x) = x * 3;
    out(x) = f(select(x < 16, x, x + 40));
    out.gpu_tile(x, xo, xi, 8);
    f.compute_at(out, xo).gpu_threads(x);)")),
            8 * 4);
}

TEST(SharedSizes, RunTimeSizesTakeWhicheverOrderIsSmallerAtTheLaunch) {
  const std::string text = sized(4, 1, R"(
    wide(x, y) = i64(in(x, y)) * 3;
    b(x, y) = i32(wide(x, y) + wide(x + 1, y));
    c(x, y) = b(x, y) + b(x + 1, y);
    d(x, y) = b(x, y) - b(x + 1, y);
    out(x, y) = c(x, y) * d(x + 1, y) + c(x + h, y) + d(x, y);
    out.gpu_tile(x, xo, xi, 32);
    wide.compute_at(out, xo).gpu_threads(x); b.compute_at(out, xo).gpu_threads(x);
    c.compute_at(out, xo).gpu_threads(x); d.compute_at(out, xo).gpu_threads(x);)");
  const Trace trace = checked(text);
  const Trace slots = lower(text, {.pass_options = {{"pack-shared.strategy", "slots"}}});
  EXPECT_EQ(shared_bytes(trace), 7 * 8 + 6 * 4);
  EXPECT_LT(shared_bytes(trace), shared_bytes(slots));
  for (const int w : {1, 40}) {
    for (const int h : {1, 5}) EXPECT_LE(bytes_at(trace, {{"w", w}, {"h", h}}), bytes_at(slots, {{"w", w}, {"h", h}}));
  }
}

std::string with_tail(const std::string& tail, int input, const std::string& first) {
  return fmt::format(R"(
    input in: i32[{}];
    output out[20];
    f(x) = in(x) * 2;
    g(x) = f(x) + f(x + 1);
    h(x) = g(x) + 1;
    out(x) = h(x) - h(x + 1);
    out.gpu_tile(x, xo, xi, 10);
    h.compute_at(out, xo).split(x, xo, xi, 16, TailStrategy::{}).gpu_threads(xi);
    g.compute_at(out, xo).gpu_threads(x);
    {})",
                     input, tail, first);
}

TEST(Tails, StayUnguardedWhereOnlyTheNextStageGrows) {
  const Trace trace = checked(with_tail("RoundUp", 64, ""));
  EXPECT_EQ(shared_bytes(trace), (16 + 16) * 4);
  EXPECT_THAT(remarks_after(trace, "infer-bounds"), Not(HasSubstr("guarded after all")));
}

TEST(Tails, AreGuardedRatherThanGrowEveryEarlierStage) {
  for (const char* tail : {"RoundUp", "ShiftInwards"}) {
    const Trace trace = checked(with_tail(tail, 64, "f.compute_at(out, xo).gpu_threads(x);"));
    EXPECT_EQ(shared_bytes(trace), (12 + 11) * 4) << tail;
    EXPECT_THAT(remarks_after(trace, "infer-bounds"), HasSubstr("h's tail is guarded after all"));
  }
}

TEST(Tails, AreGuardedRatherThanWidenAnEarlierKernelsBlock) {
  const Trace trace = checked(sized(20, 2, R"(
    f(x, y) = x * 2 + y;
    g(x, y) = f(x, y) + f(x + 1, y);
    k(x, y) = g(x, y) + 1;
    out(x, y) = k(x, y) * 3;
    k.compute_root().split(x, xo, xi, 32, TailStrategy::ShiftInwards).gpu_blocks(xo, y).gpu_threads(xi);
    g.compute_root().gpu_blocks(y).gpu_threads(x);
    f.compute_at(g, y).gpu_threads(x);)"));
  EXPECT_EQ(trace.result().facts->kernels.front().shared_bytes, 21 * 4);
  EXPECT_EQ(bytes_at(trace, {{"w", 64}}), 65 * 4);
}

TEST(Tails, AreGuardedRatherThanFillAnEarlierKernelsTile) {
  const auto at_width = [](int w) {
    return checked(sized(w, 2, R"(
      f(x, y) = x * 2 + y;
      g(x, y) = f(x, y) + f(x + 1, y);
      k(x, y) = g(x, y) + 1;
      out(x, y) = k(x, y) * 3;
      k.compute_root().split(x, xo, xi, 7, TailStrategy::RoundUp).gpu_blocks(xo, y).gpu_threads(xi);
      g.compute_root().split(x, xo, xi, 8).gpu_blocks(xo, y).gpu_threads(xi);
      f.compute_at(g, xo).gpu_threads(x);)"));
  };
  EXPECT_EQ(at_width(5).result().facts->kernels.front().shared_bytes, 6 * 4);
  EXPECT_THAT(remarks_after(at_width(20), "infer-bounds"), Not(HasSubstr("guarded after all")));
}

TEST(Tails, StayUnguardedAroundATileInRegisters) {
  const Trace trace = checked(sized(5, 2, R"(
    f(x, y) = x * 2 + y;
    g(x, y) = f(x, y) + f(x + 1, y);
    t(x, y) = g(x, y) * 5;
    k(x, y) = t(x, y) + 1;
    out(x, y) = k(x, y) * 3;
    k.compute_root().split(x, xo, xi, 7, TailStrategy::ShiftInwards).gpu_blocks(xo, y).gpu_threads(xi);
    t.compute_at(k, xo).store_in(MemoryType::Register).gpu_threads(x);
    g.compute_root().split(x, xo, xi, 8).gpu_blocks(xo, y).gpu_threads(xi);
    f.compute_at(g, xo).gpu_threads(x);)"));
  EXPECT_THAT(remarks_after(trace, "infer-bounds"), Not(HasSubstr("guarded after all")));
}

TEST(Tails, AreGuardedRatherThanNeedMoreOfAnInput) {
  for (const char* tail : {"RoundUp", "ShiftInwards"}) {
    EXPECT_EQ(shared_bytes(checked(with_tail(tail, 22, ""))), (11 + 11) * 4) << tail;
    EXPECT_THAT(failure_of(lower(with_tail(tail, 21, ""))), HasSubstr("to 21, but has elements only from 0 to 20"));
  }
}

std::string in_strips(int h, const std::string& row, const std::string& g, const std::string& f = "") {
  return sized(16, h,
               fmt::format(R"(
    g(x, y) = in(x, y) * 3 + y;
    f(x, y) = g(x, y) - g(x + 1, y + 2);
    out(x, y) = f(x, {0}) + 2 * f(x, {0} + 2);
    out.tile(x, y, xo, yo, xi, yi, 8, 6).gpu_blocks(xo, yo).gpu_threads(xi);
    f.store_at(out, xo).compute_at(out, yi).gpu_threads(x){2};
    g.compute_at(out, yi).gpu_threads(x){1};)",
                           row, g, f));
}

TEST(WarmUp, LeavesAFeederOnlyWhatOneNewRowReads) {
  for (const char* row : {"y", "h - y"}) {
    for (const char* f : {"", ".split(y, a, b, 2)", ".unroll(y)"}) {
      SCOPED_TRACE(in_strips(13, row, "", f));
      const Trace local = checked(in_strips(13, row, "", f));
      EXPECT_EQ(shared_bytes(local), (8 * 4 + 9 * 3) * 4);
      const Trace sliding = checked(in_strips(13, row, ".store_at(out, xo)", f));
      EXPECT_EQ(shared_bytes(sliding), (8 * 4 + 9 * 4) * 4);
      EXPECT_THAT(remarks_after(sliding, "slide-windows"), HasSubstr("starts 4 steps early"));
      EXPECT_EQ(bytes_at(sliding, {{"w", 3}, {"h", 1}}), shared_bytes(sliding));
    }
  }
}

TEST(WarmUp, AllowsAFeederThatIsComputedFurtherIn) {
  const Trace trace = checked(sized(8, 9, R"(
    e(x, y) = in(x, y) + 1;
    g(x, y) = in(x, y) * 3;
    f(x, y) = g(x, y) - g(x, y + 1) + e(x, y) + e(x, y + 1);
    out(x, y) = f(x, y) + f(x, y + 2);
    out.split(x, xo, xi, 8).reorder(xi, y, xo).gpu_blocks(xo).gpu_threads(xi);
    f.store_at(out, xo).compute_at(out, y).gpu_threads(x);
    g.compute_at(out, y).gpu_threads(x);
    e.store_at(out, y).compute_at(f, y).gpu_threads(x);)"));
  EXPECT_THAT(remarks_after(trace, "slide-windows"), HasSubstr("2 steps early"));
}

TEST(WarmUp, ShrinksTheSharedMemoryOfAKernelThatSlidesAlongAHostLoop) {
  const Trace trace = checked(sized(6, 2, R"(
    g(x, y) = in(x, y) * 3;
    f(x, y) = g(x, y) - g(x + 2, y);
    out(x, y) = f(x, y) + f(x + 3, y);
    f.store_at(out, y).compute_at(out, x).split(x, xo, xi, 8).gpu_blocks(xo).gpu_threads(xi);
    g.compute_at(f, xo).gpu_threads(x);)"));
  EXPECT_THAT(remarks_after(trace, "slide-windows"), HasSubstr("3 steps early"));
  EXPECT_EQ(bytes_at(trace, {}), 3 * 4);
  EXPECT_EQ(bytes_at(trace, {{"w", 1}, {"h", 3}}), 3 * 4);
}

TEST(WarmUp, LeavesEachRegisterWithTheThreadThatReadsIt) {
  const Trace trace = checked(sized(7, 2, R"(
    e(x, y) = in(x, y) * 3;
    g(x, y) = e(x, y) + e(x + 1, y);
    f(x, y) = g(x, y) + 1;
    out(x, y) = f(x, y) + f(x + 2, y);
    f.store_at(out, y).compute_at(out, x).gpu_tile(x, xo, xi, 2);
    g.compute_at(f, xo).store_in(MemoryType::Register).gpu_threads(x);
    e.compute_at(f, xo).gpu_threads(x);)"));
  EXPECT_THAT(remarks_after(trace, "hoist-registers"), HasSubstr("each element of g is touched by one thread only"));
}

TEST(WarmUp, IsLeftOutWhereNoTileWouldShrink) {
  const Trace trace = checked(sized(8, 5, R"(
    g(x, y) = in(x, y) * 3;
    f(x, y) = g(x, y) - g(x + 2, y);
    out(x, y) = f(x, y) + f(x, y + 2);
    f.store_root().compute_at(out, y).split(x, xo, xi, 8).gpu_blocks(xo, y).gpu_threads(xi);
    g.compute_at(f, xo).gpu_threads(x);)"));
  EXPECT_THAT(remarks_after(trace, "slide-windows"),
              testing::AllOf(HasSubstr("f slides along y"), Not(HasSubstr("early"))));
}

TEST(SharedSizes, AProducerInsideASlidingOneServesOnlyItsNewEdge) {
  // The window moves by 4 and is 6 wide, so the last launch computes f from 10 to 13, and reads g from 10 to 26.
  const Trace trace = checked(sized(12, 1, R"(
    g(x, y) = x * 3 + y;
    f(x, y) = g(x, y) - g(x * 2, y);
    out(x, y) = f(x, y) + f(x + 2, y);
    out.split(x, xo, xi, 4);
    f.store_at(out, y).compute_at(out, xo).split(x, xo, xi, 8).gpu_blocks(xo).gpu_threads(xi);
    g.compute_at(f, xo).gpu_threads(x);)"));
  EXPECT_EQ(bytes_at(trace, {}), (26 - 10 + 1) * 4);
}

TEST(WarmUp, TakesNoEarlyStepsOfAnEmptyLoop) {
  const Trace trace = checked(sized(8, 2, R"(
    param n: i32 = 3;
    rdom r(0, n);
    g(x, y) = in(x, y) * 3;
    f(x, y) = g(x, y) - g(x, y + 1);
    s(x, y) = 0;
    s(x, y) += f(x, r) + f(x, r + 2);
    out(x, y) = s(x, y);
    out.gpu_tile(x, xo, xi, 8);
    s.compute_at(out, xo).gpu_threads(x).update().reorder(x, y, r).gpu_threads(x);
    f.store_at(out, xo).compute_at(s, r).gpu_threads(x);
    g.compute_at(s, r).gpu_threads(x);)"));
  EXPECT_THAT(remarks_after(trace, "slide-windows"), HasSubstr("2 steps early"));
  bytes_at(trace, {{"n", 0}});
}

TEST(Bounds, CountTilesOfARunTimeFactor) {
  const Trace trace = checked("param n: i32 = 2; output out[3]; out(x) = x; out.split(x, xo, xi, n).unroll(xo);");
  EXPECT_THAT(remarks_after(trace, "unroll"), HasSubstr("repeated 3 times"));
}

TEST(Bounds, NarrowABlockThatFitsOnlyBelowOneTile) {
  const auto tall = [](int h) {
    return sized(32, h, R"(
      f(x, y) = in(x, y) * 2;
      out(x, y) = f(x, y) + f(x, y + 2);
      out.gpu_tile(x, y, xo, yo, xi, yi, 32, 32).serial(yi);
      f.compute_at(out, xo).gpu_threads(x, y);)");
  };
  const Trace trace = checked(tall(30));
  EXPECT_THAT(remarks_after(trace, "measure-block"), HasSubstr("a whole tile would need 32×34 threads"));
  EXPECT_THROW(bytes_at(trace, {{"h", 31}}), Error);
  EXPECT_THAT(failure_of(lower(tall(31))), HasSubstr("32×34 = 1088 threads"));
}

TEST(Bounds, SurviveSquaresOfSquaresUnderARunTimeFactor) {
  std::string text = "param n: i32 = 3; output out[9]; f0(x) = x;\n";
  std::string schedule = "out.split(x, xo, xi, n); f0.compute_root();\n";
  for (int i = 1; i <= 4; ++i) {
    text += fmt::format("f{0}(x) = f{1}((x - 5) * (x - 4) / 8) + f{1}(x - 1);\n", i, i - 1);
    schedule += fmt::format("f{}.compute_at(out, xo).split(x, xo, xi, 2);\n", i);
  }
  EXPECT_EQ(failure_of(checked(text + "out(x) = f4(x);\n" + schedule)), "");
}

}  // namespace
}  // namespace stepwell
