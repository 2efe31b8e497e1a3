#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "core/exec/sim/memory_costs.h"

#include "tests/exec/helpers.h"

namespace stepwell::testing {
namespace {

TEST(Simulator, SharesBlocksOutAndStagesATile) {
  const std::string text = R"(
param w: i32 = 7001
input in: i32[w + 2]
output out: i32[w]
for xo in 0..(w + 31)/32 on block.x {
  let base = xo*32
  alloc twice: i32[base..min(base + 34, w + 2)]
  for x in base..min(base + 34, w + 2) on thread.x {
    twice[x] = in[x]*2
  }
  for xi in 0..32 on thread.x {
    if base + xi < w {
      out[base + xi] = twice[base + xi] + twice[base + xi + 2]
    }
  }
})";
  const Inputs inputs{.arrays = {{"in", array_of(types::i32, {7003}, tabulate(7003, [](int i) { return i; }))}}};
  EXPECT_EQ(output_of(text, inputs), tabulate(7001, [](int i) { return 4 * i + 4; }));
  EXPECT_EQ(run_loop(text, {.workers = 4}).kernels[0].threads, 218 * 34 + 32);
}

TEST(Simulator, RunsEachBlockOfATriangularGridOnce) {
  const Inputs zeros{.arrays = {{"hits", Array::zeros(types::i32, {60, 60})}}};
  EXPECT_EQ(output_of(R"(
inout hits: i32[60, 60]
for y in 0..60 on block.y {
  if y%7 != 3 {
    for x in y/2..y on block.x {
      for i in 0..100 {
        hits[x, y] = hits[x, y] + 1
      }
    }
  }
})",
                      zeros),
            tabulate(3600, [](int i) { return i / 60 % 7 != 3 && i % 60 >= i / 120 && i % 60 < i / 60 ? 100 : 0; }));
}

TEST(Simulator, RunsSeveralBlockLoopsInsideOne) {
  EXPECT_EQ(output_of(R"(
output out: i32[4, 2]
for y in 0..2 on block.y {
  alloc row: i32[4]
  for a in 0..4 on block.x {
    row[a] = a + 10*y
  }
  for b in 0..4 on block.x {
    out[b, y] = row[3 - b]
  }
})"),
            (Numbers{3, 2, 1, 0, 13, 12, 11, 10}));
}

TEST(Simulator, GivesEachIterationOfAThreadLoopItsOwnStorage) {
  // Row y holds x² for x in y..2y+1, and has more threads in all than run at once.
  EXPECT_EQ(output_of(R"(
output out: i32[70]
for b in 0..1 on block.x {
  for y in 0..70 on thread.y {
    let last = 2*y + 1
    alloc squares: i32[y..last]
    alloc doubled: i32[y..last]
    for x in y..last on thread.x {
      squares[x] = x*x
    }
    for x2 in y..last on thread.x {
      doubled[x2] = 2*squares[last - 1 - (x2 - y)]
    }
    out[y] = 0
    for i in y..last {
      out[y] = out[y] + doubled[i]
    }
  }
})"),
            tabulate(70, [](int y) {
              int sum = 0;
              for (int x = y; x <= 2 * y; ++x) sum += 2 * x * x;
              return sum;
            }));
}

TEST(Simulator, RunsLongThreadLoopsAndBothArmsOfACondition) {
  EXPECT_EQ(output_of(R"(
output out: i32[2500, 2]
for z in 0..2 on thread.z {
  let sign = 1 - 2*z
  for y in 0..1 on thread.y {
    for x in -500..2000 on thread.x {
      if x%3 == 0 {
        out[x + 500, z] = sign*x
      } else {
        out[x + 500, z] = 7
      }
    }
  }
})"),
            tabulate(5000, [](int i) { return (i % 2500 - 500) % 3 == 0 ? (i < 2500 ? i - 500 : 3000 - i) : 7; }));
}

TEST(Simulator, KeepsPerThreadRegistersFromStageToStage) {
  const std::string head =
      "\noutput out: i32[3, 2]\ngpu k block(4, 2, 1) {\nfor b in 0..1 on block.x {\nregister r: i32[2] per thread\n";
  EXPECT_EQ(output_of(head + R"(
for y in 0..2 on thread.y {
  for x in 10..14 on thread.x {
    r[1] = 100*y + x
  }
}
for y2 in 0..2 on thread.y {
  for x2 in 0..3 on thread.x {
    out[x2, y2] = r[1]
  }
}
}
})"),
            (Numbers{10, 11, 12, 110, 111, 112}));
  EXPECT_TRUE(mentions(checked(head + "for x in 0..5 on thread.x {\nr[0] = x\n}\n}\n}"),
                       "thread (4,0) of block 0, which is outside the block's declared shape"));
}

const std::string reversing_kernel = R"(
input in: f32[8, 3, 2]
output out: f32[8, 3, 2]
kernel reverse(from: const f32[], to: f32[]) block(4, 2, 1) {
  shared row: f32[8] at 16
  register mine: f32[1]
  let t = thread.y*4 + thread.x
  let base = (block.z*3 + block.y)*8
  mine[0] = from[base + t]
  row[t] = mine[0]
  barrier shared
  to[base + t] = row[7 - t] - mine[0]
}
)";

TEST(Simulator, RunsKernelsBeforeAndAfterCopies) {
  const Inputs inputs{.arrays = {{"in", array_of(types::f32, {8, 3, 2}, tabulate(48, [](int i) { return i; }))}}};
  const Numbers right = tabulate(48, [](int i) { return 7 - 2 * (i % 8); });
  const std::string shape = " grid(1, 3, 2) block(4, 2, 1) shared(48)\n";
  EXPECT_EQ(output_of(reversing_kernel + "launch reverse(in, out)" + shape, inputs), right);
  const std::string on_device = reversing_kernel + "device a: f32[48]\ndevice b: f32[48]\n";
  EXPECT_EQ(output_of(on_device + "copy in -> a\nlaunch reverse(a, b)" + shape + "copy b -> out", inputs), right);
  EXPECT_TRUE(
      mentions(checked(on_device + "launch reverse(a, b)" + shape + "copy b -> out"), "uninitialized ×48: from[0]"));
  EXPECT_TRUE(mentions(checked(on_device + "copy in -> a\nlaunch reverse(a, b)" + shape), "out[0, 0, 0] is an output"));
  EXPECT_TRUE(mentions(checked(reversing_kernel + "launch reverse(in, out) grid(1, 3, 2) block(4, 2, 1) shared(44)"),
                       "row takes bytes 16..48 of shared memory, but the block has only 44"));
}

TEST(Simulator, BuffersWithOffsetsReallyShareBytes) {
  const std::string text = R"(
output out: u32[1]
gpu k shared(8) {
  for b in 0..1 on block.x {
    shared word: u32[2] at 0
    shared bytes: u8[2] at 5
    word[1] = 0u32
    bytes[0] = 3u8
    out[0] = word[1]
  }
})";
  EXPECT_EQ(numbers(run_loop(text).outputs[0].array), Numbers{768});
  EXPECT_EQ(checked(text),
            "line 9: uninitialized ×1: word[1] is read by block 0, but its bytes were last written as bytes, "
            "which shares them\n");
}

TEST(Simulator, NamesTheFirstBadAccessWhicheverWorkerMeetsIt) {
  const std::string text = R"(
input in: f32[4, 3000]
output out: f32[5, 3000]
for y in 0..3000 on block.y {
  for x in 0..5 on thread.x {
    out[x, y] = in[select(y >= 1700, x, 0), y]
  }
})";
  for (const int workers : {1, 4}) {
    const RunResult result = run_loop(text, {.workers = workers});
    EXPECT_EQ(listed(result.findings),
              "line 6: out-of-bounds ×1300: in[4, 1700] is read by thread 4 of block (0,1700), outside "
              "in[0..4, 0..3000]\n");
    EXPECT_EQ(error_of([&] { result.throw_if_faulty(); }).kind, ErrorKind::Fault);
  }
}

TEST(Simulator, AThreadCannotReachItsNeighboursPrivateStorage) {
  EXPECT_EQ(checked("\nfor x in 0..2 on thread.x {\nalloc t: i32[x + 1]\nt[1] = 0\n}"),
            "line 4: out-of-bounds ×1: t[1] is written by thread 0 of block 0, outside t[0..1]\n");
}

/// Values at and around the edges of a type.
Array awkward_values(Type type) {
  const Numbers values = {0,    1,     -1, 2, 3, -7, 0.5, -2.5, 31, 32, 64, 127, -128, 255, 2147483647, -2147483648.0,
                          1e30, -1e30, NAN};
  return array_of(type, {std::ssize(values)}, values);
}

/// Runs `make(a, b)` for all pairs of awkward values, with either loop on the threads or neither, against constant
/// folding.
template <class Make>
void expect_agrees_with_folding(Type type, Make make) {
  const Array values = awkward_values(type);
  const int count = static_cast<int>(values.size());
  const Origin origin = source_origin({});
  const Var i("i");
  const Var j("j");
  const Var a("a", type);
  const Var b("b", type);
  const Expr value = make(a, b);
  const Buffer in("in", type);
  const Buffer out("out", value->type);
  Array right = Array::zeros(value->type, {count, count});
  for (int n = 0; n < count * count; ++n)
    right.set(n, *evaluate(value, {{a, values.at(n % count)}, {b, values.at(n / count)}}));

  const auto nest = [&](const Var& var, const Var& element, LoopKind kind, int axis, const Stmt& inner) {
    return Stmt(origin, For{var, {0, count}, kind, axis, {Stmt(origin, Let{element, load(in, {var})}), inner}});
  };
  const Stmt store(origin, Store{out, {i, j}, value});
  using enum LoopKind;
  for (const Stmt& loops :
       {nest(j, b, Serial, 0, nest(i, a, Serial, 0, store)), nest(j, b, GpuBlock, 0, nest(i, a, GpuThread, 0, store)),
        nest(i, a, GpuBlock, 0, nest(j, b, GpuThread, 0, store)),
        nest(j, b, GpuThread, 1, nest(i, a, GpuThread, 0, store))}) {
    const Program program{.arguments = {{in, Direction::Input, {count}, "", origin},
                                        {out, Direction::Output, {count, count}, "", origin}},
                          .body = {loops}};
    const Array got = simulate(program, {.arrays = {{"in", values}}}).outputs[0].array;
    for (int n = 0; n < count * count; ++n) {
      if (std::isnan(got.at(n).real()) && std::isnan(right.at(n).real())) continue;
      ASSERT_EQ(to_string(got.at(n)), to_string(right.at(n)))
          << to_string(type) << " op " << static_cast<int>(value->op) << " on " << to_string(values.at(n % count))
          << ", " << to_string(values.at(n / count));
    }
  }
}

TEST(Simulator, EveryOperationAgreesWithConstantFolding) {
  for (const Type type : types::all) {
    for (auto op = Op::Add; op <= Op::Tanh; op = static_cast<Op>(static_cast<int>(op) + 1)) {
      if (!accepts(op, type)) continue;
      expect_agrees_with_folding(
          type, [&](const Expr& a, const Expr& b) { return is_unary(op) ? unary(op, a) : binary(op, a, b); });
    }
    for (const Type to : types::all)
      expect_agrees_with_folding(type, [&](const Expr& a, const Expr&) { return cast(to, a); });
    expect_agrees_with_folding(type,
                               [&](const Expr& a, const Expr& b) { return select(cast(types::boolean, b), a, b); });
  }
}

/// A kernel that transposes 64×64 floats in tiles of 32×32; through shared rows of this length, unless it is 0.
KernelRun transpose(int row) {
  const std::string direct = "to[(y + thread.y)*64 + x + thread.x] = from[(x + thread.x)*64 + y + thread.y]\n";
  const std::string staged = fmt::format(R"(shared tile: f32[32*{0}] at 0
tile[thread.y*{0} + thread.x] = from[(x + thread.y)*64 + y + thread.x]
barrier shared
to[(y + thread.y)*64 + x + thread.x] = tile[thread.x*{0} + thread.y]
)",
                                         row);
  return run_loop(
             "\ninput in: f32[64, 64]\noutput out: f32[64, 64]\nkernel k(from: const f32[], to: f32[]) block(32, 32, "
             "1) {\n"
             "let x = block.x*32\nlet y = block.y*32\n" +
             (row == 0 ? direct : staged) + "}\nlaunch k(in, out) grid(2, 2, 1) block(32, 32, 1) shared(4224)")
      .kernels[0];
}

TEST(Counters, TellThreeTransposesApart) {
  // 128 warps. Directly, each loads 32 sectors and stores 4. A column of 32-word rows lies in one bank.
  EXPECT_EQ(transpose(0).global_sectors, 128 * 36);
  EXPECT_EQ(transpose(0).bank_conflicts, 0);
  EXPECT_EQ(transpose(32).global_sectors, 128 * 8);
  EXPECT_EQ(transpose(32).bank_conflicts, 128 * 31);
  EXPECT_EQ(transpose(33).bank_conflicts, 0);
  EXPECT_EQ(transpose(33).threads, 4096);
  EXPECT_FALSE(transpose(33).time);
}

TEST(Counters, FormWarpsByTheBlocksShapeBeforeThreadsAreFused) {
  // In a block 48 wide, two rows of 20 threads are numbers 0..20 and 48..68, which lie in three warps.
  const std::string text =
      "\ninput in: f32[1]\ngpu k block(48, 2, 1) {\nfor b in 0..1 on block.x {\n"
      "for y in 0..2 on thread.y {\nfor x in 0..20 on thread.x {\nlet v = in[0]\n}\n}\n}\n}";
  EXPECT_EQ(run_loop(text).kernels[0].global_sectors, 3);
}

TEST(Counters, AgreeWithTheirDefinitionsOnRandomAccesses) {
  for (int round = 0; round < 600; ++round) {
    std::mt19937 random(round);
    const int width = 1 << (random() % 5);
    const int element = std::min(width, 1 << (random() % 4));
    const int64_t base = int64_t{std::max(width, 8)} * static_cast<int64_t>(random() % 9);
    const unsigned stride = random() % 35;
    const unsigned noise = 1U << (random() % 10);
    const unsigned period = 1U << (random() % 8);
    std::vector<uint16_t> lanes;
    std::vector<int32_t> threads;
    std::vector<int32_t> offsets;
    std::set<std::pair<int, int64_t>> sectors;
    std::map<int, std::map<int64_t, std::set<int64_t>>> words;
    for (int lane = 0; lane < 100; ++lane) {
      threads.push_back(lane);
      offsets.push_back(static_cast<int32_t>(lane % period * stride + random() % noise) * (width / element));
      if (round % 2 == 1 && random() % 3 == 0) continue;
      lanes.push_back(lane);
      const int64_t start = base + int64_t{offsets[lane]} * element;
      for (int64_t byte = start; byte < start + width; ++byte) {
        sectors.emplace(lane / 32, byte / 32);
        words[lane / (128 / std::max(width, 4))][byte / 4 % 32].insert(byte / 4);
      }
    }
    int64_t conflicts = 0;
    for (const auto& [group, banks] : words) {
      size_t cycles = 0;
      for (const auto& [bank, held] : banks) cycles = std::max(cycles, held.size());
      conflicts += static_cast<int64_t>(cycles) - 1;
    }
    const exec::LaneAccess access{lanes, threads.data(), offsets.data(), element, width, base};
    ASSERT_EQ(exec::count_sectors(access).actual, std::ssize(sectors)) << round;
    ASSERT_EQ(exec::count_bank_conflicts(access).actual, conflicts) << round;
  }
}

}  // namespace
}  // namespace stepwell::testing
