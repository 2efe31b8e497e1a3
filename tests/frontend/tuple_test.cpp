#include "tests/frontend/harness.h"

namespace stepwell {
namespace {

TEST(Tuples, ComponentsHaveTheirOwnTypes) {
  EXPECT_EQ(values_of("f(x) = {in(x), x * 0.5f};\nout(x) = f(x)[0] + f(3 - x)[1];"), "f32: 11.5 21 30.5 40");
  EXPECT_EQ(values_of("const k = 1;\nf(x) = Tuple(1, in(x));\ng(x) = f(x);\nout(x) = g(x)[k];"), "u8: 10 20 30 40");
  EXPECT_EQ(values_of("f(x) = select(x < 2, {1, 2}, {3, 4});\nout(x) = f(x)[0] * 10 + f(x)[1];"), "i32: 12 12 34 34");
  EXPECT_EQ(values_of("out(x) = tuple_select({x < 1, x < 3}, {1, 2}, {3, 4})[1];"), "i32: 2 2 2 4");
}

TEST(Tuples, AnOutputHasAnArgumentForEachComponent) {
  EXPECT_EQ(outputs_of("output out[3];\nout(x) = {x, x * 0.5f};\nout.gpu_tile(x, xo, xi, 2);"),
            "out.0: 0 1 2 out.1: 0 0.5 1");
}

TEST(Tuples, AnUpdateReadsEveryComponentBeforeItStoresAny) {
  EXPECT_EQ(
      outputs_of(
          "output fib[2];\nrdom r(0, 10);\nfib(x) = {x, 1};\nfib(x) = {fib(x)[1], fib(x)[0] + fib(x)[1] + 0 * r};"),
      "fib.0: 55 89 fib.1: 89 144");
  EXPECT_EQ(outputs_of("output f[3];\nf(x) = {0, 0};\nf(clamp(f(0)[0], 0, 2)) = {2, 7};"), "f.0: 2 0 0 f.1: 7 0 0");
}

TEST(Tuples, UpdatesOfOneComponentOrOfAll) {
  EXPECT_EQ(outputs_of("output f[2];\nrdom r(1, 3);\nf(x) += {r, x};\nf(x)[1] *= 5;\nf(0)[0] = 9;"),
            "f.0: 9 6 f.1: 0 15");
}

TEST(Tuples, ArgminAndArgmaxFindTheFirstBestPoint) {
  EXPECT_EQ(outputs_of("output m[2];\nrdom r(0, 4, 0, 3);\nm(x) = argmax((r.x + r.y + x) % 4);"),
            "m.0: 3 2 m.1: 0 0 m.2: 3 3");
  EXPECT_EQ(values_of("rdom r(0, 4);\nout(x) = argmin(absd(in(r), u8(45 - 10 * x)))[0];"), "i32: 3 2 1 0");
}

TEST(Tuples, AllComponentsCoverWhatIsReadOfAny) {
  const std::string algorithm =
      "input in: i32[60];\noutput out[50];\nf(x) = {in(x), u8(in(x + 1))};\nf(x) = {i32(f(x)[1]), u8(f(x)[0])};\n"
      "out(x) = f(x)[0] - f(x + 5)[1];\nout.gpu_tile(x, xo, xi, 16);\n";
  const Trace trace = expect_same_result(algorithm, "f.compute_root();");
  expect_lines(trace, "infer-bounds", {"alloc f.0: i32[55]", "alloc f.1: u8[55]", "produce f.0, f.1"});
  expect_same_result(algorithm, "f.compute_at(out, xo).gpu_threads(x).update().gpu_threads(x);");
  expect_same_result(algorithm, "f.in().compute_at(out, xo).gpu_threads(x);");
}

TEST(Tuples, Refusals) {
  const std::string pair = "f(x) = {x, 0.5f};\n";
  expect_refusal(pair + "out(x, y) = f(x) + 1;", "3:13", {"tuple of 2", "f(x)[0]"});
  expect_refusal(pair + "out(x, y) = f(x)[2];", "3:18", {"no component 2"});
  expect_refusal(pair + "out(x, y) = f(x)[x];", "3:18", {"compile time"});
  expect_refusal(pair + "f(x) = 1;", "3:8", {"needs 2 values", "f(x)[0] = a"});
  expect_refusal(pair + "f(x) = {0.5f, 0.5f};", "3:9", {"f.0 is i32"});
  expect_refusal(pair + "f(x) = {f(x - 1)[0], f(x)[1]};", "3:1", {"no fixed order"});
  expect_refusal(pair + "g(x) = select(x > 0, 1, f(x));", "3:22", {"1 value", "has 2"});
  expect_refusal("f(x)[0] = 1;", "2:1", {"all its components"});
  expect_refusal("f(x) = {};", "2:8", {"at least one"});
}

TEST(Outputs, OneMayReadAnother) {
  const std::string algorithm =
      "input in: i32[40];\noutput b[30];\noutput a[33];\nf(x) = in(x) * 2;\na(x) = f(x) + f(x + 1);\n"
      "b(x) = a(x + 3) - f(x);\n";
  expect_same_result(algorithm, "");
  expect_same_result(algorithm, "a.gpu_tile(x, xo, xi, 8);");
  expect_same_result(algorithm, "f.compute_root().gpu_tile(x, xo, xi, 8); b.gpu_tile(x, xo, xi, 8);");
  expect_same_result(algorithm,
                     "a.gpu_tile(x, xo, xi, 8); b.gpu_tile(x, xo, xi, 4); a.in().compute_at(b, xo).gpu_threads(x);");
  EXPECT_EQ(outputs_of("output a[2];\noutput b[2];\na(x) = x;\na(x) += 5;\nb(x) = a(1 - x) * 2;"), "a: 5 6 b: 12 10");
  expect_refusal("output a[8]; a(x) = x;\nout(x, y) = a(x + 1);", "3:1", {"a is needed from 1 to 8"});
}

}  // namespace
}  // namespace stepwell
