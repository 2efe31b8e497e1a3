#include <gmock/gmock.h>

#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Vectorize, TurnsTheIndexIntoARamp) {
  expect_pass("vectorize", "for v in 2..6 vectorized { out[v] = in[v*2]*f32(w) + in[0] }",
              "out[ramp(2, 1, 4)] = in[ramp(4, 2, 4)]*broadcast(f32(w), 4) + broadcast(in[0], 4)");
}

TEST(Vectorize, TestsATailGuardOnceAndKeepsAScalarTail) {
  expect_pass("vectorize", "for o in 0..6 { for v in 0..4 vectorized { if o*4 + v < w { out[o*4 + v] = 1.0f } } }", R"(
    for o in 0..6 {
      if o*4 + 3 < w {
        out[ramp(o*4, 1, 4)] = broadcast(1.0f, 4)
      } else {
        for v in 0..4 { if o*4 + v < w { out[o*4 + v] = 1.0f } }
      }
    })");
}

TEST(Vectorize, InterleavesTheCopiesOfInnerStorage) {
  expect_pass("vectorize", "for v in 0..4 vectorized { alloc t: f32[2]\n t[1] = in[v]\n out[v] = t[1] }",
              "alloc t: f32[8] t[ramp(4, 1, 4)] = in[ramp(0, 1, 4)] out[ramp(0, 1, 4)] = t[ramp(4, 1, 4)]");
}

TEST(Vectorize, LeavesAsALoopWhatBranchesOnData) {
  const Trace trace =
      resume("vectorize", "for v in 0..4 vectorized { let a = in[v]\n out[v] = a\n if a < 0.5f { out[v] = 0.0f } }");
  EXPECT_EQ(code_of(trace, 1), "for v in 0..4 { let a = in[v] out[v] = a if a < 0.5f { out[v] = 0.0f } }");
  EXPECT_THAT(remarks_of(trace), HasSubstr("stays a loop"));
}

TEST(Vectorize, RefusesAnExtentWithNoBound) {
  expect_refusal("vectorize", "for v in 0..w vectorized { out[v] = 0.0f }", "vectorize(v, 4)");
}

TEST(Vectorize, IsRightWithTailsProducersAndNesting) {
  const std::string algorithm = R"(
    param w: i32 = 27;
    input in: u8[w + 4, 7];
    output out[w, 5];
    rdom r(0, 3);
    r.where(r != 1);
    f(x, y) = i16(in(x, y)) * 3;
    g(x, y) = i16(0);
    g(x, y) += f(x + r, y + 1);
    out(x, y) = g(x, y) + in(clamp(i32(in(x, y)), 0, 9), y);)";
  for (const char* schedule : {
           "out.vectorize(x, 8);",
           "out.vectorize(x, 3).gpu_tile(x, y, xi, yi, 4, 2);",
           "out.vectorize(x, 4).vectorize(y, 2);",
           "out.split(x, x, v, 4).vectorize(v).gpu_tile(x, xi, 4); f.compute_at(out, v);",
           "out.split(y, y, v, 2).reorder(v, x).vectorize(v); g.compute_at(out, v); f.compute_at(g, x);",
           ("out.gpu_tile(x, y, xi, yi, 16, 2); g.compute_at(out, x).vectorize(x, 4).gpu_threads(x, y);"
            "g.update().vectorize(x, 4).gpu_threads(x, y);"),
           "out.split(x, xo, xi, 8).split(xi, v, t, 4).gpu_blocks(xo).gpu_threads(t).vectorize(v);",
       }) {
    EXPECT_THAT(code_after(checked(algorithm + schedule), "vectorize"), HasSubstr("ramp("));
  }
}

std::string one_stage(const std::string& body) {
  return in_block("block(4, 1, 1)", "for t in 0..4 on thread.x { " + body + " }");
}

TEST(AlignVectors, MarksOnlyWhatIsAMultipleOfItsLength) {
  expect_pass("align-vectors", one_stage("out[ramp(t*4, 1, 4)] = in[ramp(t*4 + 2, 1, 4)] + in[ramp(t*4, 0 + 1, 4)]"),
              one_stage("out[aligned_ramp(t*4, 4)] = in[ramp(t*4 + 2, 1, 4)] + in[ramp(t*4, 0 + 1, 4)]"));
  expect_pass("align-vectors", one_stage("out[ramp(min(t*4, 8), 1, 8)] = in[ramp(min(t*4, 6), 1, 8)]"),
              one_stage("out[aligned_ramp(min(t*4, 8), 8)] = in[ramp(min(t*4, 6), 1, 8)]"));
}

TEST(AlignVectors, TestsARowLengthThatIsKnownOnlyAtRunTime) {
  const std::string pipeline = R"(
    param w: i32 = 32;
    input in: f32[w, 3];
    output out[w, 3];
    out(x, y) = in(x, y) + 1;
    out.vectorize(x, 4).gpu_tile(x, y, xi, yi, 4, 2);)";
  const std::string code = code_after(checked(pipeline), "align-vectors");
  EXPECT_THAT(code, HasSubstr("if w % 4 == 0 {"));
  EXPECT_THAT(code, HasSubstr("aligned_ramp"));
  EXPECT_THAT(code_after(checked(pipeline, {.values = {{"w", "30"}}}), "align-vectors"),
              Not(HasSubstr("aligned_ramp")));
  // The lowered text stays right for a width that it was not lowered for.
  const Trace other =
      compile(SourceFile::from_text("test.loop", lower(pipeline).result().listing().text), {.values = {{"w", "30"}}});
  EXPECT_EQ(faults_of(other), "");
}

TEST(Vectorize, RefusesToMakeOneReleaseOfFour) {
  expect_refusal("vectorize", "semaphore s = 0\nfor v in 0..4 vectorized { release s(1) }", "uses a semaphore");
}

}  // namespace
}  // namespace stepwell
