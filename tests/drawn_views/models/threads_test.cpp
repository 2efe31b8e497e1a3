#include <gtest/gtest.h>

#include "tests/drawn_views/programs.h"
#include "views/threads/contents_model.h"
#include "views/threads/request_model.h"
#include "views/threads/walk_model.h"

namespace stepwell {
namespace {

/// One block of 64 threads that run `body`, with a and b in the same bytes.
Walk walk_through(const std::string& body) {
  const std::string text = R"(stepwell-loop 1
inout g: f32[4096]
kernel k(n: i32, p: f32[]) block(64, 1, 1) {
shared a: f32[2048] at 0
shared b: u8[8] at 4
register r: f32[2]
let t = thread.x
)" + body + "\n}\nlaunch k(5, g) grid(1, 1, 1) block(64, 1, 1) shared(8192)\n";
  const auto trace = std::make_shared<const Trace>(compile(SourceFile::from_text("test.loop", text)));
  const Snapshot& snapshot = trace->result();
  return {trace, snapshot, record_block(snapshot.program, complete_inputs(snapshot.program), {"k"})};
}

std::string variables_of(const Walk& walk, int thread) {
  std::string text;
  for (const Walk::Variable& variable : walk.variables(thread)) {
    text += fmt::format("{}{}={} ", variable.is_new ? "*" : "", variable.name, variable.value);
  }
  return text;
}

ServedRequest last_request(const std::string& body, int warp = 0) {
  const Walk walk = walk_through(body);
  return requests_of(walk.recording(), walk.recording().steps.back(), warp).back();
}

TEST(Walk, ShowsTheVariablesInScopeAsTheyWereAtEachStep) {
  Walk walk = walk_through("if t < 2 {\nfor i in 0..2 {\nlet v = ramp(t + i, 1, 2)\n}\n}\nlet last = n*t");
  walk.go_to(3);
  EXPECT_EQ(variables_of(walk, 1),
            "*v=<1, 2> i=0 t=1 thread.z=0 thread.y=0 thread.x=1 block.x=0 block.y=0 block.z=0 n=5 ");
  walk.go_to(5);
  EXPECT_TRUE(variables_of(walk, 1).starts_with("*v=<2, 3> i=1 t=1"));
  EXPECT_TRUE(variables_of(walk, 9).starts_with("*v= i= t=9")) << "an idle thread has no value";
  EXPECT_FALSE(walk.is_active(9));
  walk.go_to(99);
  EXPECT_TRUE(variables_of(walk, 9).starts_with("*last=45 t=9"));
  walk.go_to(2);
  EXPECT_TRUE(variables_of(walk, 0).starts_with("*i=0 t=0"));
}

TEST(Walk, GivesAThreadTheValuesOfTheLoopsAroundIt) {
  const auto trace = std::make_shared<const Trace>(compile(SourceFile::from_text("test.pipe", test::blur)));
  const Snapshot& snapshot = trace->after("pack-shared");
  Walk walk(trace, snapshot, record_block(snapshot.program, complete_inputs(snapshot.program), {"out", 0, {1, 2, 0}}));
  ASSERT_TRUE(walk.go_to(Selection::of_line(7)));
  EXPECT_NE(walk.statement().as<Store>(), nullptr);
  EXPECT_TRUE(variables_of(walk, 3 * 32 + 5).starts_with("xi=5 yi=3 xo=1 yo=2 ")) << variables_of(walk, 3 * 32 + 5);
  EXPECT_FALSE(walk.go_to(Selection::of_line(1)));
}

TEST(Contents, FillAsTheStepsGoAndEmptyOnTheWayBack) {
  const Walk walk = walk_through("a[t] = f32(t)\nbarrier shared\nif t == 7 {\nb[4] = 9u8\n}\nr[1] = f32(2*t)");
  const auto buffer = [&](const char* name) {
    const auto& buffers = walk.recording().buffers;
    return static_cast<int>(std::ranges::find(buffers, name, &Recording::Storage::name) - buffers.begin());
  };
  Contents contents(walk.recording());
  contents.advance_to(walk.step_count() - 1);
  EXPECT_EQ(contents.at(buffer("a"), 3).value.real(), 3);
  EXPECT_EQ(contents.at(buffer("a"), 3).lost_to, -1);
  EXPECT_EQ(contents.at(buffer("a"), 2).lost_to, buffer("b"));
  EXPECT_EQ(contents.at(buffer("a"), 64).step, -1);
  EXPECT_EQ(contents.at(buffer("b"), 4).thread, 7);
  EXPECT_EQ(contents.at(buffer("r"), 1, 40).value.real(), 80);
  EXPECT_EQ(contents.at(buffer("r"), 0, 40).step, -1);
  contents.advance_to(1);
  EXPECT_EQ(contents.at(buffer("a"), 2).lost_to, -1);
  contents.advance_to(0);
  EXPECT_EQ(contents.at(buffer("a"), 3).step, -1);
}

TEST(ServedRequest, IsServedInAsManyCyclesAsTheCountersSay) {
  EXPECT_EQ(last_request("a[t] = 1.0f").verdict(), "1 cycle, with no bank conflict");
  EXPECT_EQ(last_request("let v = a[7]").verdict(), "1 cycle, with no bank conflict");
  EXPECT_EQ(last_request("a[4*t] = 1.0f", 1).verdict(), "4 cycles, where 1 would do: 3 bank conflicts");
  EXPECT_EQ(last_request("a[4*t] = 1.0f", 1).title(), "write a[128…252]");
  for (const char* index : {"t", "2*t", "32*t", "33*(t%32)", "t/3*8", "aligned_ramp(4*t, 4)", "aligned_ramp(8*t, 2)"}) {
    const ServedRequest request = last_request(fmt::format("let v = a[{}]", index));
    EXPECT_EQ(std::ranges::max(request.units, {}, &ServedRequest::Unit::cycle).cycle + 1, request.cost) << index;
  }
}

TEST(ServedRequest, MarksTheWantedBytesOfEachSector) {
  const ServedRequest request = last_request("if t%32 < 4 {\np[4*t + 1] = 1.0f\n}", 1);
  EXPECT_EQ(request.verdict(), "2 sectors, where 1 would hold these bytes");
  ASSERT_EQ(request.units.size(), 2U);
  EXPECT_EQ(request.units[1].address, 544);
  EXPECT_EQ(request.units[1].bytes, 0x00f000f0U);
  EXPECT_EQ(request.units[1].lanes, 0b1100U);
}

}  // namespace
}  // namespace stepwell
