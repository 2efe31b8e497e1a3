#include "tests/frontend/harness.h"

namespace stepwell {
namespace {

std::string value_of(const std::string& expr) {
  return values_of("out(x) = " + expr + ";");
}

TEST(Algorithm, TypesFollowHalide) {
  EXPECT_EQ(value_of("in(x) * 10"), "u8: 100 200 44 144");
  EXPECT_EQ(value_of("in(x) * (2 * 5)"), "u8: 100 200 44 144");
  EXPECT_EQ(value_of("in(x) * 0.5"), "f32: 5 10 15 20");
  EXPECT_EQ(value_of("in(x) - x * 20"), "i32: 10 0 -10 -20");
  EXPECT_EQ(value_of("in(x) * u16(100)"), "u16: 1000 2000 3000 4000");
  EXPECT_EQ(value_of("u16(x) - i8(2)"), "i16: -2 -1 0 1");
  EXPECT_EQ(value_of("cast<double>(x) + 0.5f"), "f64: 0.5 1.5 2.5 3.5");
  EXPECT_EQ(value_of("cast<uint16_t>(x - 1)"), "u16: 65535 0 1 2");
  EXPECT_EQ(value_of("u32(x) + 0xFFFFFFFE"), "u32: 4294967294 4294967295 0 1");
  EXPECT_EQ(value_of("x > 0 && !(x == 2)"), "bool: false true false true");
}

TEST(Algorithm, MathsOfTwoOperandsIsInFloats) {
  EXPECT_EQ(value_of("hypot(3*x, 4*x)"), "f32: 0 5 10 15");
  EXPECT_EQ(value_of("round(100*atan2(x, 1))"), "f32: 0 79 111 125");
  EXPECT_EQ(value_of("round(100*tan(f64(x)))"), "f64: 0 156 -219 -14");
}

TEST(Algorithm, HalfPrecision) {
  EXPECT_EQ(value_of("f16(x + 2047)"), "f16: 2047 2048 2048 2050");
  EXPECT_EQ(value_of("cast<float16_t>(in(x)) * 3 + x"), "f16: 30 61 92 123");
  EXPECT_EQ(value_of("f16(x + 2047) + 0.5f"), "f32: 2047.5 2048.5 2048.5 2050.5");
  EXPECT_EQ(value_of("sqrt(f16(x * x))"), "f16: 0 1 2 3");
  EXPECT_EQ(value_of("lerp(u16(0), u16(100), f16(x) / 4)"), "u16: 0 25 50 75");
  EXPECT_EQ(value_of("round(lerp(f16(0), f16(9), u16(x * 21845)))"), "f16: 0 3 6 9");
  EXPECT_EQ(value_of("round(lerp(f16(0), f16(9), u32(x) * 1431655765))"), "f16: 0 3 6 9");
  EXPECT_EQ(values_of("rdom r(0, 3000);\nout(x) = f32(sum(f16(r * 0 + x)));"), "f32: 0 2048 4096 8192");
}

TEST(Algorithm, Operators) {
  EXPECT_EQ(value_of("(x - 2) / 3 * 10 + (x - 2) % 3"), "i32: -9 -8 0 1");
  EXPECT_EQ(value_of("7 / (x - 1)"), "i32: -7 0 7 3");
  EXPECT_EQ(value_of("(x - 1.5f) % 2"), "f32: 0.5 1.5 0.5 1.5");
  EXPECT_EQ(value_of("8 << (x - 2)"), "i32: 2 4 8 16");
  EXPECT_EQ(value_of("1 + 2 * x << 1 | 1"), "i32: 3 7 11 15");
  EXPECT_EQ(value_of("x < 2 ? in(x) : 7"), "u8: 10 20 7 7");
}

TEST(Algorithm, BuiltIns) {
  EXPECT_EQ(value_of("select(x == 0, 5, x == 1, 6, 7)"), "i32: 5 6 7 7");
  EXPECT_EQ(value_of("clamp(in(x), 15, 35)"), "u8: 15 20 30 35");
  EXPECT_EQ(value_of("max(x, 1, 2 - x)"), "i32: 2 1 2 3");
  EXPECT_EQ(value_of("abs(i8(x * 64 - 128))"), "u8: 128 64 0 64");
  EXPECT_EQ(value_of("absd(in(x), 25)"), "u8: 15 5 5 15");
  EXPECT_EQ(value_of("lerp(2.0f, 10.0f, x / 4.0f)"), "f32: 2 4 6 8");
  EXPECT_EQ(value_of("lerp(u8(0), u8(100), u8(x * 85))"), "u8: 0 33 67 100");
  EXPECT_EQ(value_of("lerp(u8(0), u8(255), u16(512 + x))"), "u8: 1 1 2 2");
  EXPECT_EQ(value_of("round(x + 0.5f) + floor(-0.5f) * 10 + ceil(0.5f) * 100"), "f32: 90 92 92 94");
  EXPECT_EQ(value_of("pow(x - 2, 3)"), "i32: -8 -1 0 1");
  EXPECT_EQ(value_of("sqrt(x * x)"), "f32: 0 1 2 3");
}

TEST(Algorithm, Borders) {
  const auto outside = [](const std::string& border) {
    return values_of("e = " + border + ";\nout(x) = e(3 * x - 2);");
  };
  EXPECT_EQ(outside("repeat_edge(in)"), "u8: 10 20 40 40");
  EXPECT_EQ(outside("constant_exterior(in, 7)"), "u8: 7 20 7 7");
  EXPECT_EQ(outside("mirror_image(in)"), "u8: 20 20 40 10");
  EXPECT_EQ(outside("repeat_image(in)"), "u8: 30 20 10 40");
}

TEST(Algorithm, BordersOfFunctions) {
  const auto outside = [](const std::string& border) {
    return values_of("f(x) = x;\ne = " + border + ";\nout(x) = e(4 * x - 3);\nf.compute_root();");
  };
  EXPECT_EQ(outside("repeat_edge(f, {{1, 3}})"), "i32: 1 1 3 3");
  EXPECT_EQ(outside("constant_exterior(f, 7, 1, 3)"), "i32: 7 1 7 7");
  EXPECT_EQ(outside("mirror_image(f, {{1, 3}})"), "i32: 3 1 2 3");
  EXPECT_EQ(outside("repeat_image(f, {{1, 3}})"), "i32: 3 1 2 3");
  expect_refusal("f(x) = x;\ne = repeat_edge(f);", "3:5", {"f's edges", "repeat_edge(f, {{0, w}, {0, h}})"});
  expect_refusal("f(x) = x;\ne = repeat_edge(f, 0, 4);\nf(0) = 1;", "4:1", {"e has already used it"});
  expect_refusal("f(x) = x;\ne = mirror_image(f, {{3, -2}});", "3:5", {"at least one element of f", "is -2"});
}

TEST(Algorithm, UpdatesAndReductions) {
  EXPECT_EQ(values_of("rdom r(1, 3);\nout(x) = in(x);\nout(r) += out(r - 1);"), "u8: 10 30 60 100");
  EXPECT_EQ(values_of("rdom r(0, 4);\nout(x) = 0;\nout(in(r) / 15 % 4) += 1;"), "i32: 1 1 2 0");
  EXPECT_EQ(values_of("rdom r(0, 4);\nr.where(r <= x);\nout(x) += in(r);"), "u8: 10 30 60 100");
  EXPECT_EQ(values_of("out(x) = x;\nout(2) = 9;\nout(x) *= 2;\nout(x) -= 1;"), "i32: -1 1 17 5");
  EXPECT_EQ(values_of("rdom r(0, 2, 0, 2);\nout(x) = 0;\nout(x) = out(x) * 4 + r.x + 2 * r.y;"), "i32: 27 27 27 27");
  EXPECT_EQ(values_of("rdom r(0, 3);\nout(x) = sum(x + r) + 100 * product(r + 1);"), "i32: 603 606 609 612");
  EXPECT_EQ(values_of("rdom r(0, 2);\nout(x) = maximum(in(x / 2 + r)) - minimum(in(x / 2 + r));"), "u8: 10 10 10 10");
  EXPECT_EQ(values_of("rdom r(0, 2);\nrdom s(0, 3);\nout(x) = sum(r, sum(s, r * s + x));"), "i32: 3 9 15 21");
  EXPECT_EQ(values_of("rdom r(0, 4);\ntotal() = sum(i32(in(r)));\nout(x) = total() - in(x);\ntotal.compute_root();"),
            "i32: 90 80 70 60");
  EXPECT_EQ(values_of("param n: i32 = 0;\nrdom r(0, n);\nout(x) = sum(in(x + r));"), "u8: 0 0 0 0");
}

TEST(Algorithm, AReductionIsComputedForEachOfItsCallers) {
  EXPECT_EQ(values_of("rdom r(0, 2);\nf(x) = sum(x + r);\nout(x) = sum(f(x + r)) + 100 * f(x);"),
            "i32: 104 308 512 716");
}

TEST(Algorithm, AScheduleDoesNotLoseTheBoundsOfAValue) {
  EXPECT_EQ(values_of("i(x) = min(in(x) / 10, 3);\nout(x) = in(i(x));\ni.compute_root();"), "u8: 20 30 40 40");
}

TEST(Algorithm, ValuesCanBeSetFromOutside) {
  const std::string text =
      "const k = 2 in {1, 2};\nconst twice = 2 * k;\nparam gain: f64 = 0.1;\nout(x) = x * twice + gain;";
  EXPECT_EQ(values_of(text), "f64: 0.1 4.1 8.1 12.1");
  EXPECT_EQ(values_of(text, {.values = {{"k", "5"}, {"gain", "-1"}}}), "f64: -1 9 19 29");
  EXPECT_NE(values_of(text, {.values = {{"gian", "1"}}}).find("did you mean 'gain'?"), std::string::npos);
  EXPECT_NE(values_of(text, {.values = {{"k", "1.5"}}}).find("not an integer"), std::string::npos);
}

TEST(Text, LineEndsMarksTabsAndCommentsChangeNothing) {
  const Trace plain = lower("output out[4];\nout(x) = x;\nout.gpu_tile(x, xo, xi, 2);\n");
  const Trace dressed = lower(
      "\xEF\xBB\xBFoutput\tout[4]; // größe ×\r\nout(x) =\xC2\xA0/* é\r\n */ x;\rVar xo, xi(\"xi\");out.gpu_tile(x, "
      "xo, xi, 2);");
  EXPECT_EQ(dressed.result().listing().text, plain.result().listing().text);
  EXPECT_EQ(lower("/* ééé */ output out[4] }").failure.value().diagnostic.where.column, 25);
}

TEST(Refusals, Syntax) {
  expect_refusal("out(x, y) = x\nout.unroll(x);", "2:14", {"expected ';'"});
  expect_refusal("out(x, y) = (x + ;", "2:18", {"expected an expression"});
  expect_refusal("out(x, y) = in[x, y];", "2:15", {"in(x, y)"});
  expect_refusal("out(x, y) = x × 2;", "2:15", {"×", "ASCII"});
  expect_refusal("parm k: i32 = 1;", "2:1", {"did you mean 'param'?"});
  expect_refusal("/* open", "2:1", {"never ends"});
  expect_refusal("out(x, y) = " + std::string(100000, '(') + "x;", "2:2013", {"limit of 1000"});
}

TEST(Refusals, Algorithm) {
  expect_refusal("smooth(x) = x;\nout(x, y) = smoth(x);", "3:13", {"smoth", "did you mean 'smooth'?"});
  expect_refusal("out(x, y) = f(x);\nf(x) = x;", "2:13", {"before its definition on line 3"});
  expect_refusal("out(x, y) = in(x);", "2:13", {"2 dimensions", "1 coordinate"});
  expect_refusal("out(x, y) = in(x * 0.5f, y);", "2:16", {"integer", "i32("});
  expect_refusal("out(x, y) = u8(x) + 300;", "2:21", {"300 does not fit in u8"});
  expect_refusal("out(x, y) = z;", "2:13", {"unknown name 'z'"});
  expect_refusal("out(x, y) = in(r.x, y);", "2:16", {"first definition", "sum("});
  expect_refusal("out(x, y) = 0;\nout(x, y) += in(x, y);", "3:14", {"out is i32", "f32(0)"});
  expect_refusal("out(x, y) = 0;\nout(x, y) = out(x - 1, y);", "3:1", {"no fixed order", "rdom"});
  expect_refusal("f(x) = 0;\nout(x, y) = f(x);\nf(x) += 1;", "4:1", {"out has already used it"});
  expect_refusal("out(x) = 0;", "1:24", {"2 extents", "1 argument"});
  expect_refusal("f(x) = 0;", "1:31", {"never defined"});
}

TEST(Refusals, Bounds) {
  expect_refusal("out(x, y) = in(x - 1, y);", "2:1", {"in is needed from -1 to 6 in dimension 0", "repeat_edge(in)"});
  expect_refusal("out(x, y) = in(x, y + 19 * n);", "2:1", {"from 57 to 64 in dimension 1", "0 to 63"});
  expect_refusal("f(x) = x;\nout(x, y) = f(i32(in(x, y)));\nf.compute_root();", "3:1", {"no bound", "clamp"});
  expect_refusal("out(x, y) = 0;\nout(r.x + 5, 0) = 1;", "3:1", {"out is needed from 5 to 8"});
  expect_refusal("f(x) = x;\nout(x, y) = f(x + 1);\nf.compute_root().bound(x, 0, 8);", "3:1",
                 {"from 1 to 8", "its bound"});
  expect_refusal("out(x, y) = in(x * 1073741824, y);", "2:1", {"32 bits"});
  expect_refusal("out(x, y) = in(x + (n + 1) * 1073741824, y);", "2:1", {"32 bits"});
  expect_refusal("const m: i32 = 65536;\ninput a: u8[m * m + 3];", "3:13", {"an extent must fit in 32 bits"});
  expect_refusal("param m: i64 = 4294967299;\nrdom k(0, m);", "3:11", {"an rdom's bound must fit in 32 bits"});
  expect_refusal("out(x, y) = 0;\nout.bound(x, 0, 16);", "3:5", {"0..16", "0..8"});
  expect_refusal("f(x, y) = x;\nout(x, y) = f(x * 10000, y * 10000);\nf.compute_root();", "4:3",
                 {"4900140001 elements"});
}

TEST(Refusals, Schedule) {
  const std::string two = "f(x, y) = in(x, y); out(x, y) = f(x, y) + f(x + 1, y);\n";
  expect_refusal(two + "out.splt(x, xo, xi, 4);", "3:5", {"did you mean 'split'?"});
  expect_refusal(two + "out.specialize(n > 1);", "3:5", {"specialize"});
  expect_refusal(two + "out.split(x, xo, xi);", "3:5", {"3 arguments", "split(x, xo, xi, 32)"});
  expect_refusal(two + "out.split(x, xo, xi, 0);", "3:22", {"from 1 to"});
  expect_refusal(two + "out.split(x, xo, xi, n - 3);", "3:5", {"from 1 to", "this is 0"});
  expect_refusal(two + "out.split(x, xo, y, 2);", "3:18", {"already has a loop named y"});
  expect_refusal(two + "out.split(x, xo, xi, 4).unroll(x);", "3:32", {"no loop named x", "xi, xo, y"});
  expect_refusal(two + "f.compute_at(out, xo);", "3:19", {"out has no loop named xo"});
  expect_refusal(two + "f.gpu_threads(x);", "3:3", {"f is inlined"});
  expect_refusal(two + "f.compute_at(out, y).store_at(out, x);", "3:22", {"computed outside it"});
  expect_refusal(two + "out.gpu_tile(x, xo, xi, 4); f.compute_at(out, xo).store_root();", "3:51", {"xo", "race"});
  expect_refusal(two + "out.gpu_threads(x);", "3:5", {"x is not inside any block loop"});
  expect_refusal(two + "out.gpu_blocks(x, y); f.compute_at(out, y).gpu_threads(x);", "3:25",
                 {"f is placed between two block loops"});
  expect_refusal(two + "out.gpu_blocks(y); f.compute_at(out, y).gpu_blocks(x);", "3:41", {"block"});
  expect_refusal("f(x) = x; g(x) = f(x); out(x, y) = f(x) + g(x);\nf.compute_at(out, x); g.compute_root();", "3:3",
                 {"g reads it outside"});
  expect_refusal("rdom k(0, n); out(x, y) = 0; out(x, y) += k;\nout.update().unroll(k);", "3:14",
                 {"no constant bound"});
  expect_refusal("rdom k(0, 2000000); out(x, y) = 0; out(x, y) += k;\nout.update().unroll(k);", "3:14",
                 {"limit of 5000000"});
}

TEST(Refusals, OnlySchedulesThatCouldChangeAResult) {
  const std::string sum = "out(x, y) = 0.0f; out(x, y) += in(r.x, r.y);\n";
  expect_refusal(sum + "out.update().reorder(r.y, r.x);", "3:14", {"could change its result"});
  expect_refusal(sum + "out.update().split(r.x, ro, ri, 2).reorder(ro, ri);", "3:36", {"could change its result"});
  expect_refusal(sum + "out.update().fuse(r.y, r.x, k);", "3:14", {"could change its result"});
  expect_refusal(sum + "out.update().gpu_blocks(y).gpu_threads(r.x);", "3:40", {"same element of out"});
  EXPECT_EQ(values_of("rdom r(0, 2, 0, 2);\nout(x) += in(r.x + 2 * r.y);\nout.update().reorder(r.y, x, r.x);"),
            "u8: 100 100 100 100");
  expect_refusal("out(x, y) = x; out(r.x, 0) += out(r.x + 3, 0);\nout.update().gpu_blocks(r.x);", "3:25",
                 {"same element"});
  EXPECT_EQ(values_of("rdom r(0, 2);\nout(x) = in(x);\nout(r) += out(r + 2);\nout.update().gpu_tile(r, ro, ri, 2);"),
            "u8: 40 60 30 40");
  EXPECT_EQ(values_of("rdom r(1, 3);\nout(x) = 0;\nout(r) += r;\nout.update().gpu_tile(r, ro, ri, 2);"),
            "i32: 0 1 2 3");
}

}  // namespace
}  // namespace stepwell
