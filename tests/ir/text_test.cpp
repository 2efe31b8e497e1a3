#include <gtest/gtest.h>

#include "core/ir/parser.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "core/support/error.h"

namespace stepwell {
namespace {

Program parse(const std::string& text) {
  return parse_loop(SourceFile::from_text("test.loop", text));
}

/// "line:column: message", or empty.
std::string error_of(const std::string& body) {
  try {
    parse("stepwell-loop 1\ninput in: f32[8]\noutput out: f32[8]\n" + body);
  } catch (const Error& error) {
    return fmt::format("{}:{}: {}", error.diagnostic.where.line, error.diagnostic.where.column, error.what());
  }
  return {};
}

TEST(LoopText, EveryStatementRoundTrips) {
  const std::string text = R"(stepwell-loop 1 next simplify.2

const rows: i32 = 8 in {4, 8}
param w: i32 = 70
param gain: f64 = -0.1f64
input in: f32[w + 1, 2] from "a \"b\" \\.npy"
inout let: u8[]
output out: f32[w]

kernel k(w: i32, in: const f32[], out: f32[]) block(32, 0, 1) {
  shared s: f32[32] at 0 live 0..1
  register t: f32[1]
  s[thread.x] = in[block.x*32 + thread.x]
  barrier shared global
  out[0] = s[0]
}

require w >= 1, "w is {}", w
let[] = 3u8
alloc f: i16[?, -1..w]
produce f over [_, y0..y1] {
  for y in y0..y1 unrolled {
    assume y < w
    if y == 0 {
      f[0, y] = -3i16
    } else {
      f[0, y] = i16(y)
    }
  }
}
gpu g block(4, 1, 2) shared(16) {
  for b in 0..2 on block.y {
    register r: bool[1] per thread
    for z in 0..2 on thread.z {
      r[0] = true
    }
    barrier
    threads(tx < 4, _, tz < 2) {
      out[tx + tz] = 0.0f
    }
  }
}
device in.dev: f32[(w + 1)*2]
copy in -> in.dev
launch k(w + 1, in.dev, out) grid(w/32, 1, 1) block(32, w, 1) shared(128)
)";
  EXPECT_EQ(print(parse(text)).text, text);
}

TEST(LoopText, ExpressionsKeepTheirStructure) {
  for (const std::string expr : {"a - (b - 1)",
                                 "a - b - 1",
                                 "a*(b/3)",
                                 "a*b/3",
                                 "-(a + b)",
                                 "-(3)",
                                 "a - -3",
                                 "-(-a)",
                                 "(a & b) == 0",
                                 "(a < b && b < 3) || a == 1",
                                 "a < b && (b < 3 || a == 1)",
                                 "a << (b >> 1)",
                                 "clamp(a, 0, b)",
                                 "div_trunc(a, b) % 2",
                                 "-2147483648",
                                 "18446744073709551615u64",
                                 "1e+20f",
                                 "1e-45f",
                                 "-0.0f",
                                 "-inf(f64)",
                                 "nan(f32)",
                                 "select(!(a < b), ~a, abs(b))",
                                 "pow(f32(a), 0.1f)"}) {
    const Program program = parse("stepwell-loop 1\nparam a: i32 = 0\nparam b: i32 = 0\nlet e = " + expr);
    EXPECT_EQ(to_string(program.body[0].as<Let>()->value), expr);
  }
}

TEST(LoopText, SymbolsThatShareANameAreToldApart) {
  const Program program =
      parse("stepwell-loop 1\noutput o: i32[4]\nfor x in 0..2 {\nlet y = x\nfor x in 0..2 { o[x] = y }\n}");
  const Program inlined = program.with_body(
      substitute(program.body, {{program.body[0].as<For>()->body[0].as<Let>()->var, program.body[0].as<For>()->var}}));
  EXPECT_NE(print(inlined).text.find("o[x_2] = x\n"), std::string::npos);
}

TEST(LoopText, ANameThatIsNoIdentifierStillReadsBack) {
  const Program program = parse("stepwell-loop 1\noutput o: i32[4]\no[0] = 1");
  const Stmt let = program.body[0].rewritten(Let{Var("f.update(0) (copy 2).size"), 3});
  const std::string text = print(program.with_body({let, program.body[0]})).text;
  EXPECT_NE(text.find("let f.update_0___copy_2_.size = 3"), std::string::npos) << text;
  EXPECT_EQ(print(parse(text)).text, text);
}

TEST(LoopText, EachLineKnowsItsStatement) {
  const Program program = parse("stepwell-loop 1\noutput o: i32[4]\nfor x in 0..4 {\n\n  o[x] = x\n}");
  const Listing listing = print(program);
  ASSERT_EQ(listing.lines.size(), 7U);
  EXPECT_EQ(listing.line(5), "  o[x] = x");
  EXPECT_EQ(listing.lines[5].origin->source, (SourceRange{5, 3, 5, 11}));
  EXPECT_EQ(listing.lines[6].origin, program.body[0].origin());
}

TEST(LoopText, MistakesAreLocated) {
  EXPECT_EQ(error_of("out[0] = inn[0]"), "4:10: unknown name 'inn'");
  EXPECT_EQ(error_of("out[0] = 1"), "4:1: the stored value must be f32, but 1 is i32");
  EXPECT_EQ(error_of("out[0] = in[0] + 1"), "4:1: '+' mixes f32 and i32 in in[0] + 1");
  EXPECT_EQ(error_of("in[0] = 1.0f"), "4:1: in is read-only");
  EXPECT_EQ(error_of("out[0, 0] = 1.0f"), "4:1: out has 1 dimension, not 2");
  EXPECT_EQ(error_of("if true { let x = 1 }\nout[x] = 1.0f"), "5:5: unknown name 'x'");
  EXPECT_EQ(error_of("for x in 0..8 {\nout[x] = 1.0f"), "4:15: this '{' is never closed");
  EXPECT_EQ(error_of("barrier"), "4:1: a barrier belongs in a block, outside its thread loops");
  EXPECT_EQ(error_of("let x = thread.x"), "4:1: thread.x exists only in a kernel");
  EXPECT_EQ(error_of("let x = 256u8"), "4:9: '256u8' is not a valid u8");
  EXPECT_EQ(error_of("launch k() grid(1) block(1)"), "4:1: there is no kernel named k");
  EXPECT_EQ(error_of("device d: f32[8]\nout[0] = d[0]"), "5:1: d is on the device; pass it to a kernel, or copy it");
  EXPECT_EQ(error_of("gpu g { shared s: f32[2] at 2 }"),
            "4:9: s cannot start at byte 2: its elements are 4 bytes wide");
}

TEST(LoopText, ASemaphoreIsNoArray) {
  for (const char* use : {"launch k(s) grid(1) block(1)", "copy s -> d", "copy d -> s", "produce s { }"}) {
    EXPECT_EQ(error_of(std::string("kernel k(p: const i32[]) block(1) { }\nsemaphore s = 1\ndevice d: i32[1]\n") + use),
              "7:1: s is a semaphore, which can only be acquired and released");
  }
}

TEST(LoopText, NothingInAKernelWaitsForItsBounds) {
  EXPECT_EQ(error_of("kernel k() block(1) {\nshared s: f32[?] at 0\n}"), "5:1: in a kernel, s needs its bounds");
  EXPECT_EQ(error_of("kernel k(p: f32[]) block(1) {\nproduce p over [a..b] { }\n}"),
            "5:1: in a kernel, p needs its bounds");
}

TEST(LoopText, AMapIsTypedLikeAnyExpression) {
  EXPECT_EQ(error_of("for i in 0..8 parallel wants block.x map(d: d + thread.x) { }"),
            "4:1: thread.x exists only in a kernel");
}

TEST(LoopText, ALaterVersionIsRefused) {
  EXPECT_THROW(parse("stepwell-loop 2\n"), Error);
}

TEST(LoopText, DeepNestingIsRefusedBeforeTheStackRunsOut) {
  std::string sum = "let x = 1";
  std::string blocks;
  for (int i = 0; i < 50000; ++i) {
    sum += " + 1";
    blocks += "if true {";
  }
  for (const std::string& body : {sum, blocks, "let x = " + std::string(50000, '(')}) {
    EXPECT_NE(error_of(body).find("limit of 1000"), std::string::npos);
  }
}

TEST(Traverse, UnchangedNodesAreShared) {
  const Program program = parse("stepwell-loop 1\noutput o: i32[4]\nfor x in 0..4 { o[x] = x + 1 }");
  EXPECT_TRUE(substitute(program.body, {{Var("x"), 1}}) == program.body);
  EXPECT_FALSE(clone(program.body)[0].as<For>()->var == program.body[0].as<For>()->var);
}

}  // namespace
}  // namespace stepwell
