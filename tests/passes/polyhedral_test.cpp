// The decisions of the polyhedral passes. tests/c compares their results with gcc's.

#include <gmock/gmock.h>

#include <algorithm>

#include "core/ir/polyhedral.h"
#include "passes/polyhedral/model/isl.h"
#include "passes/polyhedral/polyhedral_passes.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Options = std::map<std::string, std::string>;

Trace lower_c(const std::string& text, const Options& options = {}) {
  return compile(SourceFile::from_text("test.c", text), {.pass_options = options});
}

Trace checked_c(const std::string& text, const Options& options = {}) {
  Trace trace = lower_c(text, options);
  expect_right(trace);
  return trace;
}

const std::vector<KernelFacts>& kernels_of(const Trace& trace) {
  return trace.result().facts->kernels;
}

const std::string matmul = R"(void f(float a[70][50], float b[50][45], float c[70][45]) {
  for (int i = 0; i < 70; i++) for (int j = 0; j < 45; j++) {
    c[i][j] = 0;
    for (int k = 0; k < 50; k++) c[i][j] += a[i][k] * b[k][j];
  }
})";

const std::string wavefront = R"(void f(int n, float a[n][n]) {
  for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) a[i][j] = (a[i - 1][j] + a[i][j - 1]) / 2;
})";

TEST(Polyhedral, TheIslInUseIsNotTheOneInsideLlvm) {
  EXPECT_THAT(isl_version_in_use(), HasSubstr("GMP"));
}

TEST(Polyhedral, AProductGetsSharedTilesAndSumsInRegisters) {
  const Trace trace = checked_c(matmul);
  ASSERT_EQ(kernels_of(trace).size(), 1U);
  EXPECT_EQ(kernels_of(trace)[0].block, (Size3{32, 16, 1}));
  EXPECT_EQ(kernels_of(trace)[0].shared_bytes, 2 * 32 * 32 * 4);
  EXPECT_THAT(remarks_after(trace, "map-to-gpu"), HasSubstr("j on thread.x"));
  EXPECT_THAT(remarks_after(trace, "promote"),
              AllOf(HasSubstr("c[i][j] is promoted to registers"), HasSubstr("only copied out")));
  EXPECT_THAT(code_after(trace, "insert-copies"), AllOf(HasSubstr("copy c.dev -> c"), Not(HasSubstr("copy c ->"))));
}

TEST(Polyhedral, SizesAreSetForEachKernelAndReportedAsOptions) {
  const Trace trace = checked_c(
      matmul, {{"tile.sizes", "kernel0:16x8x4"}, {"map-to-gpu.block", "kernel0:4x64"}, {"map-to-gpu.grid", "2x1"}});
  EXPECT_EQ(kernels_of(trace).at(0).block, (Size3{4, 16, 1}));
  EXPECT_EQ(kernels_of(trace).at(0).grid, (Size3{2, 1, 1}));
  EXPECT_THAT(remarks_after(trace, "map-to-gpu"),
              HasSubstr("--option map-to-gpu.block=kernel0:4x16 --option map-to-gpu.grid=kernel0:2x1"));
}

TEST(Polyhedral, BadSizesAreRefusedByName) {
  EXPECT_THAT(failure_of(lower_c(matmul, {{"tile.sizes", "0"}})), HasSubstr("'0' in tile.sizes"));
  EXPECT_THAT(failure_of(lower_c(matmul, {{"tile.sizes", "kernel7:8"}})), HasSubstr("kernel7"));
  EXPECT_THAT(failure_of(lower_c(matmul, {{"tile.sizes", "64"}, {"map-to-gpu.block", "45x64"}})),
              HasSubstr("allows 1024"));
}

TEST(Polyhedral, PromotionKeepsWithinItsLimit) {
  const Trace trace = checked_c(matmul, {{"promote.max-shared", "5000"}});
  EXPECT_EQ(kernels_of(trace).at(0).shared_bytes, 4096);
  EXPECT_THAT(remarks_after(trace, "promote"), HasSubstr("promote.max-shared leaves 904"));
}

TEST(Polyhedral, ATransposeTurnsInPaddedSharedMemory) {
  const Trace trace = checked_c(R"(void f(float a[70][70], float b[70][70]) {
    for (int i = 0; i < 70; i++) for (int j = 0; j < 70; j++) b[i][j] = a[j][i];
  })");
  EXPECT_EQ(kernels_of(trace).at(0).shared_bytes, 32 * 33 * 4);
  EXPECT_THAT(remarks_after(trace, "promote"), AllOf(HasSubstr("not coalesced"), HasSubstr("b[i][j] is not promoted")));
}

TEST(Polyhedral, AWavefrontIsFoundUnlessTheOrderIsKept) {
  const Trace trace = checked_c(wavefront);
  EXPECT_EQ(kernels_of(trace).size(), 1U);
  EXPECT_THAT(remarks_after(trace, "schedule"), HasSubstr("which is i + j"));
  EXPECT_TRUE(kernels_of(checked_c(wavefront, {{"schedule.reschedule", "false"}})).empty());
}

TEST(Polyhedral, WithoutBudgetTheWrittenOrderStaysWithAWarning) {
  const Trace trace = checked_c(matmul, {{"schedule.budget", "0"}});
  EXPECT_THAT(remarks_after(trace, "schedule"), HasSubstr("used up its budget"));
  EXPECT_EQ(kernels_of(trace).size(), 1U);
}

TEST(Polyhedral, ASequentialLoopHasAWitness) {
  const Trace trace = checked_c("void f(int total[9]) { for (int i = 4; i < 9; i++) total[i] += total[i - 1]; }");
  EXPECT_THAT(remarks_after(trace, "schedule"), HasSubstr("total[4] is written at i=4 and read at i=5"));
  EXPECT_TRUE(kernels_of(trace).empty());
}

TEST(Polyhedral, DeadInstancesGoAndAnUnwrittenLocalIsNamed) {
  const Trace dead = checked_c(R"(void f(float a[50]) {
    float t[50];
    for (int i = 0; i < 50; i++) t[i] = i;
    for (int i = 0; i < 20; i++) a[i] = t[i];
  })");
  EXPECT_THAT(remarks_after(dead, "compute-dependences"), HasSubstr("S0 loses the instances"));
  const Trace unwritten = lower_c("void f(float a[50]) { float s; for (int i = 0; i < 50; i++) a[i] = s += 1; }");
  EXPECT_THAT(remarks_after(unwritten, "compute-dependences"), HasSubstr("read before anything has written it"));
}

TEST(Polyhedral, APragmaThatIsSurelyWrongGetsAWarning) {
  const Trace trace = lower_c(R"(void f(float a[50]) {
#pragma pencil independent
    for (int i = 1; i < 50; i++) a[i] = a[i - 1];
  })");
  EXPECT_THAT(remarks_after(trace, "compute-dependences"), HasSubstr("is wrong about i"));
  EXPECT_EQ(kernels_of(trace).size(), 1U);
}

TEST(Polyhedral, VeryManySmallLaunchesGetAWarning) {
  const auto remarks_at = [](const char* n) {
    return remarks_after(compile(SourceFile::from_text("test.c", wavefront), {.values = {{"n", n}}}), "map-to-gpu");
  };
  EXPECT_THAT(remarks_at("2000"), HasSubstr("small launches"));
  EXPECT_THAT(remarks_at("50"), Not(HasSubstr("small launches")));
}

TEST(Polyhedral, ALoopOverTimeStaysOnTheHostAndItsCopiesOutside) {
  const Trace trace = checked_c(R"(void f(float a[70], float b[70]) {
    for (int t = 0; t < 5; t++) {
      for (int i = 1; i < 69; i++) b[i] = (a[i - 1] + a[i + 1]) / 2;
      for (int i = 1; i < 69; i++) a[i] = b[i];
    }
  })");
  const std::string code = code_after(trace, "insert-copies");
  EXPECT_LT(code.find("copy a -> a.dev"), code.find("for t in"));
  EXPECT_THAT(code, testing::EndsWith("} copy a.dev -> a copy b.dev -> b"));
}

TEST(IslBudget, IsAlsoSpentByProcessorTimeAlone) {
  const poly::Isl isl;
  EXPECT_TRUE(isl.within(1000, {}, [] {}));
  EXPECT_FALSE(isl.within(1000, {}, [] {
    const std::clock_t start = std::clock();
    while (std::clock() - start < CLOCKS_PER_SEC * 3 / 2) {
    }
  }));
}

}  // namespace
}  // namespace stepwell
