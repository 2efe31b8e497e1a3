// Long chains of stencils: their bounds, their growth when inlined, and the warnings for work done many times over.

#include "core/support/error.h"
#include "tests/frontend/harness.h"

namespace stepwell {
namespace {

constexpr const char* tiled = "out.gpu_tile(x, y, xo, yo, xi, yi, 16, 8);\n";
constexpr const char* fused =
    "out.tile(x, y, xo, yo, xi, yi, 16, 8).fuse(xo, yo, xo).gpu_blocks(xo).gpu_threads(xi, yi);\n";

/// f1 to f`stages`, each a 3×3 box over the one before with this border, and then `out`.
std::string boxes(int stages, const std::string& border) {
  std::string text = "param w: i32 = 40; param h: i32 = 36; input f0: u8[w, h]; output out[w, h];\n";
  for (int i = 1; i <= stages; ++i) {
    text += fmt::format("e{} = {}(f{}, 0, w, 0, h);\nf{}(x, y) = 0", i, border, i - 1, i);
    for (int tap = 0; tap < 9; ++tap) text += fmt::format(" + e{}(x + {}, y + {})", i, tap % 3 - 1, tap / 3 - 1);
    text += ";\n";
  }
  return text + fmt::format("out(x, y) = f{}(x, y);\n", stages);
}

std::string each_stage(int stages, const std::string& directives) {
  std::string text;
  for (int i = 1; i <= stages; ++i) text += fmt::format("f{}.{};\n", i, directives);
  return text;
}

std::string recomputation_warning(const std::string& text) {
  std::string found;
  for (const Snapshot& snapshot : lower(text).snapshots) {
    for (const Remark& remark : snapshot.remarks) {
      if (remark.severity == Severity::Warning && remark.message.starts_with("heavy recomputation"))
        found += remark.message;
    }
  }
  return found;
}

TEST(Chains, BorderedStagesStayWithinTheirTile) {
  for (const char* border : {"repeat_edge", "mirror_image"}) {
    for (const char* blocks : {tiled, fused}) {
      const Trace trace =
          expect_same_result(boxes(7, border), blocks + each_stage(7, "compute_at(out, xo).gpu_threads(x, y)"));
      expect_lines(trace, "infer-bounds",
                   {"alloc f1: u8[max(xo", "*16 - 6, 0) + 28, max(yo*8 - 6, 0)..max(yo*8 - 6, 0) + 20]"});
    }
  }
}

TEST(Chains, AHundredInlinedBoxesAreRefused) {
  const Trace trace = lower(boxes(100, "repeat_edge"));
  ASSERT_TRUE(trace.failure);
  EXPECT_EQ(trace.failure->kind, ErrorKind::Refused);
  EXPECT_NE(trace.failure->diagnostic.help.find("compute_root()"), std::string::npos);
}

TEST(Recomputation, IsReportedWithItsFactor) {
  const std::string algorithm =
      "input in: f32[1004]; output out[1000]; rdom r(0, 20); e = repeat_edge(in);\nf(x) = exp(e(x));\nout(x) = sum(f(x "
      "+ r));\n"
      "out.gpu_tile(x, xo, xi, 100);\n";
  const std::string inlined = recomputation_warning(algorithm);
  EXPECT_NE(inlined.find("f is inlined, so each element is computed about 20 times"), std::string::npos) << inlined;
  EXPECT_NE(inlined.find("compute_root()"), std::string::npos);
  const std::string in_thread = recomputation_warning(algorithm + "f.compute_at(out, xi);");
  EXPECT_NE(in_thread.find("about 20 times"), std::string::npos) << in_thread;
  EXPECT_NE(in_thread.find("further out"), std::string::npos);
  EXPECT_EQ(recomputation_warning(algorithm + "f.compute_at(out, xo).gpu_threads(x);"), "");
  EXPECT_EQ(recomputation_warning(algorithm + "f.store_at(out, xo).compute_at(out, xi); out.serial(xi);"), "");
}

TEST(Recomputation, WeightsThatFoldToConstantsAreFree) {
  const std::string algorithm =
      "input in: f32[1008]; output out[1000]; rdom r(0, 9);\nbell(i) = exp(-i * i / 4.5f) * sin(i * 0.1f);\nout(x) += "
      "bell(r) * in(x + r);\n";
  EXPECT_NE(recomputation_warning(algorithm).find("bell is inlined"), std::string::npos);
  EXPECT_EQ(recomputation_warning(algorithm + "out.update().unroll(r);"), "");
}

TEST(Recomputation, WeightsFoldThroughOtherFunctions) {
  const std::string algorithm = R"(
    input in: f32[1008]; output out[1000]; rdom r(0, 9);
    bell(i) = exp(-i * i / 4.5f);
    weight(i) = bell(i) / (bell(0) + 2*bell(1)) * sin(i * 0.1f);
    tap(x, i) = weight(i) * cos(i * 0.2f) * in(x + i);
    out(x) += tap(x, r);)";
  EXPECT_NE(recomputation_warning(algorithm).find("is inlined"), std::string::npos);
  EXPECT_EQ(recomputation_warning(algorithm + "out.update().unroll(r);"), "");
}

TEST(Recomputation, SmallFactorsMultiply) {
  const std::string start = "input in: f32[36, 36]; output out[32, 32]; rdom r(0, 3);\na(x, y) = sqrt(in(x, y));\n";
  const std::string algorithm = start + R"(
    b(x, y) = a(x, y) + a(x + 1, y) + a(x + 2, y) + a(x + 3, y) + a(x + 4, y);
    out(x, y) = b(x, y) + b(x, y + 1) + b(x, y + 2) + b(x, y + 3) + b(x, y + 4);
    out.gpu_tile(x, y, xo, yo, xi, yi, 16, 16);)";
  const std::string warning = recomputation_warning(algorithm + "b.compute_at(out, xi);");
  EXPECT_NE(warning.find("a is inlined, so each element is computed about 20 times"), std::string::npos) << warning;
  EXPECT_EQ(recomputation_warning(algorithm + "b.compute_at(out, xo).gpu_threads(x, y);"), "");
  const std::string of_sums =
      recomputation_warning(start + "b(x, y) = sum(a(x + r, y));\nout(x, y) = sum(b(x, y + r));");
  EXPECT_NE(of_sums.find("a is inlined, so each element is computed about 8 times"), std::string::npos) << of_sums;
}

TEST(Recomputation, OrdinarySchedulesAreQuiet) {
  EXPECT_EQ(recomputation_warning(boxes(1, "mirror_image") + tiled), "");
  EXPECT_EQ(
      recomputation_warning(boxes(4, "repeat_edge") + tiled + each_stage(4, "compute_at(out, xo).gpu_threads(x, y)")),
      "");
  EXPECT_EQ(recomputation_warning(
                "input a: f32[1024, 1024]; output out[1024, 1024]; rdom k(0, 1024); b(x, y) = a(y, x) * 2;\n"
                "out(x, y) += a(k, y) * b(x, k);\n"
                "out.update().gpu_tile(x, y, xo, yo, xi, yi, 16, 16).split(k, ko, ki, 16).reorder(ki, xi, yi, ko);\n"
                "a.in(out).compute_at(out, ko).gpu_threads(_0, _1);"),
            "");
}

}  // namespace
}  // namespace stepwell
