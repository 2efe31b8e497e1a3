// Vectors, f16 and atomic stores, on the host and in the simulator.

#include <algorithm>

#include "tests/exec/helpers.h"

namespace stepwell::testing {
namespace {

Inputs counting(Type type, int count) {
  Inputs inputs;
  inputs.arrays["in"] = array_of(type, {count}, tabulate(count, [](int i) { return i; }));
  return inputs;
}

/// The body for each i in 0..count: in a loop on the host, and in threads.
std::array<std::string, 2> both_ways(const std::string& head, int count, const std::string& body) {
  return {fmt::format("{}\nfor i in 0..{} {{\n{}\n}}", head, count, body),
          fmt::format("{}\nfor b in 0..1 on block.x {{\nfor i in 0..{} on thread.x {{\n{}\n}}\n}}", head, count, body)};
}

TEST(Vectors, WorkLaneByLane) {
  for (const std::string& text : both_ways("\ninput in: i32[24]\noutput out: i32[12]", 3, R"(
let at = ramp(i*8, 2, 4)
let v = in[at] + broadcast(i*100 + 1, 4)*in[broadcast(i + 1, 4)]
out[aligned_ramp(i*4, 4)] = select(at % broadcast(4, 4) == broadcast(0, 4), v, -i32(f32(v)/broadcast(2.0f, 4))))")) {
    EXPECT_EQ(output_of(text, counting(types::i32, 24)), tabulate(12, [](int n) {
                const int v = 2 * n + (n / 4 * 100 + 1) * (n / 4 + 1);
                return n % 2 == 0 ? v : -(v / 2);
              }));
  }
}

TEST(Vectors, AStoreEvaluatesItsValueWholeAndThenStoresInOrder) {
  for (const std::string& text : both_ways("\noutput out: i32[5]", 1, R"(
out[ramp(0, 1, 4)] = ramp(10, 1, 4)
out[ramp(0, 1, 4)] = out[ramp(3, -1, 4)]
out[broadcast(4, 3)] = ramp(7, 1, 3))")) {
    EXPECT_EQ(output_of(text), (Numbers{13, 12, 11, 10, 9}));
  }
}

TEST(Vectors, ALetReachesFromTheHostIntoNestedThreadLoops) {
  EXPECT_EQ(output_of(R"(
output out: i32[8]
let steps = ramp(0, 10, 2)
for b in 0..1 on block.x {
  for y in 0..2 on thread.y {
    let row = steps + broadcast(y*100, 2)
    for x in 0..2 on thread.x {
      for unused in 0..2 vectorized {
        out[ramp(y*4 + x*2, 1, 2)] = row + broadcast(x, 2)
      }
    }
  }
})"),
            (Numbers{0, 10, 1, 11, 100, 110, 101, 111}));
}

TEST(Vectors, EveryElementIsCheckedAgainstTheBounds) {
  for (const std::string& text : both_ways("\noutput out: i32[6]", 2, "out[ramp(i*4, 1, 4)] = broadcast(1, 4)")) {
    EXPECT_TRUE(mentions(checked(text), "out-of-bounds ×2: out[6] is written"));
  }
}

TEST(Vectors, ABrokenPromiseOfAlignmentIsAFinding) {
  const std::string head = "\ninput in: f32[32]\noutput out: f32[16]";
  for (const std::string& text : both_ways(head, 2, "out[aligned_ramp(i*8, 8)] = in[aligned_ramp(i*8 + 2, 8)]")) {
    EXPECT_TRUE(mentions(listed(run_loop(text).findings), "misaligned ×"));
    EXPECT_TRUE(mentions(checked(text), "in[2] is read"));
  }
  // Eight floats move as two pieces of 16 bytes, so they need no more alignment than that.
  for (const std::string& text : both_ways(head, 2, "out[aligned_ramp(i*8, 8)] = in[aligned_ramp(i*8 + 4, 8)]")) {
    EXPECT_EQ(checked(text), "");
  }
}

/// One warp runs the body.
RunResult warp_runs(const std::string& body, int offset = 0) {
  return run_loop(fmt::format(R"(
inout out: f32[256]
kernel k(to: f32[]) block(32, 1, 1) {{
  shared s: f32[256] at {}
  {}
}}
launch k(out) grid(1, 1, 1) block(32, 1, 1) shared(2048))",
                              offset, body));
}

TEST(Vectors, ABuffersOffsetCountsTowardsAlignment) {
  const std::string store = "s[aligned_ramp(thread.x*4, 4)] = broadcast(1.0f, 4)";
  EXPECT_EQ(listed(warp_runs(store, 16).findings), "");
  EXPECT_TRUE(mentions(listed(warp_runs(store, 8).findings), "16-byte access, but it lies at byte 8"));
}

TEST(Counters, AnAlignedVectorIsOneAccess) {
  const auto storing = [](const std::string& element, int lanes) {
    return warp_runs(fmt::format("{} = broadcast(1.0f, {})", element, lanes)).kernels[0];
  };
  // 512 bytes are 16 sectors. Four scalar stores each touch all of them.
  EXPECT_EQ(storing("to[aligned_ramp(thread.x*4, 4)]", 4).global_sectors, 16);
  EXPECT_EQ(storing("to[ramp(thread.x*4, 1, 4)]", 4).global_sectors, 64);
  EXPECT_EQ(storing("to[aligned_ramp(thread.x*8, 8)]", 8).global_sectors, 2 * 32);
  EXPECT_EQ(storing("s[aligned_ramp(thread.x*4, 4)]", 4).bank_conflicts, 0);
  EXPECT_EQ(storing("s[aligned_ramp(thread.x*2, 2)]", 2).bank_conflicts, 0);
  EXPECT_EQ(storing("s[ramp(thread.x*4, 1, 4)]", 4).bank_conflicts, 4 * 3);
  // In each quarter of the warp, threads 4 apart meet in a group of banks.
  EXPECT_EQ(storing("s[aligned_ramp(thread.x*8, 4)]", 4).bank_conflicts, 4);
  EXPECT_TRUE(storing("s[aligned_ramp(thread.x*4, 4)]", 4).conflicts_estimated);
}

TEST(Half, EachOperationRounds) {
  for (const std::string& text :
       both_ways("\ninput in: f16[4]\noutput out: f32[4]", 4, "out[i] = f32(in[i] + 2048.0f16 - 2048.0f16)")) {
    EXPECT_EQ(output_of(text, counting(types::f16, 4)), (Numbers{0, 0, 2, 4}));
  }
}

TEST(Half, RandomDataLiesBelowOne) {
  const Numbers values = numbers(Array::random(types::f16, {20000}, 1));
  EXPECT_GE(std::ranges::min(values), 0);
  EXPECT_LT(std::ranges::max(values), 1);
  EXPECT_GT(std::ranges::max(values), 0.99);
}

TEST(Atomics, CombineWithTheElement) {
  const std::string head = "\noutput out: i32[6]\nfor n in 0..6 {\nout[n] = 3\n}";
  for (const std::string& text : both_ways(head, 4, R"(
atomic out[0] *= i + 1
atomic out[1] min= 2 - i
atomic out[2] max= i*2
atomic out[3] ^= 1 << i
atomic out[ramp(4, 1, 2)] += ramp(i, 1, 2))")) {
    EXPECT_EQ(output_of(text), (Numbers{72, -1, 6, 12, 9, 13}));
  }
}

TEST(Atomics, LoseNothingBetweenWorkers) {
  for (const std::string type : {"i32", "f64", "u8"}) {
    const RunResult result = run_loop(fmt::format(R"(
output out: {0}[1]
out[0] = {0}(0)
for b in 0..4001 on block.x {{
  for t in 0..129 on thread.x {{
    atomic out[0] += {0}(1)
  }}
}})",
                                                  type),
                                      {.workers = 4});
    EXPECT_EQ(numbers(result.outputs[0].array)[0], type == "u8" ? 4001 * 129 % 256 : 4001 * 129);
  }
}

std::string in_a_block(const std::string& body) {
  return checked(R"(
output out: i32[1]
kernel k(to: i32[]) block(64, 1, 1) {
  shared s: i32[1] at 0
  if thread.x == 0 {
    s[0] = 0
  }
  barrier shared
)" + body + "\n}\nout[0] = 0\nlaunch k(out) grid(2, 1, 1) block(64, 1, 1) shared(4)");
}

TEST(Atomics, RacePlainAccessesButNotEachOther) {
  const std::string update = "atomic s[0] += 1\n";
  const std::string read = "if thread.x == 5 {\natomic to[0] += s[0]\n}\n";
  const std::string write = "if thread.x == 5 {\ns[0] = 64\n}\n";
  EXPECT_EQ(in_a_block(update + "barrier shared\n" + read), "");
  EXPECT_TRUE(
      mentions(in_a_block(update + read), "thread 5 reads s[0] on line 11 while thread 0 atomically updates it"));
  EXPECT_TRUE(mentions(in_a_block(read + update), "thread 0 atomically updates s[0]"));
  // The value is the one that is there already, which excuses only a race between plain stores.
  EXPECT_TRUE(mentions(in_a_block(update + write), ": race ×"));
  EXPECT_TRUE(mentions(in_a_block(write + update), ": race ×"));
  EXPECT_TRUE(mentions(in_a_block("atomic to[0] += 1\nbarrier global\nlet seen = to[0]"), "while thread 0 of block 0"));
}

TEST(Atomics, OfTheHostsTasksRacePlainAccessesThoughTheirOwnCameBetween) {
  const auto after_updates = [](const std::string& last) {
    return checked("\ninout a: i32[1]\nfor i in 0..9 on cores {\natomic a[0] += 0\nif i == 8 {\n" + last + "\n}\n}");
  };
  EXPECT_EQ(after_updates("atomic a[0] max= 1"), "");
  EXPECT_TRUE(mentions(after_updates("let seen = a[0]"), "line 6: race"));
  EXPECT_TRUE(mentions(after_updates("a[0] = 5"), "line 6: race"));
}

TEST(Atomics, ReadTheElement) {
  for (const std::string& text : both_ways("\noutput out: i32[1]", 1, "atomic out[0] += 1")) {
    EXPECT_TRUE(mentions(checked(text), "uninitialized ×1"));
  }
}

}  // namespace
}  // namespace stepwell::testing
