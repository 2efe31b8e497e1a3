#include <gmock/gmock.h>

#include "tests/drawn_views/programs.h"
#include "views/memory/memory_model.h"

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
  EXPECT_EQ(timeline.shared[1].bottom, 72);
  EXPECT_THAT(timeline.shared[2].reuses, ElementsAre("a"));
  EXPECT_TRUE(timeline.shared[1].reuses.empty());
  EXPECT_EQ(figure(timeline, "Shared memory"), "600 B");
  EXPECT_EQ(figure(timeline, "Saved by reuse"), "60 B · 9%");
  EXPECT_EQ(figure(timeline, "Peak live"), "595 B");
  EXPECT_EQ(figure(timeline, "Padding"), "5 B");
  EXPECT_EQ(figure(timeline, "sm_90 limit"), "227 KiB · <1% used");
  EXPECT_EQ(timeline.describe(timeline.shared[2]),
            "shared c: u8[65]\n65 bytes for each block, at offset 0\nLive in stages 2 to 3 (c to out)\nWritten by c\n"
            "Read by out\nReuses bytes of a");
}

TEST(MemoryTimeline, StacksBuffersUntilTheyArePacked) {
  KernelFacts kernel = packed_chain();
  kernel.packing.reset();
  kernel.shared_bytes.reset();
  for (AllocationFacts& allocation : kernel.allocations) allocation.offset.reset();
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_FALSE(timeline.packed);
  EXPECT_EQ(timeline.shared[2].bottom, 67 + 528);
  EXPECT_EQ(figure(timeline, "Before packing"), "660 B");
  EXPECT_EQ(figure(timeline, "Padding"), "absent");
}

TEST(MemoryTimeline, GivesNoFigureForASizeThatVaries) {
  KernelFacts kernel = packed_chain();
  kernel.allocations[0].bytes.reset();
  kernel.shared_bytes.reset();
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_FALSE(timeline.to_scale);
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
  EXPECT_EQ(MemoryTimeline(kernel, default_architecture()).shared[0].facts.live.last, 9999);
}

TEST(MemoryTimeline, RegistersAndLoopsShareRowsWhereTheyCan) {
  KernelFacts kernel = packed_chain();
  for (AllocationFacts& allocation : kernel.allocations) allocation.memory = Memory::Register;
  kernel.loops = {{.name = "i", .stages = {0, 2}, .iterations = 3},
                  {.name = "j", .stages = {1, 2}},
                  {.name = "k", .stages = {3, 3}}};
  const MemoryTimeline timeline(kernel, default_architecture());
  EXPECT_EQ(timeline.register_rows, 2);
  EXPECT_EQ(timeline.registers[2].bottom, 0);
  EXPECT_EQ(timeline.loops[1].depth, 1);
  EXPECT_EQ(timeline.loops[2].depth, 0);
  EXPECT_THAT(timeline.describe(timeline.loops[0]), HasSubstr("3 times"));
}

TEST(MemoryTimeline, FollowsARealChain) {
  const MemoryTimeline timeline(test::lowered(test::chain(8))->result().facts->kernels[0], default_architecture());
  EXPECT_EQ(timeline.stage_count(), 8);
  EXPECT_EQ(timeline.barriers.size(), 7U);
  EXPECT_EQ(figure(timeline, "Peak live"), "564 B · optimal");
  const TimelineBuffer& s4 =
      *std::ranges::find(timeline.shared, "s4", [](const auto& each) { return each.facts.name; });
  EXPECT_THAT(s4.reuses, ElementsAre("s2"));
  ASSERT_EQ(s4.uses.size(), 2U);
  EXPECT_TRUE(s4.uses[0].writes && !s4.uses[0].reads && s4.uses[1].reads);
}

TEST(MemorySource, LooksAheadOnlyUntilBuffersArePlaced) {
  const auto trace = test::lowered(test::blur);
  const auto index = [&](const char* name) { return static_cast<int>(trace->find(name) - trace->snapshots.data()); };
  EXPECT_EQ(find_memory_source(*trace, 0).snapshot, index("insert-barriers"));
  EXPECT_THAT(find_memory_source(*trace, 0).awaited, ElementsAre(index("pack-shared"), index("insert-barriers")));
  EXPECT_EQ(find_memory_source(*trace, index("place-allocations")).snapshot, index("place-allocations"));
  EXPECT_TRUE(find_memory_source(*trace, index("place-allocations")).awaited.empty());
  EXPECT_EQ(find_memory_source(*test::lowered("output out[4];\nout(x) = x;\n"), 0).snapshot, -1);
}

}  // namespace
}  // namespace stepwell
