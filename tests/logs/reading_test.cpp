#include <gmock/gmock.h>

#include <random>

#include "core/frontend/halide/halide.h"
#include "core/log/capture.h"
#include "core/log/control_flow.h"
#include "core/log/history.h"
#include "core/log/text_diff.h"
#include "core/support/scratch_folder.h"

namespace stepwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> marked(const TextDiff& change) {
  std::vector<std::string> tokens;
  for (const DiffRow& row : change.diff.rows) {
    for (const TextSpan& span : row.after_spans)
      tokens.emplace_back(change.after.line(row.after).substr(span.offset, span.length));
  }
  return tokens;
}

constexpr const char* function = R"(define i32 @f(i32 %0, i32 %1) {
  %3 = add i32 %0, 1
  %4 = mul i32 %1, 7
  br i1 true, label %5, label %7

5:                                                ; preds = %2, %5
  %6 = sub i32 %4, %1, !dbg !10
  br label %5

7:                                                ; preds = %2
  ret i32 %4
}
)";

std::string edited(std::string text, std::initializer_list<std::pair<std::string, std::string>> edits) {
  for (const auto& [from, to] : edits) {
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
      text.replace(at, from.size(), to);
  }
  return text;
}

TEST(TextDiff, ARenumberingIsNoChangeButAnotherOperandIsOne) {
  const std::string renumbered = edited(function, {{"  %3 = add i32 %0, 1\n", ""},
                                                   {"%4", "%3"},
                                                   {"%5", "%4"},
                                                   {"5:", "4:"},
                                                   {"%6", "%5"},
                                                   {"%7", "%6"},
                                                   {"7:", "6:"},
                                                   {"!10", "!9"}});
  const TextDiff plain(LogFormat::Llvm, function, renumbered);
  EXPECT_EQ(describe_counts(plain.diff.added, plain.diff.removed, plain.diff.changed), "-1");
  EXPECT_EQ(plain.renumbered, 7);
  EXPECT_THAT(marked({LogFormat::Llvm, function, edited(renumbered, {{"%3, %1,", "%3, %0,"}})}), ElementsAre("%0"));
  // The same spelling, which now names another value.
  EXPECT_THAT(marked({LogFormat::Llvm, function, edited(renumbered, {{"ret i32 %3", "ret i32 %5"}})}),
              ElementsAre("%5"));
  EXPECT_THAT(marked({LogFormat::Llvm, function, edited(function, {{"label %5, label %7", "label %7, label %5"}})}),
              testing::Not(testing::IsEmpty()));
}

TEST(TextDiff, KnowsMlirsRegionsAndHalidesTemporaries) {
  const std::string loops = "f {\n  for %i = 0 {\n    use %i\n  }\n  for %i = 1 {\n    use %i\n  }\n}\n";
  EXPECT_TRUE(
      TextDiff(LogFormat::Mlir, loops, edited(loops, {{"%i = 1 {\n    use %i", "%j = 1 {\n    use %j"}})).diff.empty());
  const std::string lets = "let t1 = a\nlet t2 = b\nf[0] = t1 - t2\n";
  EXPECT_TRUE(TextDiff(LogFormat::Halide, lets, edited(lets, {{"t1", "t7"}, {"t2", "t1"}})).diff.empty());
  EXPECT_EQ(TextDiff(LogFormat::Halide, lets, edited(lets, {{"t1 - t2", "t2 - t1"}})).diff.changed, 1);
}

TEST(ControlFlow, OfIrAndOfMachineCode) {
  const std::vector<BasicBlock> blocks = basic_blocks(function);
  ASSERT_EQ(blocks.size(), 3);
  EXPECT_THAT(blocks[0].successors, ElementsAre(1, 2));
  EXPECT_THAT(blocks[1].successors, ElementsAre(1));
  EXPECT_THAT(blocks[2].instructions, ElementsAre("ret i32 %4"));
  const std::vector<BasicBlock> machine = basic_blocks(
      "# Machine code for function f: IsSSA\nFrame Objects:\n  fi#0: size=4\n\n0B\tbb.0 (%ir-block.2):\n"
      "\t  successors: %bb.1(0x5), %bb.0(0x3); %bb.1(62.50%)\n16B\t  JMP_1 %bb.1\n\n32B\tbb.1.exit:\n48B\t  RET 0\n");
  ASSERT_EQ(machine.size(), 2);
  EXPECT_THAT(machine[0].successors, ElementsAre(1, 0));
}

TEST(Headers, OfOlderAndNewerReleases) {
  for (const auto& [line, name, subject] : std::vector<std::array<std::string, 3>>{
           {"// -----// IR Dump After CSE: cse{a=1} //----- //", "cse", ""},
           {"// -----// IR Dump After Tile Failed (tile) ('func.func' operation: @f) //----- //", "tile", "f"},
           {"// *** IR Dump After Canonicalizer ***", "Canonicalizer", ""},
           {"; *** IR Dump After RequireAnalysisPass<llvm::A, llvm::B> on [module] ***",
            "RequireAnalysisPass<llvm::A, llvm::B>", ""},
           {"# *** IR Dump After Insert stack protectors on calls (guard) ***:", "guard", ""},
           {"*** IR Dump After Machine Loop Sinking (sink) on f omitted because no change ***", "sink", "f"}}) {
    const DumpHeader header = read_header(line).value();
    EXPECT_EQ(header.name, name);
    EXPECT_EQ(header.subject, subject);
  }
}

TEST(Logs, OneThatIsWrittenAgainIsRefusedAndNotMisread) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/log";
  write_file(path, std::string("*** IR Dump After A on f ***\n") + function);
  const Log log = Log::open(path);
  EXPECT_EQ(log.text_of(0), function);
  ASSERT_EQ(truncate(path.c_str(), 60), 0);
  EXPECT_THROW(static_cast<void>(log.text_of(0)), Error);
}

TEST(Logs, ADumpThatSpansChunksKeepsItsHash) {
  const ScratchFolder folder;
  std::string dump = "// -----// IR Dump After A (a) //----- //\nmodule {\n  long " + std::string(700'000, 'x') + "\n";
  for (int line = 0; line < 40'000; ++line) dump += "  some.op\n";
  write_file(folder.path() + "/log", dump + "}\nnoise\n" + dump + "}");
  const History history(std::make_shared<const Log>(Log::open(folder.path() + "/log")), -1);
  EXPECT_EQ(history.change_of(1), History::Change::No);
  EXPECT_TRUE(history.result_of(1).ends_with("some.op\n}\n"));
}

TEST(Capture, AddsEachToolsOwnFlagsOnce) {
  EXPECT_THAT(with_logging_flags({"/usr/bin/opt-22", "a.ll"}),
              ElementsAre("/usr/bin/opt-22", "-print-changed", "a.ll"));
  EXPECT_THAT(with_logging_flags({"clang++", "-mllvm", "-print-after-all"}), testing::SizeIs(3));
  EXPECT_THAT(with_logging_flags({"triton-opt"}), testing::Contains("--mlir-print-ir-after-all"));
  EXPECT_THAT(with_logging_flags({"python3", "opt"}), ElementsAre("python3", "opt"));
}

constexpr const char* statement =
    R"(assert(out.type == (uint32)73728, halide_error_bad_type("Output buffer out", out.type, (uint32)73728))
assert(out.dimensions == 1, halide_error_bad_dimensions("Output buffer out", out.dimensions, 1))
let out.extent.0 = _halide_buffer_get_extent((halide_buffer_t *)out.buffer, 0)
gpu_block<CUDA> (out.s0.x.xo.block_id_x, 0, out.extent.0/8) {
 gpu_thread<CUDA> (out.s0.x.xi.thread_id_x, 0, 2) {
  let b = (out.s0.x.xo.block_id_x*8) + (out.s0.x.xi.thread_id_x*4)
  predicate (ramp(b, 1, 4) < x4(9))
   out[ramp(b, 1, 4) aligned(4, 0)] = interleave_vectors(x2(b), (let t1 = slice_vectors(ramp(b, 2, 4), 1, 2, 2) in t1))
 }
}
)";

TEST(Lifting, WritesVectorsOutLaneByLane) {
  const std::string text = print(lift_halide({"a.stmt", statement}, {}).program).text;
  EXPECT_THAT(text, HasSubstr("param out.extent.0: i32 = 37"));
  EXPECT_THAT(text,
              testing::ContainsRegex("let t1_2 = b \\+ 2\\*3\n(.*\n)* +if b \\+ 3 < 9 \\{\n +out\\[b \\+ 3\\] = t1_2"));
}

TEST(Lifting, RefusesOrLeavesOutADamagedStatement) {
  const std::string whole = statement;
  std::minstd_rand dice(7);  // NOLINT(bugprone-random-generator-seed): the same cases every time.
  int lifted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = whole;
    text.replace(dice() % text.size(), dice() % 6, whole, dice() % whole.size(), dice() % 6);
    try {
      lifted += lift_halide({"a.stmt", text}, {}).kernels.empty() ? 0 : 1;
    } catch (const Error& error) {
      ASSERT_EQ(error.kind, ErrorKind::Refused) << error.what() << "\n" << text;
    }
  }
  EXPECT_GT(lifted, 1000);
}

}  // namespace
}  // namespace stepwell
