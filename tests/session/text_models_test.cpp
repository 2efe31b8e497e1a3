#include "tests/session/fixture.h"
#include "views/code/code_model.h"
#include "views/diff/diff_model.h"
#include "views/editor/directive_model.h"

namespace stepwell {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// One letter for each byte.
std::string styles_of(Language language, std::string_view line, bool in_comment = false) {
  std::vector<Style> styles(line.size());
  style_line(language, line, in_comment, styles);
  std::string letters;
  for (const Style style : styles) letters += ".ktnscfg"[static_cast<int>(style)];
  return letters;
}

TEST(Syntax, ColoursEachLanguage) {
  EXPECT_EQ(styles_of(Language::Pipe, "f.gpu_tile(x, 8); // é"), "..gggggggg....n...ccccc");
  EXPECT_EQ(styles_of(Language::Pipe, "a */ u8(\"\\\"", true), "cccc.tt.sss");
  EXPECT_EQ(styles_of(Language::Loop, "for x in 0..1.5f on block.x"), "kkk...kk.n..nnnn.gg.ggggg.g");
  EXPECT_EQ(styles_of(Language::Loop, "in[x] = in(a"), "........ff..");
  EXPECT_EQ(styles_of(Language::Pipe, "f.in().store_in(MemoryType::GPUShared)"),
            "..kk...kkkkkkkk.tttttttttt..ggggggggg.");
  EXPECT_EQ(styles_of(Language::Pipe, "f16(TailStrategy::RoundUp"), "ttt.tttttttttttt..ttttttt");
  EXPECT_EQ(styles_of(Language::Loop, "atomic f.0[ramp(i, 1, 4)] += shuffle("),
            "kkkkkk.....ffff....n..n......ggggggg.");
  EXPECT_EQ(styles_of(Language::Loop, "pool w: f16[4] layout(0 fold 2) per warp"),
            "gggg....ttt.n..kkkkkk.n.kkkk.n..ggg.gggg");
  EXPECT_EQ(styles_of(Language::Cuda, "const int x = threadIdx.x; __syncthreads()"),
            "kkkkk.ttt.....ggggggggg....ggggggggggggg..");
  EXPECT_EQ(styles_of(Language::C, "#include <a.h> // b"), "kkkkkkkk.sssss.cccc");
  EXPECT_EQ(styles_of(Language::C, "# pragma scop /* a"), "ggggggggggggggcccc");
  EXPECT_EQ(styles_of(Language::C, "for (int u8 = '\"'; f(1)"), "kkk..ttt......sss..f.n.");
  EXPECT_EQ(styles_of(Language::Mlir, "scf.for %to to @f memref<?xf32> gpu.barrier"),
            "kkkkkkk.....kk.ff.tttttt..tttt..ggggggggggg");
  EXPECT_EQ(styles_of(Language::Llvm, "%1 = add i32 %a, 2 ; b"), ".....kkk.ttt.....n.ccc");
  EXPECT_EQ(styles_of(Language::Ptx, "bar.sync 0; mov.b32 %r1"), "gggggggg.n..kkkkkkk....");
}

TEST(Wrapping, BreaksAtSpacesAndHangsTheRest) {
  EXPECT_THAT(wrap_line("", 20), ElementsAre(Segment{0, 0, 0}));
  EXPECT_THAT(wrap_line("  out = first + second + third", 20), ElementsAre(Segment{0, 16, 0}, Segment{16, 30, 6}));
}

TEST(Wrapping, LosesNothingAndSplitsNoLetterAtAnyWidth) {
  const std::string_view line = "        require w >= 1, \"32×34×××××××××××××× is too many\", a_very_long_name_indeed ";
  for (int columns = -1; columns < 100; ++columns) {
    int next = 0;
    for (const Segment& segment : wrap_line(line, columns)) {
      EXPECT_EQ(std::exchange(next, segment.end), segment.begin);
      EXPECT_NE(line[segment.begin] & 0xC0, 0x80);
      EXPECT_LE(segment.indent + segment.end - segment.begin, std::max(columns, 12) + 1) << "one space may hang over";
    }
    EXPECT_EQ(next, line.size());
  }
}

TEST_F(SessionTest, ADiffFoldsWhatIsUnchangedAndUnfoldsWhatIsPinned) {
  session.go_to_pass("insert-barriers");
  DiffModel model(session.trace(), session.pass_index() - 1, session.pass_index());
  const Page page = model.page(true, true);
  ASSERT_TRUE(page.rows.front().is_fold());
  const int change = page.next_change(-1, 1);
  EXPECT_EQ(change, 4);
  EXPECT_EQ(page.rows[change].sides[0].mark, PageLine::Mark::Absent);
  EXPECT_THAT(page.text(1, change, change), HasSubstr("barrier"));
  EXPECT_EQ(page.next_change(change, 1), -1);

  const Selection parameter = Selection::of(origin_of("param w"));
  EXPECT_EQ(page.find(parameter), -1);
  EXPECT_TRUE(model.unfold(parameter));
  EXPECT_GE(model.page(true, true).find(parameter), 0);
}

TEST_F(SessionTest, BothSidesOfAnyDiffAreTheTwoListings) {
  const int last = static_cast<int>(session.trace()->snapshots.size()) - 1;
  for (const auto& [before, after] : {std::pair(0, 1), {2, last}, {last, 3}}) {
    const DiffModel model(session.trace(), before, after);
    const Page page = model.page(true, false);
    const int end = static_cast<int>(page.rows.size()) - 1;
    EXPECT_EQ(page.text(0, 0, end), model.before().listing().text);
    EXPECT_EQ(page.text(1, 0, end), model.after().listing().text);
    EXPECT_EQ(model.page(false, false).rows.size(), page.rows.size() + model.difference().changed);
  }
  const Page alone = DiffModel(session.trace(), 0, 0).page(true, true);
  EXPECT_EQ(alone.sides, 1);
  EXPECT_EQ(alone.rows.size(), session.snapshot()->listing().lines.size());
}

TEST(GeneratedCode, HidesLineInformationAndKeepsNumbersAndLinks) {
  const GeneratedText ptx{"// made by LLVM\n\t.loc\t1 5 1\n\tadd.s32 \t%r1, %r2, 1;\n\n$L1:\n\t.reg .b32 \t%r<3>;\n",
                          {{}, {}, {5, 1, 5, 9}, {}, {}, {}}};
  const Page page = page_of(ptx, Language::Ptx, false);
  ASSERT_EQ(page.rows.size(), 3);
  EXPECT_EQ(page.rows[0].sides[0].text, "  add.s32             %r1, %r2, 1;");
  EXPECT_EQ(page.rows[0].sides[0].number, 3);
  EXPECT_EQ(page.find(Selection::of_line(5)), 0);
  EXPECT_EQ(page.find(Selection::of_line(6)), -1);
  EXPECT_EQ(count_instructions(page), 1);
  EXPECT_EQ(page_of(ptx, Language::Ptx, true).rows.size(), 6);

  const Page llvm = page_of({"define void @k() !dbg !4 {\n  ret void, !dbg !7\n!4 = x\n", {}}, Language::Llvm, false);
  EXPECT_EQ(llvm.text(0, 0, static_cast<int>(llvm.rows.size()) - 1), "define void @k() {\n  ret void\n");
}

std::vector<std::string> completions(std::string_view text) {
  return complete(text, text.size()).words;
}

TEST(Completion, OffersWhatMayStandThere) {
  EXPECT_THAT(completions("f.gpu_t"), ElementsAre("gpu_threads", "gpu_tile"));
  EXPECT_THAT(completions("f.split(x, a, b, 4, TailStrategy::R"), ElementsAre("RoundUp"));
  EXPECT_THAT(completions("f.store_in(MemoryType::G"), ElementsAre("GPUShared"));
  EXPECT_THAT(completions("smooth(x) = 1; // smog\nout(x) = smo"), ElementsAre("smooth"));
  EXPECT_THAT(completions("f.gpu_tile(x);\ngpu"), Not(Contains("gpu_tile")));
  for (const char* text : {"f(x) = 0.", "// see f.", "input a: u8[3] from \"photo.", "const tile = 320; const b = 3"}) {
    EXPECT_THAT(completions(text), IsEmpty()) << text;
  }
}

TEST_F(SessionTest, TheCompilerKnowsEveryWordThatIsOffered) {
  const auto complaint = [&](const std::string& directive) -> std::string {
    const Trace trace =
        compile(SourceFile::from_text("t.pipe",
                                      "output out[8];\nf(x) = x;\nout(x) = f(x);\nf.compute_root()." + directive + ";"),
                {});
    return trace.failure ? trace.failure->what() : "";
  };
  const std::string unknown = complaint("zzzzzz()");
  ASSERT_THAT(unknown, HasSubstr("zzzzzz"));
  for (const std::string& word : completions("f.")) {
    if (word == "where") continue;  // It is for domains.
    EXPECT_THAT(complaint(word + "()"),
                testing::AllOf(Not(HasSubstr(unknown.substr(0, 12))), Not(HasSubstr("version"))))
        << word;
    EXPECT_TRUE(call_tip("f." + word + "(", word.size() + 3)) << word;
  }
  for (const std::string& word : completions("MemoryType::")) {
    EXPECT_THAT(complaint("store_in(MemoryType::" + word + ")"), Not(HasSubstr("expected"))) << word;
  }
  for (const std::string& word : completions("TailStrategy::")) {
    EXPECT_EQ(complaint("split(x, a, b, 2, TailStrategy::" + word + ")"), "") << word;
  }
}

TEST(Completion, CallTipsMarkTheArgumentAtTheCaret) {
  const auto argument = [](std::string_view text) {
    const std::optional<CallTip> tip = call_tip(text, text.size());
    return tip ? tip->text.substr(tip->begin, tip->end - tip->begin) : "none";
  };
  EXPECT_EQ(argument("f.split("), "x");
  EXPECT_EQ(argument("f.split(x, a, b, max(1, 2)"), "factor");
  EXPECT_EQ(argument("g(x) = select(x > 0,\n clamp(x, "), "low");
  EXPECT_EQ(argument("f.compute_at(g, x, y, "), "loop");
  EXPECT_EQ(argument("f.update().rfactor({{r.x, u}, {r.y, "), "r");
  EXPECT_EQ(argument("f.in().vectorize(x, "), "lanes");
  for (const char* text : {"f.split(x)", "split(", "f.split(x; g(", ""}) EXPECT_EQ(argument(text), "none") << text;
}

}  // namespace
}  // namespace stepwell
