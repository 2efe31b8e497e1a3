#include <gmock/gmock.h>

#include <set>

#include "core/codegen/ptx.h"
#include "core/exec/simulator.h"
#include "core/ir/traverse.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The offsets that the lowered program prefetches, in order. Each prefetch becomes a store of its offset to a log.
std::vector<int64_t> prefetched(const Trace& trace) {
  constexpr int room = 1000;
  Program program = trace.result().program;
  const Origin origin = program.arguments.front().origin;
  const Buffer log("log", types::i32);
  const Expr count = load(log, {0});
  const Var i("i");
  Block body = {Stmt(origin, For{i, {0, room}, LoopKind::Serial, 0, {Stmt(origin, Store{log, {i}, 0})}})};
  append(body, map_stmts(program.body, [&](const Stmt& stmt, Block& out) {
           const auto* prefetch = stmt.as<Prefetch>();
           if (prefetch == nullptr) return out.push_back(stmt);
           EXPECT_TRUE(prefetch->extents.empty());
           out.emplace_back(origin, Store{log, {0}, count + 1});
           out.emplace_back(origin, Store{log, {count}, prefetch->first->args[0]});
         }));
  program.body = body;
  program.arguments.push_back({.buffer = log, .direction = Direction::Output, .extents = {room}, .origin = origin});
  const RunResult run = simulate(program, complete_inputs(program));
  run.throw_if_faulty();
  const Array& entries = *run.find_output("log");
  std::vector<int64_t> offsets;
  for (int64_t entry = 1; entry <= entries.at(0).integer(); ++entry) offsets.push_back(entries.at(entry).integer());
  return offsets;
}

std::vector<int64_t> lines_of(std::vector<int64_t> offsets, int64_t size) {
  for (int64_t& offset : offsets) offset = (offset < 0 ? offset - size + 1 : offset) / size;
  return offsets;
}

CompileOptions for_target(const std::string& target) {
  CompileOptions options;
  options.pass_options["reduce-prefetch.target"] = target;
  return options;
}

struct Layout {
  const char* type;
  const char* target;
  int line_elements;
};
constexpr Layout layouts[] = {{"f32", "x86", 16}, {"u8", "x86", 64}, {"f32", "arm", 8}, {"u8", "arm", 32}};

TEST(PrefetchedAddresses, AreEachLineOfABoxOnceForAnyStartAndStride) {
  for (const auto& [type, target, size] : layouts) {
    for (const auto& [across, down] : {std::pair(1, 200), {-1, 200}, {1, -70}, {-1, -37}, {3, 150}, {-70, 1}}) {
      const std::string text = fmt::format(
          "stepwell-loop 1 next reduce-prefetch\nparam first: i32 = 0\nparam n: i32 = 0\ninput in: {}[8000]\n"
          "output out: u8[1]\nprefetch in[first] extents(n, 3) strides({}, {})\nout[0] = 0u8\n",
          type, across, down);
      for (const int first : {4096, 4097, 4096 + size - 1}) {
        for (const int count : {0, 1, 2, 17, 33}) {
          CompileOptions options = for_target(target);
          options.values = {{"first", std::to_string(first)}, {"n", std::to_string(count)}};
          std::set<int64_t> needed;
          for (int i = 0; i < 3 * count; ++i) needed.insert((first + i % count * across + i / count * down) / size);
          std::vector<int64_t> lines =
              lines_of(prefetched(compile(SourceFile::from_text("t.loop", text), options)), size);
          std::ranges::sort(lines);
          EXPECT_EQ(lines, std::vector(needed.begin(), needed.end()))
              << text << target << ", from " << first << ", " << count << " wide";
        }
      }
    }
  }
}

/// Row y reads columns 5 to 79 of two rows, which it takes from the bottom if `flipped`.
std::string two_rows(const std::string& type, const std::string& strategy, bool flipped = false) {
  const std::string row = flipped ? "(8 - y)" : "y";
  return fmt::format(
      "input in: {}[83, 10];\noutput out[75, 9];\nout(x, y) = in(x + 5, {}) + in(79 - x, {} + 1);\n"
      "out.prefetch(in, y, y, 2, PrefetchBoundStrategy::{});\n",
      type, row, row, strategy);
}

TEST(PrefetchedAddresses, AreWhatTheLaterRowNeedsAndStayInsideUnlessNonFaulting) {
  for (const auto& [type, target, size] : layouts) {
    for (const std::string strategy : {"Clamp", "GuardWithIf", "NonFaulting"}) {
      for (const bool flipped : {false, true}) {
        std::vector<int64_t> needed;
        for (int y = 2; y < 11; ++y) {
          const int top = flipped ? 8 - y : y;
          if (strategy == "GuardWithIf" && (top < 0 || top + 1 > 9)) continue;
          std::vector<int64_t> elements;
          for (const int row : {top, top + 1}) {
            for (int x = 5; x < 80 && (strategy == "NonFaulting" || (row >= 0 && row < 10)); ++x)
              elements.push_back(row * 83 + x);
          }
          std::ranges::unique_copy(lines_of(elements, size), std::back_inserter(needed));
        }
        const std::string text = two_rows(type, strategy, flipped);
        const std::vector<int64_t> offsets = prefetched(lower(text, for_target(target)));
        EXPECT_EQ(lines_of(offsets, size), needed) << text << target;
        EXPECT_EQ(std::ranges::min(offsets) >= 0 && std::ranges::max(offsets) < 830, strategy != "NonFaulting") << text;
      }
    }
  }
}

TEST(Prefetch, EachStepRunsAndReadsBackForEachTarget) {
  for (const char* target : {"x86", "arm", "hexagon"}) {
    const Trace trace = checked(two_rows("f32", "GuardWithIf"), for_target(target));
    for (const char* pass : {"place-prefetch", "inject-prefetch", "reduce-prefetch", "split-prefetch"})
      EXPECT_NE(remarks_after(trace, pass), "") << pass << " for " << target;
  }
}

TEST(ReducePrefetch, LeavesHexagonTwoDimensionsAndTheOthersOne) {
  const std::string box = "prefetch in[0] extents(2, 3, 2) strides(1, 100, 1000)";
  EXPECT_EQ(code_of(resume("reduce-prefetch", box, for_target("hexagon")), 2),
            "for in.run in 0..2 { prefetch in[in.run*1000] extents(2, 3) strides(1, 100) }");
  EXPECT_THAT(code_of(resume("reduce-prefetch", box), 1), HasSubstr("extents(2) strides(1) line(64) } }"));
  expect_pass("reduce-prefetch", "prefetch in[0] extents(4, 5) strides(1, 4)",
              "prefetch in[0] extents(20) strides(1) line(64)");
}

TEST(HoistPrefetch, MovesGuardedOnesTooButNotPastWhatTheyUse) {
  expect_pass("hoist-prefetch",
              "out[0] = 1.0f\nif w > 4 { prefetch in[4] }\nlet i = w/2\nout[i] = 2.0f\nprefetch in[i]",
              "if w > 4 { prefetch in[4] } out[0] = 1.0f let i = w/2 prefetch in[i] out[i] = 2.0f");
}

const std::string staged =
    "input in: f32[64, 16];\ninput other: f32[4];\noutput out[64, 16];\n"
    "f(x, y) = in(x, y) * 2;\nout(x, y) = f(x, y) + 1;\n";

TEST(PlacePrefetch, LetsTheLastDirectiveForABufferWin) {
  const Trace trace = checked(staged + "out.prefetch(in, x, y, 1);\nout.prefetch(in, y, y, 3);\n");
  EXPECT_THAT(remarks_after(trace, "place-prefetch"), HasSubstr("gives way to the later one, on line 7"));
  EXPECT_EQ(prefetched(trace).front(), 3 * 64);
  EXPECT_EQ(prefetched(trace).size(), 13U * 4);
}

TEST(PlacePrefetch, RefusesALoopThatDoesNotEncloseItAndStorageThatIsNotThere) {
  EXPECT_THAT(failure_of(lower(staged + "out.prefetch(in, y, x, 1);\n")),
              HasSubstr("6:5: error: a prefetch at y cannot look ahead along x, because x does not enclose y"));
  EXPECT_THAT(failure_of(lower(staged + "f.compute_at(out, x);\nout.prefetch(f, y, y, 1);\n")),
              HasSubstr("7:5: error: f cannot be prefetched at y, because it is not yet allocated there"));
  EXPECT_THAT(failure_of(lower(staged + "out.prefetch(in, z, y, 1);\n")), HasSubstr("out has no loop named z"));
}

TEST(InjectPrefetch, DropsAnEmptyBoxWithAWarning) {
  const Trace trace = checked(staged + "out.prefetch(other, y, y, 1);\n");
  EXPECT_EQ(trace.after("inject-prefetch").remarks.at(0).severity, Severity::Warning);
  EXPECT_THAT(remarks_after(trace, "inject-prefetch"), HasSubstr("its box is empty"));
  EXPECT_THAT(code_after(trace, "inject-prefetch"), Not(HasSubstr("prefetch other")));
}

TEST(Prefetch, InAKernelIsThePtxInstruction) {
  const Trace trace = checked(staged +
                              "out.split(x, xo, xi, 32).reorder(y, xi, xo).gpu_blocks(xo).gpu_threads(xi)"
                              ".prefetch(in, y, y, 2);\n");
  EXPECT_THAT(generate_kernel_code(trace.result().program, *trace.architecture).ptx.text,
              HasSubstr("prefetch.global.L2"));
}

TEST(PlacePrefetch, DoesNotTakeANumberedNameForTheOneAskedFor) {
  const std::string text =
      "output out[8, 4];\nf(x, y) = x + y;\nf_2(x, y) = x - y;\nout(x, y) = f(x, y) + f_2(x, "
      "y);\nf_2.compute_root();\n";
  EXPECT_THAT(failure_of(lower(text + "out.prefetch(f, y, 1);\n")),
              HasSubstr("f cannot be prefetched, because it is inlined"));
  // But printing numbers the loops of the second function.
  const Trace trace = lower(staged + "f.compute_at(out, y).prefetch(in, y, 1);\n");
  expect_right(compile(SourceFile::from_text("test.loop", trace.after("build-loops").listing().text)));
}

TEST(InjectPrefetch, DropsOneOfSharedStorageThatCouldMoveIntoItsLoop) {
  const Trace trace =
      checked(staged +
              "out.split(x, xo, xi, 8).reorder(xi, y, xo).gpu_blocks(xo).gpu_threads(xi).prefetch(f, y, 1);\n"
              "f.store_at(out, xo).compute_at(out, y).gpu_threads(x);\n");
  EXPECT_THAT(remarks_after(trace, "inject-prefetch"), HasSubstr("f is the kernel's own storage"));
}

}  // namespace
}  // namespace stepwell
