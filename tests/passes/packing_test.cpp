#include <random>

#include "passes/gpu/packing/offset_search.h"
#include "tests/passes/one_kernel.h"

namespace stepwell::testing {
namespace {

using packing::Piece;

CompileOptions packed_by(const std::string& strategy) {
  return {.pass_options = {{"pack-shared.strategy", strategy}}};
}

/// Thread 0 passes a value on to thread 1, so each link needs a barrier whatever the packing.
std::string link(const std::string& to, const std::string& from, const std::string& type = "i32") {
  return stage(2, fmt::format("{}[x] = {}({}[1 - x])", to, type, from));
}

std::string result(const std::string& value) {
  return stage(2, "out[(by*3 + bx)*2 + x] = " + value);
}

/// "name@offset … = total".
std::string layout(const std::string& body, const std::string& strategy = "offsets") {
  const Trace trace = lower_kernel("2", body, packed_by(strategy));
  std::string text;
  for (const AllocationFacts& buffer : kernel_of(trace).allocations)
    text += fmt::format("{}@{} ", buffer.name, buffer.offset.value());
  EXPECT_FALSE(races(trace.result().program));
  return text + fmt::format("= {}", kernel_of(trace).shared_bytes.value());
}

/// c and d both fit where wide was.
std::string two_in_one_gap(const std::string& memory, const std::string& size) {
  return fmt::format("{0} wide: i32[({1})*2]\n{0} b: i32[{1}]\n{0} c: i32[{1}]\n{0} d: i32[{1}]\n", memory, size) +
         link("wide", "in") + link("b", "wide") + link("c", "b") + link("d", "b") + result("c[1 - x] + d[1 - x]");
}

TEST(Packing, TwoBuffersShareTheGapThatOneLeaves) {
  const std::string body = two_in_one_gap("shared", "10");
  EXPECT_EQ(layout(body), "wide@0 b@80 c@0 d@40 = 120");
  EXPECT_EQ(layout(body, "slots"), "wide@0 b@80 c@0 d@120 = 160");
  EXPECT_TRUE(says(remarks_in(lower_kernel("2", body), "pack-shared"),
                   "120 bytes of shared memory a block, which is the lower bound: that many are live at once; "
                   "without reuse it is 200, and with slots 160"));
  EXPECT_TRUE(says(remarks_in(lower_kernel("2", body, packed_by("slots")), "pack-shared"), "40 more than the lower"));
}

TEST(Packing, EveryStrategyIsRecordedWithItsLosers) {
  const Trace trace = lower_kernel("2", two_in_one_gap("shared", "10"), packed_by("none"));
  std::string text;
  for (const StrategyFacts& strategy : *kernel_of(trace).packing->strategies) {
    const PackingStep& step = strategy.steps.at(3);
    text += fmt::format("{} {}: {};", strategy.name, *strategy.bytes, step.reason);
    for (const LostCandidate& loser : step.losers) {
      text += fmt::format(" {} {}", *loser.offset,
                          loser.rival < 0 ? "free" : kernel_of(trace).allocations[loser.rival].name);
    }
    text += "\n";
  }
  EXPECT_EQ(text,
            "none 200: d takes bytes of its own, with reuse switched off;\n"
            "slots 160: d takes a new slot, since none is free by then; 80 b 0 c\n"
            "offsets 120: d takes offset 40, the lowest gap that fits: above c, which is live with it; 0 c 120 free\n");
}

TEST(Packing, ThePoolIsPackedLikeSharedMemory) {
  const Trace trace = lower_kernel("2", "shared s: i32[2]\n" + link("s", "in") + two_in_one_gap("pool", "10"));
  const KernelFacts& kernel = kernel_of(trace);
  EXPECT_EQ(kernel.shared_bytes, 8);
  EXPECT_EQ(kernel.pool_bytes, 120);
  EXPECT_EQ(kernel.allocations.at(kernel.pool_packing->strategies->at(2).steps.at(0).allocation).name, "wide");
  EXPECT_TRUE(run_checked(trace.result().program).findings.empty());
}

TEST(Packing, RunTimeSizesAreRightForOtherValuesAndNeverLoseToSlots) {
  const std::string crossing =
      "shared a: i32[w*w + 2]\nshared b: i32[50 - w]\nshared c: u8[w + 2]\nshared d: i64[w*9 + 2]\n" + link("a", "in") +
      link("b", "a") + link("c", "b", "u8") + link("d", "c", "i64") + result("i32(d[1 - x]) + i32(c[x])");
  for (const std::string& body : {two_in_one_gap("shared", "w + 2"), crossing}) {
    const Trace trace = lower_kernel("2", body);
    const Trace slots = lower_kernel("2", body, packed_by("slots"));
    EXPECT_LT(kernel_of(trace).shared_bytes, kernel_of(slots).shared_bytes);
    for (int w = 0; w <= 48; ++w) {
      const Inputs inputs{.params = {{"w", Scalar::from_integer(types::i32, w)}}};
      const RunResult run = run_checked(trace.result().program, inputs);
      const RunResult peer = run_checked(slots.result().program, inputs);
      EXPECT_TRUE(run.findings.empty()) << w << ": " << run.findings[0].message;
      EXPECT_EQ(run.outputs[0].array, run_checked(trace.snapshots[0].program, inputs).outputs[0].array) << w;
      const auto launch_bytes = [](const RunResult& of) {
        return std::ranges::find(of.events, RunEvent::Kind::Launch, &RunEvent::kind)->bytes;
      };
      EXPECT_LE(launch_bytes(run), launch_bytes(peer)) << w;
    }
  }
}

TEST(Packing, ABufferIsAlignedToItsWidestAccess) {
  const std::string body = "shared a: i32[3]\nshared v: i32[9]\n" + link("a", "in") +
                           stage(2, "v[aligned_ramp(x*4, 4)] = broadcast(a[1 - x], 4)") + result("v[4 - x]");
  EXPECT_EQ(layout(body), "a@36 v@0 = 48");
  // Whichever of two such buffers is lower, it is padded, and the bound knows that.
  EXPECT_EQ(packing::lower_bound({{{0, 1}, 36, 16}, {{1, 2}, 20, 16}}), 68);
  EXPECT_EQ(packing::lower_bound({{{0, 1}, 36, 16}, {{1, 2}, 20, 16}, {{1, 1}, 12, 4}}), 68);
}

TEST(Packing, ABufferReadInALoopLivesToItsEnd) {
  const std::string body = "shared a: i32[2]\n" + link("a", "in") +
                           "for k in 0..2 { shared p: i32[2]\nshared q: i32[2]\n" + link("p", "a") + link("q", "p") +
                           result("q[1 - x]") + "}";
  EXPECT_EQ(layout(body), "a@0 p@8 q@16 = 24");
}

TEST(Packing, BranchesShareBytesButNotWithWhatOutlivesThem) {
  const std::string body = "shared kept: i32[2]\n" + link("kept", "in") + "if by < 1 { shared a: i32[6]\n" +
                           link("a", "in") + result("a[1 - x]") + "} else { shared b: i32[4]\n" + link("b", "in") +
                           result("b[1 - x] + kept[x]") + "}";
  EXPECT_EQ(layout(body), "kept@0 a@8 b@8 = 32");
}

TEST(Packing, ASlotIsKeptWhenFreedOutOfOrderAndNeverRoundedDown) {
  const std::string body = "shared old: u8[13]\nshared young: i64[2]\nshared c: i64[2]\nshared d: i32[2]\n" +
                           link("old", "in", "u8") + link("young", "in", "i64") + result("i32(young[x])") +
                           link("c", "old", "i64") + link("d", "c") + result("d[x]");
  EXPECT_EQ(layout(body, "slots"), "old@16 young@0 c@0 d@16 = 29");
}

TEST(Packing, OfTwoEqualSizesItTakesTheOneWithoutAnExtraBarrier) {
  // The peak comes later, so q has room beside p. In p's bytes, it would have to wait for p's readers.
  const std::string body = "shared p: i32[2]\nshared q: i32[2]\nshared s: i32[2]\nshared r: i32[8]\n" +
                           link("p", "in") + result("p[1 - x]") + link("q", "in") + link("s", "q") + link("r", "s") +
                           result("r[1 - x]");
  const Trace trace = lower_kernel("2", body);
  EXPECT_EQ(kernel_of(trace).shared_bytes, 40);
  EXPECT_EQ(kernel_of(trace).barriers.size(), 4U);
  EXPECT_FALSE(races(trace.result().program));
  EXPECT_TRUE(says(remarks_in(trace, "pack-shared"), "only after one more barrier"));
  EXPECT_EQ(kernel_of(lower_kernel("2", body, packed_by("slots"))).barriers.size(), 5U);
}

/// Each stage makes one buffer, which some stage up to `reach` later is the last to read.
std::vector<Piece> random_pieces(std::mt19937& random, int count, int reach) {
  std::vector<Piece> pieces;
  for (int i = 0; i < count; ++i) {
    const int width = 1 << random() % 4;
    const int last = std::min<int>(i + 1 + random() % reach, count);
    pieces.push_back({{i, last}, width * static_cast<int64_t>(30 + random() % 400), random() % 8 == 0 ? 16 : width});
  }
  return pieces;
}

/// Checks the search's answer, and returns whether it is at the lower bound.
bool reaches_bound(const std::vector<Piece>& pieces) {
  std::vector<int64_t> apart = {0};
  for (const Piece& piece : pieces) apart.push_back(packing::round_up(apart.back() + piece.bytes, 16));
  apart.pop_back();
  const packing::Rivals rivals = packing::find_rivals(pieces).value();
  const int64_t bound = packing::lower_bound(pieces);
  const auto [order, offsets, bytes] = packing::search_offsets(pieces, rivals, apart, bound);
  for (size_t a = 0; a < pieces.size(); ++a) {
    EXPECT_EQ(offsets[a] % pieces[a].alignment, 0);
    EXPECT_LE(offsets[a] + pieces[a].bytes, bytes);
    for (size_t b = a + 1; b < pieces.size() && pieces[b].live.first <= pieces[a].live.last; ++b) {
      EXPECT_TRUE(offsets[a] + pieces[a].bytes <= offsets[b] || offsets[b] + pieces[b].bytes <= offsets[a]);
    }
  }
  EXPECT_GE(bytes, bound);
  return bytes == bound;
}

TEST(Packing, TheSearchNearlyAlwaysReachesTheBound) {
  std::mt19937 random(1);
  int reached = 0;
  for (int i = 0; i < 1000; ++i) reached += reaches_bound(random_pieces(random, 2 + i % 9, 1 + i % 4)) ? 1 : 0;
  RecordProperty("reached", reached);
  EXPECT_GE(reached, 950);
}

TEST(Packing, ALongChainOfAnySizesReachesTheBound) {
  std::mt19937 random(2);
  std::vector<Piece> pieces = random_pieces(random, 1000, 1);
  for (Piece& piece : pieces) piece = {piece.live, piece.bytes * 4, 4};
  EXPECT_TRUE(reaches_bound(pieces));
}

TEST(Packing, AWrittenKernelsBufferIsAlignedToItsWidestAccessToo) {
  const Trace trace = lower_kernel("2", R"(
    shared a: i32[3]
    shared v: i32[8]
    threads(x < 2) { a[x] = x
      v[aligned_ramp(x*4, 4)] = broadcast(a[x], 4) })");
  EXPECT_EQ(kernel_of(trace).shared_bytes, 16 + 32);
  EXPECT_TRUE(run_checked(trace.result().program).findings.empty());
}

}  // namespace
}  // namespace stepwell::testing
