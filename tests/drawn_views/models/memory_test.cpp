#include <gmock/gmock.h>

#include "tests/drawn_views/programs.h"
#include "views/memory/packing_model.h"

namespace stepwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string figure(const MemoryTimeline& timeline, const std::string& label) {
  const auto found = std::ranges::find(timeline.figures, label, &MemoryFigure::label);
  return found == timeline.figures.end() ? "absent" : found->value;
}

/// a → b → c → out, where c takes a's bytes and b is aligned past a gap.
KernelFacts packed_chain() {
  KernelFacts kernel{.name = "out"};
  kernel.stages = {{.name = "a", .writes = {"a"}},
                   {.name = "b", .reads = {"a"}, .writes = {"b"}},
                   {.name = "c", .reads = {"b"}, .writes = {"c"}},
                   {.name = "out", .reads = {"c"}, .writes = {"out"}}};
  kernel.allocations = {{.name = "a", .type = types::u8, .bytes = 67, .live = {0, 1}, .offset = 0},
                        {.name = "b", .type = types::f64, .bytes = 528, .live = {1, 2}, .offset = 72},
                        {.name = "c", .type = types::u8, .bytes = 65, .live = {2, 3}, .offset = 0}};
  kernel.shared_bytes = 600;
  kernel.packing = {"slots", 660, 595};
  return kernel;
}

TEST(MemoryTimeline, ShowsOffsetsReuseAndPadding) {
  const MemoryTimeline timeline(packed_chain(), default_architecture());
  EXPECT_EQ(timeline.shared.buffers[1].bottom, 72);
  EXPECT_THAT(timeline.shared.buffers[2].reuses, ElementsAre("a"));
  EXPECT_TRUE(timeline.shared.buffers[1].reuses.empty());
  EXPECT_EQ(figure(timeline, "Shared memory"), "600 B");
  EXPECT_EQ(figure(timeline, "Saved by reuse"), "60 B · 9%");
  EXPECT_EQ(figure(timeline, "Lower bound"), "595 B");
  EXPECT_EQ(figure(timeline, "Padding"), "5 B");
  EXPECT_EQ(figure(timeline, "sm_90 limit"), "227 KiB · <1% used");
  EXPECT_EQ(timeline.describe(timeline.shared.buffers[2]),
            "shared c: u8[65]\n65 bytes for each block, at offset 0\nLive in stages 2 to 3 (c to out)\nWritten by c\n"
            "Read by out\nReuses bytes of a");
}

TEST(MemoryTimeline, StacksBuffersUntilTheyArePacked) {
  KernelFacts kernel = packed_chain();
  kernel.packing.reset();
  kernel.shared_bytes.reset();
  for (AllocationFacts& allocation : kernel.allocations) allocation.offset.reset();
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_FALSE(timeline.shared.packed);
  EXPECT_EQ(timeline.shared.buffers[2].bottom, 67 + 528);
  EXPECT_EQ(figure(timeline, "Before packing"), "660 B");
  EXPECT_EQ(figure(timeline, "Padding"), "absent");
}

TEST(MemoryTimeline, GivesNoFigureForASizeThatVaries) {
  KernelFacts kernel = packed_chain();
  kernel.allocations[0].bytes.reset();
  kernel.shared_bytes.reset();
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_FALSE(timeline.shared.to_scale);
  EXPECT_EQ(figure(timeline, "Shared memory"), "varies");
  EXPECT_EQ(figure(timeline, "sm_90 limit"), "227 KiB");
}

TEST(MemoryTimeline, NumbersTheStagesOfResumedText) {
  KernelFacts kernel = packed_chain();
  kernel.stages.clear();
  kernel.barriers = {{.after_stage = 2}};
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_EQ(timeline.stage_count(), 4);
  EXPECT_EQ(timeline.describe(timeline.barriers[0]), "Barrier after stage 2");
  kernel.allocations[0].live = {7, INT32_MAX};
  EXPECT_EQ(MemoryTimeline(kernel, default_architecture()).shared.buffers[0].facts.live.last, 9999);
}

TEST(MemoryTimeline, RegistersAndLoopsShareRowsWhereTheyCan) {
  KernelFacts kernel = packed_chain();
  for (AllocationFacts& allocation : kernel.allocations) allocation.memory = Memory::Register;
  kernel.loops = {{.name = "i", .stages = {0, 2}, .iterations = 3},
                  {.name = "j", .stages = {1, 2}},
                  {.name = "k", .stages = {3, 3}}};
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_EQ(timeline.registers.top, 2);
  EXPECT_EQ(timeline.registers.buffers[2].bottom, 0);
  EXPECT_EQ(timeline.loops[1].depth, 1);
  EXPECT_EQ(timeline.loops[2].depth, 0);
  EXPECT_THAT(timeline.describe(timeline.loops[0]), HasSubstr("3 times"));
}

TEST(MemoryTimeline, FollowsARealChain) {
  const MemoryTimeline timeline(test::lowered(test::chain(8))->result().facts->kernels[0], default_architecture());
  EXPECT_EQ(timeline.stage_count(), 8);
  EXPECT_EQ(timeline.barriers.size(), 7U);
  EXPECT_EQ(figure(timeline, "Lower bound"), "564 B · optimal");
  const TimelineBuffer& s4 =
      *std::ranges::find(timeline.shared.buffers, "s4", [](const auto& each) { return each.facts.name; });
  EXPECT_THAT(s4.reuses, ElementsAre("s2"));
  ASSERT_EQ(s4.uses.size(), 2U);
  EXPECT_TRUE(s4.uses[0].writes && !s4.uses[0].reads && s4.uses[1].reads);
}

TEST(MemoryTimeline, KeepsThePoolAndWarpRegistersInLanesOfTheirOwn) {
  KernelFacts kernel = packed_chain();
  kernel.allocations[1].memory = Memory::Pool;
  kernel.allocations[1].offset = 0;
  kernel.allocations[2].memory = Memory::Register;
  kernel.allocations[2].scope = Scope::Warp;
  kernel.shared_bytes = 67;
  kernel.pool_bytes = 528;
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_EQ(figure(timeline, "Shared memory"), "67 B");
  EXPECT_EQ(figure(timeline, "Global pool"), "528 B a block");
  EXPECT_THAT(timeline.describe(timeline.pool.buffers.at(0)), HasSubstr("pool b: f64[66]\n528 bytes for each block"));
  EXPECT_THAT(timeline.describe(timeline.registers.buffers.at(0)), HasSubstr("65 bytes for each lane"));
}

TEST(MemoryTimeline, ABarrierNamesAndSelectsItsTwoAccesses) {
  KernelFacts kernel = packed_chain();
  const Origin writer = source_origin({4, 1, 4, 9});
  const Origin reader = source_origin({5, 1, 5, 9});
  kernel.stages[0].reads = {"out"};
  kernel.loops = {{.name = "i", .stages = {0, 3}}};
  const Hazard forward = {{0, writer, "a", "a[x]", true}, {1, reader, "a", "a[x + 1]", false}};
  const Hazard backward = {{3, writer, "out", "out[x]", true}, {0, reader, "out", "out[x - 1]", false}};
  kernel.barriers = {{source_origin({}), 0, false, "why", forward}, {source_origin({}), 3, true, "", backward}};
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_EQ(timeline.describe(timeline.barriers[0]),
            "Barrier after a\nBefore it, a writes a[x]\nAfter it, b reads a[x + 1]\nwhy");
  EXPECT_THAT(selection_of(timeline.barriers[0]).origins, ElementsAre(kernel.barriers[0].origin, writer, reader));
  EXPECT_FALSE(timeline.loop_around(forward));
  EXPECT_EQ(timeline.loop_around(backward)->last, 3);
  ASSERT_EQ(timeline.global.buffers.size(), 1U) << "only the hazard on out is in global memory";
  EXPECT_EQ(timeline.describe(timeline.global.buffers[0]), "out, in global memory\nWritten by out\nRead by a");
}

TEST(Packing, ComparesTheStrategies) {
  const auto trace = test::lowered(test::two_in_one_gap, {.pass_options = {{"pack-shared.strategy", "slots"}}});
  const KernelFacts& kernel = trace->result().facts->kernels[0];
  std::vector<std::string> rows;
  for (const StrategyOutcome& outcome : compare_strategies({kernel, default_architecture()}, kernel)) {
    EXPECT_EQ(outcome.lane.top, outcome.bytes);
    rows.push_back(
        fmt::format("{}{} {}: {}", outcome.in_use ? "*" : "", outcome.name, *outcome.bytes, outcome.verdict));
  }
  EXPECT_THAT(rows, ElementsAre("none 1320: 520 B above the bound", "*slots 1060: 260 B above the bound",
                                "offsets 800: optimal"));
}

TEST(Packing, ReplaysTheDecisionsOfTheStrategyInUse) {
  KernelFacts kernel = packed_chain();
  using Loss = LostCandidate::Loss;
  kernel.packing->strategies = std::make_shared<const std::vector<StrategyFacts>>(std::vector<StrategyFacts>{
      {"none", 660, {{0, 0}, {1, 72}, {2, 600}}},
      {"slots",
       600,
       {{1, 72, "first"}, {0, 0, "second"}, {2, 0, "third", {{72, Loss::StillLive, 1}, {600, Loss::Higher}}}}}});
  const MemoryTimeline timeline(kernel, default_architecture());
  const PackingReplay replay(timeline, kernel);
  ASSERT_EQ(replay.decisions.size(), 3U);
  EXPECT_EQ(replay.decisions[0].heading, "Placing b · 528 B");
  EXPECT_TRUE(replay.is_placed(timeline.shared.buffers[1], 0));
  EXPECT_FALSE(replay.is_placed(timeline.shared.buffers[0], 0));
  EXPECT_EQ(replay.decisions[2].reason, "third");
  EXPECT_EQ(replay.decisions[2].losers[0].text, "At 72: b is live there at the same time");
  EXPECT_EQ(replay.decisions[2].losers[1].text, "At 600: free, but a lower offset was free too");
  EXPECT_EQ(replay.top_of(timeline.shared), 600 + 65);
}

TEST(Packing, HasNothingToShowOfTextThatWasPackedAlready) {
  const KernelFacts kernel = packed_chain();
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_TRUE(compare_strategies(timeline, kernel).empty());
  EXPECT_TRUE(PackingReplay(timeline, kernel).decisions.empty());
}

TEST(MemorySource, LooksAheadOnlyUntilBuffersArePlaced) {
  const auto trace = test::lowered(test::blur);
  const auto index = [&](const char* name) { return static_cast<int>(trace->find(name) - trace->snapshots.data()); };
  EXPECT_EQ(find_memory_source(*trace, 0).snapshot, index("insert-barriers"));
  EXPECT_THAT(find_memory_source(*trace, 0).awaited, ElementsAre(index("pack-shared"), index("insert-barriers")));
  EXPECT_EQ(find_memory_source(*trace, index("place-allocations")).snapshot, index("place-allocations"));
  EXPECT_TRUE(find_memory_source(*trace, index("place-allocations")).awaited.empty());
  EXPECT_EQ(find_memory_source(*trace, index("place-allocations"), true).snapshot, index("pack-shared"));
  EXPECT_EQ(find_memory_source(*test::lowered("output out[4];\nout(x) = x;\n"), 0).snapshot, -1);
}

}  // namespace
}  // namespace stepwell
