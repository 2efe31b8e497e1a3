// Each pass alone, on a few lines of .loop text.

#include <gtest/gtest.h>

#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

TEST(BuildLoops, InlinesSplitsAndPlacesProducers) {
  const Trace trace = compile(SourceFile::from_text("test.pipe", R"(
    output out[10];
    g(x) = x * x;
    f(x) = g(x) + g(x) * g(x + 1);
    out(x) = f(x + 1);
    out.split(x, xo, xi, 4);
    f.compute_at(out, xo).store_root();)"));
  EXPECT_EQ(code_of(trace, 1), squeezed(R"(
    alloc f: i32[?]
    produce out {
      for xo in 0..3 {
        produce f over [f.x.begin..f.x.end] {
          for x in f.x.begin..f.x.end {
            let g = x*x
            f[x] = g + g*((x + 1)*(x + 1))
          }
        }
        for xi in 0..4 {
          let x = xo*4 + xi
          if x < 10 { out[x] = f[x + 1] }
        }
      }
    })"));
}

TEST(InferBounds, CoversWhatIsReadUnderAGuard) {
  expect_pass("infer-bounds", R"(
    for xo in 0..(w + 7)/8 {
      alloc f: f32[?]
      produce f over [a..b] { for x in a..b { f[x] = in[x] } }
      for xi in 0..8 { if xo*8 + xi < w { out[xo*8 + xi] = f[xo*8 + xi] + f[xo*8 + xi + 2] } }
    })",
              R"(
    for xo in 0..(w + 7)/8 {
      alloc f: f32[xo*8..xo*8 + 10]
      produce f { for x in xo*8..min(xo*8 + 10, w + 2) { f[x] = in[x] } }
      for xi in 0..8 { if xo*8 + xi < w { out[xo*8 + xi] = f[xo*8 + xi] + f[xo*8 + xi + 2] } }
    })");
}

TEST(InferBounds, ChecksAtRunTimeWhatItCannotProve) {
  expect_pass("infer-bounds", "out[0] = in[5]", R"(
    require 4 <= w, "in is needed from {} to {}, but has elements only from {} to {}", 5, 5, 0, w + 1
    require 1 <= w, "out is needed from {} to {}, but has elements only from {} to {}", 0, 0, 0, w - 1
    out[0] = in[5])");
  expect_refusal("infer-bounds", "out[0] = in[22]", "in is needed from 22 to 22");
}

TEST(Simplify, RemovesWhatTheRangesDecide) {
  expect_pass("simplify", R"(
    for xo in 0..w/4 { for xi in 0..4 { for once in 3..4 {
      let x = xo*4 + xi
      let unused = in[0]
      if x < w { out[min(x, w - 1)] = in[x + once - 2] }
      for never in x..x { out[0] = 0.0f }
    } } })",
              "for xo in 0..w/4 { for xi in 0..4 { out[xo*4 + xi] = in[xo*4 + xi + 1] } }");
}

TEST(FlattenStorage, MeasuresFromTheCornerAndDropsMarkers) {
  expect_pass("flatten-storage", "alloc f: f32[-1..3, w..w + 2]\nproduce f { f[2, w + 1] = in[0] }\nout[0] = f[0, w]",
              "alloc f: f32[8] f[7] = in[0] out[0] = f[1]");
}

TEST(FlattenStorage, GuardsASizeThatCouldOverflow) {
  EXPECT_NE(code_of(resume("flatten-storage", "alloc f: f32[w, w]"), 1).find("require f64(w)*f64(w) <= 2.1e+09f64"),
            std::string::npos);
  expect_refusal("flatten-storage", "alloc f: u8[65536, 65536]", "4294967296 elements");
}

TEST(Unroll, CopiesTheBodyAndGuardsAShortLoop) {
  expect_pass("unroll", "for x in 1..3 unrolled { let v = in[x]\nout[x] = v }",
              "let v = in[1] out[1] = v let v_2 = in[2] out[2] = v_2");
  expect_pass("unroll", "for x in 0..min(w, 2) unrolled { out[x] = 0.0f }",
              "if 0 < min(w, 2) { out[0] = 0.0f } if 1 < min(w, 2) { out[1] = 0.0f }");
}

TEST(ValidateGpuNest, MarksEachKernel) {
  expect_pass("validate-gpu-nest",
              "for a in 0..w on block.x { out[a] = 0.0f }\nfor b in 0..w on block.x { out[b] = 1.0f }",
              "gpu out { for a in 0..w on block.x { out[a] = 0.0f } } gpu out_2 { for b in 0..w on block.x { out[b] = "
              "1.0f } }");
}

TEST(ValidateGpuNest, RefusesWhatNoLaunchCanDo) {
  const std::string pass = "validate-gpu-nest";
  expect_refusal(pass, "for t in 0..2 on thread.x { out[t] = 0.0f }", "not inside any block");
  expect_refusal(pass, "for a in 0..2 on block.x { for b in 0..2 on block.y { out[0] = 0.0f } }",
                 "b is on block.y inside a");
  expect_refusal(
      pass, "for a in 0..2 on block.y { for t in 0..2 on thread.x { for b in 0..2 on block.x { out[0] = 0.0f } } }",
      "inside the thread loop t");
  expect_refusal(pass, "for a in 0..2 on block.y { for k in 0..2 { for b in 0..2 on block.x { out[0] = 0.0f } } }",
                 "serial loop k");
}

TEST(ZeroLoopMins, ShiftsOnlyGpuLoops) {
  expect_pass("zero-loop-mins", "for b in 2..w on block.x { for k in 1..3 { out[b] = in[k] } }",
              "for b in 0..w - 2 on block.x { for k in 1..3 { out[2 + b] = in[k] } }");
}

TEST(SplitStages, DistributesAThreadLoopAndSlicesItsStorage) {
  expect_pass("split-stages", in_block("", R"(
    for y in 0..2 on thread.y {
      if y < w {
        alloc f: f32[4]
        for x in 0..4 on thread.x { f[x] = in[x] }
        for x in 0..y + 1 on thread.x { out[y*2 + x] = f[x + 1] }
      }
    })"),
              in_block("", R"(
    alloc f: f32[8]
    for y in 0..2 on thread.y { for x in 0..4 on thread.x { if y < w { f[y*4 + x] = in[x] } } }
    for y in 0..2 on thread.y { for x in 0..2 on thread.x { if y < w && x < y + 1 { out[y*2 + x] = f[y*4 + x + 1] } } })"));
}

TEST(SplitStages, GivesPlainStatementsOneThread) {
  expect_pass("split-stages", in_block("", "let v = in[0]\nout[0] = v"),
              in_block("", "for tx in 0..1 on thread.x { let v = in[0] out[0] = v }"));
  expect_pass("split-stages", in_block("", "let v = out[0]\nfor x in 0..4 on thread.x { out[x] = v }"),
              in_block("", R"(alloc v.value: f32[1]
                  for tx in 0..1 on thread.x { let v = out[0] v.value[0] = v }
                  for x in 0..4 on thread.x { let v = v.value[0] out[x] = v })"));
}

TEST(MeasureBlock, TakesEachAxisFromItsWidestStage) {
  const Trace trace = resume("measure-block", in_block("", R"(
    alloc f: f32[12]
    for y in 0..3 on thread.y { for x in 0..4 on thread.x { f[y*4 + x] = 0.0f } }
    for x in 0..min(w - b*8, 8) on thread.x { out[x] = f[x] }
    for x in 0..1 on thread.x { f[0] = 1.0f })"));
  const KernelFacts& facts = trace.snapshots.at(1).facts->kernels.at(0);
  EXPECT_EQ(facts.block, (Size3{8, 3, 1}));
  EXPECT_EQ(facts.set_by, (std::array{1, 0, -1}));
  EXPECT_NE(remarks_of(trace).find("note: f.update(0) is computed by one thread"), std::string::npos);
}

TEST(MeasureBlock, KnowsTheLimits) {
  expect_refusal("measure-block",
                 in_block("", "for y in 0..34 on thread.y { for x in 0..32 on thread.x { out[0] = 0.0f } }"),
                 "32×34 = 1088 threads");
  expect_refusal("measure-block", in_block("", "for z in 0..65 on thread.z { out[0] = 0.0f }"), "allows 64");
}

TEST(PlaceAllocations, ChoosesByLevelAndTakesTheLargestSize) {
  const std::string stage = "for x in 0..4 on thread.x {{ {} t: f32[{}]\nt[0] = f[x] }}";
  expect_pass("place-allocations",
              in_block("block(4, 1, 1)", "for k in 0..3 { alloc f: f32[w + k]\n" +
                                             fmt::format(fmt::runtime(stage), "alloc", "x + 1") + " }"),
              in_block("block(4, 1, 1)", "for k in 0..3 { shared f: f32[w + 2]\n" +
                                             fmt::format(fmt::runtime(stage), "register", "4") + " }"));
  expect_refusal("place-allocations", in_block("block(4)", "for x in 0..4 on thread.x { alloc t: f32[w] in register }"),
                 "constant size");
}

TEST(NormalizeThreads, AddsTheMissingAxes) {
  expect_pass("normalize-threads",
              in_block("block(4, 2, 1)",
                       "for x in 0..4 on thread.x { out[x] = 0.0f }\nfor y in 0..2 on thread.y { out[y] = 1.0f }"),
              in_block("block(4, 2, 1)", R"(for ty in 0..1 on thread.y { for x in 0..4 on thread.x { out[x] = 0.0f } }
                                            for y in 0..2 on thread.y { for tx in 0..1 on thread.x { out[y] = 1.0f } })"));
}

TEST(HoistRegisters, DeclaresThemPerThread) {
  expect_pass(
      "hoist-registers",
      in_block("block(4, 1, 1)", "for x in 0..4 on thread.x { for k in 0..2 { register t: f32[2]\nt[k] = 0.0f } }"),
      in_block("block(4, 1, 1)",
               "register t: f32[2] per thread for x in 0..4 on thread.x { for k in 0..2 { t[k] = 0.0f } }"));
}

/// A stage that writes one buffer from another.
std::string stage(const std::string& to, const std::string& type, const std::string& from) {
  return fmt::format("for x in 0..1 on thread.x {{ {}[0] = {}({}[0]) }}\n", to, type, from);
}

/// "name@offset:first-last … = total".
std::string layout(const std::string& body, const std::string& strategy = "slots") {
  const Trace trace =
      resume("pack-shared", in_block("block(1)", body), {.pass_options = {{"pack-shared.strategy", strategy}}});
  const KernelFacts& facts = trace.after("pack-shared").facts->kernels.at(0);
  std::string text;
  for (const AllocationFacts& buffer : facts.allocations)
    text += fmt::format("{}@{}:{}-{} ", buffer.name, buffer.offset.value(), buffer.live.first, buffer.live.last);
  return text + fmt::format("= {}", facts.shared_bytes.value());
}

TEST(PackShared, ReusesDeadSlotsAndAlignsMixedTypes) {
  const std::string chain = "shared a: u8[9]\nshared p: f32[5]\nshared c: f64[1]\n" + stage("a", "u8", "in") +
                            stage("p", "f32", "a") + stage("c", "f64", "p") + stage("out", "f32", "c");
  EXPECT_EQ(layout(chain), "a@0:0-1 p@12:1-2 c@0:2-3 = 32");
  EXPECT_EQ(layout(chain, "none"), "a@28:0-1 p@8:1-2 c@0:2-3 = 37");
}

TEST(PackShared, ABufferReadInALoopLivesToItsEnd) {
  EXPECT_EQ(
      layout("shared a: f32[1]\n" + stage("a", "f32", "in") + "for k in 0..2 { shared p: f32[1]\nshared q: f32[1]\n" +
             stage("p", "f32", "a") + stage("q", "f32", "p") + stage("out", "f32", "q") + "}"),
      "a@0:0-3 p@4:1-2 q@8:2-3 = 12");
}

TEST(PackShared, TakesTheNearestSlotWhateverTheOrderOfDeath) {
  const std::string body = "shared big: f32[100]\nshared small: f32[10]\nshared c: f32[11]\nshared d: f32[w]\n" +
                           stage("big", "f32", "in") + stage("small", "f32", "in") + stage("out", "f32", "small") +
                           stage("out", "f32", "big") + stage("c", "f32", "in") + stage("d", "f32", "c");
  EXPECT_EQ(layout(body), "big@0:0-3 small@400:1-2 c@400:4-5 d@0:5-5 = 444");
  expect_refusal("pack-shared", in_block("block(1)", "shared far: f64[2000000000]\n" + stage("far", "f64", "in")),
                 "16000000000 bytes");
}

TEST(PackShared, RefusesASizeThatDependsOnTheBlock) {
  expect_refusal("pack-shared", in_block("block(1)", "shared f: f32[b*8]\n" + stage("f", "f32", "in")),
                 "next place-allocations");
}

TEST(InsertBarriers, PartsStagesAndIterations) {
  const std::string fill = "for x in 0..4 on thread.x { f[x] = in[x] }\n";
  const std::string use = "for x in 0..4 on thread.x { out[x] = f[3 - x] }\n";
  const std::string head = "block(4, 1, 1) shared(16)";
  const std::string buffer = "shared f: f32[4] at 0\n";
  expect_pass("insert-barriers", in_block(head, buffer + fill + use),
              in_block(head, buffer + fill + "barrier shared " + use));
  expect_pass("insert-barriers", in_block(head, buffer + "for k in 0..w { " + fill + "}\n" + use),
              in_block(head, buffer + "for k in 0..w { " + fill + "} barrier shared " + use));
  const std::string in_place = "for k in 0..w { for x in 0..4 on thread.x { out[k*4 + x] = out[k] } ";
  expect_pass("insert-barriers", in_block("block(4, 1, 1)", in_place + "}"),
              in_block("block(4, 1, 1)", in_place + "barrier global }"));
  EXPECT_EQ(remarks_of(resume("insert-barriers", in_block(head, buffer + fill + use))),
            "note: barrier on shared memory: out reads f, which other threads may still be writing\n");
}

TEST(GuardThreads, WidensEachLoop) {
  expect_pass(
      "guard-threads",
      in_block("block(8, 1, 1)",
               "for x in 0..min(w, 8) on thread.x { out[x] = 0.0f }\nfor x in 0..8 on thread.x { out[x] = 1.0f }"),
      in_block("block(8, 1, 1)",
               "for x in 0..8 on thread.x { if x < w { out[x] = 0.0f } } for x in 0..8 on thread.x { out[x] = 1.0f }"));
  expect_refusal("guard-threads", in_block("block(4)", "for x in 0..8 on thread.x { out[x] = 0.0f }"),
                 "wider than its block");
}

TEST(FuseThreads, LeavesOnlySharedMemoryOutside) {
  expect_pass("fuse-threads", in_block("block(4, 1, 1)", R"(
    register t: f32[1] per thread
    for k in 0..2 {
      shared f: f32[4]
      for x in 0..4 on thread.x { f[x] = in[x] }
      barrier shared
      for y in 0..4 on thread.x { t[0] = f[3 - y] }
    })"),
              in_block("block(4, 1, 1)", R"(
    shared f: f32[4]
    threads(tx < 4) {
      register t: f32[1]
      for k in 0..2 { f[tx] = in[tx] barrier shared t[0] = f[3 - tx] }
    })"));
  expect_refusal("fuse-threads", in_block("block(8)", "for x in 0..4 on thread.x { out[x] = 0.0f }"), "guard-threads");
}

TEST(ShareSubexpressions, NamesRepeatsAndInvariantsButNotReadsAcrossStores) {
  expect_pass("share-subexpressions", R"(
    for y in 0..2 { for x in 0..2 {
      out[y*w + x] = in[y*w + x]*in[y*w + x] + out[0]
      out[1] = out[0]
    } })",
              R"(
    for y in 0..2 { for x in 0..2 {
      let t0 = y*w + x
      let t1 = in[t0]
      out[t0] = t1*t1 + out[0]
      out[1] = out[0]
    } })");
  expect_pass("share-subexpressions", "for y in 0..2 { for x in 0..2 { out[(y + 1)*w + x] = 0.0f } }",
              "for y in 0..2 { let t0 = (y + 1)*w for x in 0..2 { out[t0 + x] = 0.0f } }");
}

TEST(OutlineKernels, PassesWhatTheBodyUses) {
  expect_pass(
      "outline-kernels",
      "gpu k block(4) shared(0) { for b in 0..w on block.y { threads(tx < 4) { if tx < w { out[b] = in[tx] } } } }", R"(
    kernel k(w: i32, in: const f32[], out: f32[]) block(4, 1, 1) {
      let b = block.y
      let tx = thread.x
      if tx < w { out[b] = in[tx] }
    }
    launch k(w, in, out) grid(1, w, 1) block(4, 1, 1) shared(0))");
}

TEST(InsertCopies, CopiesOnlyWhatIsStaleAndOutsideLoopsWherePossible) {
  const std::string kernel = "kernel k(a: const f32[], b: f32[]) block(1, 1, 1) { b[0] = a[0] }\n";
  const auto launch = [](const std::string& args) {
    return "launch k(" + args + ") grid(1, 1, 1) block(1, 1, 1) shared(0)\n";
  };
  const std::string mirrors = "device in.dev: f32[w + 2] device out.dev: f32[w] ";
  expect_pass("insert-copies", kernel + "alloc f: f32[1]\nfor i in 0..3 { " + launch("in, f") + launch("f, out") + "}",
              kernel + mirrors + "device f: f32[1] copy in -> in.dev for i in 0..3 { " + launch("in.dev, f") +
                  launch("f, out.dev") + "} copy out.dev -> out");
  expect_pass("insert-copies", kernel + "for i in 0..3 { out[1] = in[i]\n" + launch("in, out") + "}",
              kernel + mirrors + "copy in -> in.dev for i in 0..3 { out[1] = in[i] copy out -> out.dev " +
                  launch("in.dev, out.dev") + "copy out.dev -> out }");
}

TEST(Unroll, MakesNoCopyOfALoopThatRunsBackwards) {
  EXPECT_TRUE(says(remarks_of(resume("unroll", "for x in 3..1 unrolled { out[x] = 0.0f }")), "repeated 0 times"));
}

TEST(Simplify, KeepsATaskThatOnlyWaits) {
  const Trace trace = resume("simplify", "semaphore s = 1\ntask_list { task waits acquires(s(1)) captures() { } }");
  EXPECT_TRUE(says(code_of(trace, 1), "acquires(s(1))"));
}

}  // namespace
}  // namespace stepwell
