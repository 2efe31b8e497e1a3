// slide-windows, fold-storage, and the layouts of flatten-storage.

#include <gtest/gtest.h>

#include "core/exec/simulator.h"
#include "core/ir/traverse.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

/// How many stores to the buffer a run of the program after slide-windows makes.
int64_t stores_to(const std::string& name, const Trace& trace) {
  if (trace.failure) return -1;
  Program program = trace.find("slide-windows")->program;
  const Buffer count("count");
  const Origin origin = program.arguments[0].origin;
  program.arguments.push_back({count, Direction::Output, {1}, "", origin});
  Block body = {Stmt(origin, Store{count, {0}, 0})};
  append(body, map_stmts(program.body, [&](const Stmt& stmt, Block& out) {
           out.push_back(stmt);
           if (stmt.as<Store>() == nullptr || stmt.as<Store>()->buffer.name() != name) return;
           out.emplace_back(origin, Store{count, {0}, 1, Op::Add});
         }));
  program.body = std::move(body);
  return simulate(program, complete_inputs(program, {}), {}).find_output("count")->at(0).integer();
}

/// A window of three, over the storage `f` with this layout.
std::string window(const std::string& layout = "") {
  return "alloc f: f32[w + 2] " + layout + R"(
    for x in 0..w {
      produce f holds [x..x + 3] {
        for i in x..x + 3 { f[i] = in[i] }
      }
      out[x] = f[x] + f[x + 2]
    })";
}

TEST(SlideWindows, StartsWhereTheIterationBeforeEnded) {
  expect_pass("slide-windows", window(), R"(
    alloc f: f32[w + 2]
    for x in 0..w {
      let f.from = select(x > 0, x + 2, x)
      produce f holds [x..x + 3] along x {
        for i in f.from..x + 3 { f[i] = in[i] }
      }
      out[x] = f[x] + f[x + 2]
    })");
  EXPECT_TRUE(says(remarks_of(resume("slide-windows", window())), "f slides along x: it needs x..x + 3"));
}

TEST(SlideWindows, StartsAfreshAfterAnIterationThatAGuardSkipped) {
  const auto guarded = [](const std::string& condition) {
    return resume("slide-windows", fmt::format(R"(
      alloc f: f32[w + 2]
      for x in 0..w {{
        out[x] = 0.0f
        if {} {{
          produce f holds [x..x + 3] {{
            for i in x..x + 3 {{ f[i] = in[i] }}
          }}
          out[x] = f[x] + f[x + 2]
        }}
      }})",
                                               condition));
  };
  EXPECT_EQ(faults_of(guarded("x % 5 > 1")), "");
  EXPECT_EQ(stores_to("f", guarded("x % 5 > 1")), 4 * 5);
  EXPECT_EQ(faults_of(guarded("in[x] > 0.5f")), "");
  EXPECT_TRUE(says(remarks_of(guarded("in[x] > 0.5f")), "data decide whether the iteration before computed it"));
}

TEST(SlideWindows, LeavesStorageThatThreadsShare) {
  const Trace trace = resume("slide-windows", R"(
    alloc f: f32[w + 2]
    for x in 0..w on block.x {
      produce f holds [x..x + 1] { f[x] = in[x] }
      out[x] = f[x]
    })");
  EXPECT_TRUE(says(remarks_of(trace), "the iterations of x share its storage"));
  EXPECT_FALSE(trace.find("fold-storage")->changed);
}

const std::string rows = R"(
  param w: i32 = 10; param h: i32 = 13;
  input in: i32[w + 4, h + 8];
  output out[w, h];
  g(x, y) = in(x, y) * 3 + y;
  f(x, y) = g(x, y) - g(x, y + 2);
)";
const std::string stencil = rows + "out(x, y) = f(x, y) + 2 * f(x, y + 2);\n";

TEST(SlideWindows, ComputesEachValueOnceUnderAnyScheduleOfTheProducer) {
  for (const std::string schedule : {"", ".split(y, a, b, 2)", ".split(y, a, b, 2, TailStrategy::ShiftInwards)",
                                     ".unroll(y)", ".fuse(x, y, t).split(t, a, b, 7)", ".vectorize(x, 4)"}) {
    const Trace trace = checked(fmt::format("{}f.store_root().compute_at(out, y){};", stencil, schedule));
    // The shifted tile covers one of the first three rows twice.
    const bool shifts = schedule.find("Shift") != std::string::npos;
    EXPECT_EQ(stores_to("f", trace), 10 * (shifts ? 16 : 15)) << schedule;
    EXPECT_TRUE(says(remarks_after(trace, "fold-storage"), "f is folded to 4 in dimension 1")) << schedule;
  }
}

TEST(SlideWindows, FollowsChains) {
  const std::string sliding = stencil + "f.store_root().compute_at(out, y);";
  const Trace both = checked(sliding + "g.store_root().compute_at(out, y);");
  EXPECT_EQ(stores_to("f", both), 10 * 15);
  EXPECT_EQ(stores_to("g", both), 10 * 17);
  // A supplier that keeps nothing computes 5 rows at first, and then only the 3 that the new row of f reads.
  EXPECT_EQ(stores_to("g", checked(sliding + "g.compute_at(out, y);")), 10 * (5 + 12 * 3));
  checked(sliding + "g.store_root().compute_at(f, y);");
  checked(sliding + "g.store_root().compute_at(f, x); f.split(y, a, b, 2);");
}

TEST(SlideWindows, SlidesDownwardsAndInTwoDimensions) {
  const Trace down = checked(rows + "out(x, y) = f(x, h - y) + f(x, h + 2 - y); f.store_root().compute_at(out, y);");
  EXPECT_EQ(stores_to("f", down), 10 * 15);
  const Trace square = checked(rows + "out(x, y) = f(x, y) + f(x + 2, y + 2); f.store_root().compute_at(out, x);");
  EXPECT_EQ(stores_to("f", square), 12 * 15);
  EXPECT_TRUE(says(code_after(square, "fold-storage"), "alloc f: i32[w + 2, 4]"));
}

TEST(SlideWindows, FollowsClampsScalesAndSplitTails) {
  const auto computed = [](const std::string& definition, const std::string& schedule) {
    return stores_to("f", checked(rows + "out(x, y) = " + definition + ";" + schedule));
  };
  const std::string by_rows = "f.store_root().compute_at(out, y);";
  EXPECT_EQ(computed("f(x, clamp(y - 1, 0, 9)) + f(x, clamp(y + 1, 0, 9))", by_rows), 10 * 10);
  EXPECT_EQ(computed("f(x, y / 2) + f(x, y / 2 + 1)", by_rows), 10 * 8);
  EXPECT_EQ(computed("f(x, y) + f(x, y + 2)", "out.split(y, a, b, 5); f.store_root().compute_at(out, a);"), 10 * 15);
  EXPECT_EQ(computed("f(x, y) + f(x, y + 2)", "out.split(y, a, b, 5); f.store_at(out, a).compute_at(out, b);"),
            10 * (7 + 7 + 5));
}

TEST(SlideWindows, CutsEveryUpdateAndComponentAlike) {
  const std::string consumer = "s.store_root().compute_at(out, y);";
  const Trace sums = checked(rows + R"(rdom r(0, 3);
    s(x, y) = g(x, y);
    s(x, y) += g(x + r, y);
    out(x, y) = s(x, y) + s(x, y + 2);
    s.split(y, a, b, 2, TailStrategy::ShiftInwards);)" +
                             consumer);
  EXPECT_EQ(stores_to("s", sums), 10 * (4 + 12 + 15 * 3));
  const Trace pairs = checked(rows + R"(rdom r(0, 3);
    s(x, y) = {g(x, y), 1.0f};
    s(x, y) = {i32(s(x, y)[1]) + r, f32(s(x, y)[0] % 7)};
    out(x, y) = f32(s(x, y)[0]) + s(x, y + 2)[1];)" +
                              consumer);
  EXPECT_TRUE(says(remarks_after(pairs, "slide-windows"), "slides along y"));
}

TEST(SlideWindows, SaysWhyNot) {
  const auto why = [](const std::string& text) {
    return remarks_after(checked(rows + text + "f.store_root().compute_at(out, y);"), "slide-windows");
  };
  EXPECT_TRUE(says(why("out(x, y) = f(x, y);"), "needs nothing that the one before computed"));
  EXPECT_TRUE(says(why("out(x, y) = f(x, y % 4) + f(x, y % 4 + 1);"), "cannot be shown to move one way"));
  EXPECT_TRUE(says(why("out(x, y) = f(x + y / 4, y) + f(x + y / 4, y + 1);"), "more than one dimension"));
  EXPECT_TRUE(says(why("out(x, y) = f(x, 0) + y;"), "no loop between"));
  EXPECT_TRUE(
      says(why("rdom r(1, 5); f(x, r) += f(x, r - 1); out(x, y) = f(x, y) + f(x, y + 1);"), "is computed from"));
}

const std::string strips = stencil + "out.tile(x, y, xo, yo, xi, yi, 8, 6).gpu_blocks(xo, yo).gpu_threads(xi);";

TEST(SlideWindows, InABlockTheFirstIterationSetsItsSize) {
  const Trace trace = checked(strips + R"(out.reorder(xi, yi);
    f.store_at(out, xo).compute_at(out, yi).gpu_threads(x, y);)");
  const KernelFacts& kernel = trace.snapshots.back().facts->kernels.at(0);
  EXPECT_EQ(kernel.block, (Size3{8, 3, 1}));
  EXPECT_EQ(kernel.shared_bytes, 8 * 4 * 4);
  EXPECT_EQ(stores_to("f", trace), 10 * (8 + 8 + 3));
}

TEST(SlideWindows, InAThreadTheWindowIsAFewRegisters) {
  for (const std::string unroll : {"", ".unroll(yi)"}) {
    const Trace trace =
        checked(fmt::format("{}out.reorder(yi, xi){}; f.store_at(out, xi).compute_at(out, yi);", strips, unroll));
    EXPECT_EQ(stores_to("f", trace), 10 * (8 + 8 + 3));
    EXPECT_EQ(trace.snapshots.back().facts->kernels.at(0).allocations.at(0).bytes, 4 * 4);
  }
}

TEST(SlideWindows, AHostLoopLaunchesOnlyForNewRows) {
  const Trace trace = checked(
      stencil + "out.gpu_tile(x, a, b, 4); f.store_root().compute_at(out, y).gpu_tile(x, y, a, b, c, d, 4, 2);");
  EXPECT_EQ(stores_to("f", trace), 10 * 15);
}

TEST(FoldStorage, RoundsTheWindowUpToAPowerOfTwo) {
  expect_pass("fold-storage", window(), R"(
    alloc f: f32[4]
    for x in 0..w {
      produce f holds [x..x + 3] {
        for i in x..x + 3 { f[i % 4] = in[i] }
      }
      out[x] = f[x % 4] + f[(x + 2) % 4]
    })");
}

TEST(FoldStorage, TakesTheSizeAskedForIfTheWindowFits) {
  const Trace trace = resume("slide-windows", window("layout(0 fold 3)"));
  EXPECT_TRUE(says(code_after(trace, "fold-storage"), "alloc f: f32[3] for"));
  EXPECT_EQ(faults_of(trace), "");
  expect_refusal("slide-windows", window("layout(0 fold 2)"), "f is folded to 2 in dimension 0, but needs 3");
}

TEST(FoldStorage, IsRefusedAtItsDirectiveWhereTheWindowIsLarger) {
  const Trace trace = lower(stencil + "f.store_root().compute_at(out, y)\n.fold_storage(y, 2);");
  EXPECT_TRUE(says(failure_of(trace), "needs 3 there at one time"));
  EXPECT_TRUE(says(failure_of(trace), ".fold_storage(y, 2)"));
}

TEST(FoldStorage, DropsAFoldThatIsTooSmallWhereHalideMayIgnoreIt) {
  for (const char* rest :
       {// In registers; a window that jumps; one that moves in two dimensions.
        "out(x, y) = f(x, y) + f(x + 2, y); out.split(x, xo, xi, 4).unroll(xi).gpu_blocks(y).gpu_threads(xo);"
        "f.store_at(out, xo).compute_at(out, xi).store_in(MemoryType::Register).fold_storage(x, 2);",
        "out(x, y) = f(x * 5 % 7, y) + f(x * 5 % 7 + 2, y); f.store_at(out, y).compute_at(out, x).fold_storage(x, 2);",
        "out(x, y) = f(x, y) + f(x + 2, y + 2); f.store_root().compute_at(out, x).fold_storage(x, 2);"}) {
    EXPECT_TRUE(says(remarks_after(checked(rows + rest), "fold-storage"),
                     "f is not folded to 2 in dimension 0, because it needs 3 there"));
  }
}

TEST(FoldStorage, WarnsOfAFoldThatNoLoopMovesAlong) {
  for (const char* schedule :
       {"f.compute_root().fold_storage(y, 4);", "f.store_root().compute_at(out, y).fold_storage(x, 4);"}) {
    EXPECT_TRUE(says(remarks_after(checked(stencil + schedule), "fold-storage"), "so all of it is needed at once"));
  }
}

TEST(FoldStorage, StopsAWindowSlidingAlongOuterLoops) {
  const Trace trace =
      checked(rows + "out(x, y) = f(x, y) + f(x + 2, y + 2); f.store_root().compute_at(out, x).fold_storage(x, 4);");
  EXPECT_TRUE(says(remarks_after(trace, "slide-windows"), "does not slide along y: x goes round its fold"));
  EXPECT_EQ(stores_to("f", trace), 12 * 3 * 13);
}

TEST(FoldStorage, AWindowThatJumpsIsRecomputedAndSoFits) {
  const Trace trace = checked(rows + R"(out(x, y) = f(x, y * 5 % 7) + f(x, y * 5 % 7 + 1);
    f.store_root().compute_at(out, y).fold_storage(y, 2);)");
  EXPECT_TRUE(says(remarks_after(trace, "fold-storage"), "as asked; its window always fits"));
}

TEST(FoldStorage, ARunChecksAWindowThatAParameterSizes) {
  const Trace trace = checked(rows + R"(param reach: i32 = 2;
    rdom r(0, reach + 1);
    out(x, y) = sum(f(x, y + r));
    f.store_root().compute_at(out, y).fold_storage(y, 4);)");
  const Program& program = trace.snapshots.back().program;
  const auto run_with = [&](int reach) {
    simulate(program, complete_inputs(program, {.params = {{"reach", Scalar::from_integer(types::i32, reach)}}}), {});
  };
  EXPECT_NO_THROW(run_with(3));
  EXPECT_THROW(run_with(4), Error);
}

TEST(FoldStorage, IterationsPastTheEndDoNotWidenTheWindow) {
  // Of the four steps in the last strip, three lie wholly past the end.
  const auto in_strips = [](const std::string& height, const std::string& taps, const std::string& fold) {
    return fmt::format(R"(
      param h: i32 = 19;
      input in: i32[4, {0} + 2];
      output out[4, {0}];
      f(x, y) = in(x, y) * 2;
      out(x, y) = {1};
      out.split(y, yo, yi, 16).split(yi, ym, yi, 4).reorder(x, yi, ym, yo).gpu_blocks(yo).gpu_threads(x, yi);
      f.store_at(out, yo).compute_at(out, ym).gpu_threads(x, y){2};)",
                       height, taps, fold);
  };
  for (const std::string height : {"19", "h"}) {
    for (const std::string& taps :
         {std::string("f(x, y) + f(x, y + 2)"), fmt::format("f(x, {0} - 1 - y) + f(x, {0} + 1 - y)", height),
          fmt::format("f(x, max(y - 1, 0)) + f(x, min(y + 1, {} - 1))", height),
          fmt::format("f(x, clamp(y - 1, 0, {0} - 1)) + f(x, clamp(y + 1, 0, {0} - 1))", height)}) {
      SCOPED_TRACE(in_strips(height, taps, ""));
      EXPECT_TRUE(says(remarks_after(checked(in_strips(height, taps, "")), "fold-storage"),
                       "folded to 8 in dimension 1, because its window there is at most 6"));
      EXPECT_TRUE(says(remarks_after(checked(in_strips(height, taps, ".fold_storage(y, 6)")), "fold-storage"),
                       "its window always fits"));
      EXPECT_TRUE(says(failure_of(lower(in_strips(height, taps, ".fold_storage(y, 5)"))), "needs 6 there"));
    }
  }
}

TEST(FoldStorage, LeavesValuesThatAreReadAfterTheLoop) {
  const Trace trace = resume("fold-storage", window() + "\nout[0] = f[0]");
  EXPECT_FALSE(trace.snapshots.at(1).changed);
  EXPECT_TRUE(says(remarks_of(trace), "may be needed for as long as its storage lasts"));
}

TEST(FlattenStorage, CarriesOutOrderAndAlignment) {
  expect_pass("flatten-storage", R"(
    alloc t: f32[1..4, 5] layout(1 align 4, 0)
    for x in 1..4 { t[x, 2] = in[x] })",
              "alloc t: f32[24] for x in 1..4 { t[x*8 - 6] = in[x] }");
  expect_pass("flatten-storage", "alloc t: f32[w] layout(0 align 8)\nt[1] = in[0]",
              "alloc t: f32[(w + 7)/8*8] t[1] = in[0]");
}

TEST(FlattenStorage, APaddedOrTransposedTileHasNoBankConflicts) {
  const auto conflicts = [](const std::string& storage) {
    const Trace trace = checked(R"(
      input in: f32[32, 32];
      output out[32, 32];
      tile(x, y) = in(x, y);
      out(x, y) = tile(y, x);
      out.gpu_tile(x, y, xo, yo, xi, yi, 32, 32);
      tile.compute_at(out, xo))" +
                                storage);
    const Program& program = trace.snapshots.back().program;
    return simulate(program, complete_inputs(program, {}), {}).kernels.at(0).bank_conflicts;
  };
  EXPECT_EQ(conflicts(".gpu_threads(x, y);"), 32 * 31);
  EXPECT_EQ(conflicts(".gpu_threads(x, y).align_storage(x, 33);"), 0);
  EXPECT_EQ(conflicts(".reorder(y, x).gpu_threads(y, x).reorder_storage(y, x);"), 0);
}

}  // namespace
}  // namespace stepwell
