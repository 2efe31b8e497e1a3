// Whole routes: every snapshot must print, parse back, resume, and give the reference's results.

#include <glob.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "passes/route.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

std::vector<SourceFile> stored_programs() {
  glob_t found{};
  glob(STEPWELL_SOURCE_DIR "/{samples,tests/programs}/*.{pipe,c,mlir}", GLOB_BRACE, nullptr, &found);
  std::vector<SourceFile> programs;
  programs.reserve(found.gl_pathc);
  for (size_t i = 0; i < found.gl_pathc; ++i) programs.push_back(SourceFile::read(found.gl_pathv[i]));
  globfree(&found);
  // It is there to be wrong.
  std::erase_if(programs, [](const SourceFile& source) { return source.path.ends_with("false_claim.mlir"); });
  return programs;
}

/// Sizes that are quick to check, and no multiple of a tile.
CompileOptions small_sizes(const SourceFile& source) {
  CompileOptions options;
  const Trace trace = compile(source);
  for (const Param& param : trace.snapshots.at(0).program.params) {
    if (param.var.type() == types::i32 && param.value.integer() > 99)
      options.values[param.var.name()] = param.var.name() == "n" ? "301" : "35";
  }
  return options;
}

TEST(Lowering, StoredProgramsAreRightAtEverySnapshot) {
  const std::vector<SourceFile> programs = stored_programs();
  ASSERT_GE(programs.size(), 13U);
  for (const SourceFile& source : programs) {
    SCOPED_TRACE(source.path);
    const Trace trace = compile(source, small_sizes(source));
    ASSERT_EQ(failure_of(trace), "");
    EXPECT_EQ(faults_of(trace), "");
    expect_round_trips(trace);
  }
}

TEST(Lowering, ResumesFromTheTextOfEverySnapshot) {
  for (const SourceFile& source : stored_programs()) {
    const Trace trace = compile(source, small_sizes(source));
    for (size_t i = 1; i < trace.snapshots.size(); ++i) {
      if (!trace.snapshots[i].program.mlir.empty()) continue;
      SCOPED_TRACE(source.path + " after " + trace.snapshots[i].name);
      const Trace resumed = compile(SourceFile::from_text("test.loop", trace.snapshots[i].listing().text));
      ASSERT_EQ(failure_of(resumed), "");
      if (trace.snapshots[i].program.polyhedral || (i < trace.route.size() && trace.route[i].phase == "Loops")) {
        // The text has a tree's loops but not the tree, and plain loops go on as a pipeline's do.
        EXPECT_EQ(faults_of(resumed), "");
        EXPECT_EQ(resumed.result().facts->kernels.empty(), trace.result().facts->kernels.empty());
        continue;
      }
      // The text goes on as a pipeline does, and only that route ends with lower-tasks.
      const bool gains_a_pass = resumed.find("lower-tasks") != nullptr && trace.find("lower-tasks") == nullptr;
      EXPECT_EQ(resumed.snapshots.size(), trace.snapshots.size() - i + (gains_a_pass ? 1 : 0));
      EXPECT_EQ(resumed.result().listing().lines.size(), trace.result().listing().lines.size());
      const std::vector<KernelFacts>& kernels = trace.result().facts->kernels;
      ASSERT_EQ(resumed.result().facts->kernels.size(), kernels.size());
      for (size_t k = 0; k < kernels.size(); ++k) {
        const KernelFacts& again = resumed.result().facts->kernels[k];
        EXPECT_EQ(std::tie(again.grid, again.block, again.shared_bytes),
                  std::tie(kernels[k].grid, kernels[k].block, kernels[k].shared_bytes));
        EXPECT_EQ(again.barriers.size(), kernels[k].barriers.size());
      }
    }
  }
}

TEST(Lowering, EveryChangeHasAReasonAndTheSameBytesEachTime) {
  for (const SourceFile& source : stored_programs()) {
    const Trace trace = compile(source);
    EXPECT_EQ(compile(source).result().listing().text, trace.result().listing().text) << source.path;
    for (const Snapshot& snapshot : trace.snapshots) {
      EXPECT_TRUE(!snapshot.changed || !snapshot.remarks.empty()) << source.path << " " << snapshot.name;
    }
  }
}

TEST(Lowering, TheSamplesGetNoWarningAndReachTheLowerBound) {
  for (const SourceFile& source : stored_programs()) {
    if (!source.path.starts_with(STEPWELL_SOURCE_DIR "/samples")) continue;
    const Trace trace = compile(source);
    for (const Snapshot& snapshot : trace.snapshots) {
      for (const Remark& remark : snapshot.remarks)
        EXPECT_NE(remark.severity, Severity::Warning) << source.path << ": " << remark.message;
    }
    for (const KernelFacts& kernel : trace.result().facts->kernels)
      EXPECT_EQ(kernel.shared_bytes, kernel.packing.value().peak_live_bytes) << source.path;
  }
}

TEST(Lowering, SkippingAnOptionalPassKeepsTheResults) {
  for (const SourceFile& source : stored_programs()) {
    SCOPED_TRACE(source.path);
    CompileOptions options = small_sizes(source);
    for (const Pass& pass : compile(source).route) {
      if (pass.skippable() && pass.name != "insert-barriers") options.skip.insert(pass.name);
    }
    options.pass_options["pack-shared.strategy"] = "none";
    const Trace trace = compile(source, options);
    ASSERT_EQ(failure_of(trace), "");
    EXPECT_EQ(faults_of(trace), "");
  }
}

TEST(Lowering, TheRoutesKeepTheirOrderings) {
  for (const Ordering& ordering : pass_orderings()) {
    bool is_on_a_route = false;
    for (const std::span<const Pass> route : {pipe_route(), c_route(), mlir_route()}) {
      const auto earlier = std::ranges::find(route, ordering.earlier, &Pass::name);
      const auto later = std::ranges::find(route, ordering.later, &Pass::name);
      if (earlier == route.end() || later == route.end()) continue;
      is_on_a_route = true;
      EXPECT_TRUE(earlier < later) << ordering.reason;
    }
    EXPECT_TRUE(is_on_a_route) << ordering.earlier << ", " << ordering.later;
  }
}

TEST(Lowering, AFailedPassLeavesTheTraceBeforeIt) {
  const Trace trace = lower("output out[4096];\nout(x) = x;\nout.gpu_tile(x, xo, xi, 2048);");
  ASSERT_TRUE(trace.failure);
  EXPECT_EQ(trace.route[trace.snapshots.size() - 1].name, "measure-block");
  EXPECT_EQ(trace.after("split-stages").name, "split-stages");
  EXPECT_THROW(static_cast<void>(trace.after("pack-shared")), Error);
}

TEST(Lowering, CanBeCancelled) {
  CompileOptions options;
  options.cancellation.request();
  EXPECT_EQ(lower("output out[4];\nout(x) = x;", options).failure.value().kind, ErrorKind::Cancelled);
}

TEST(Lowering, AnUnscheduledChainDoesNotGrowExponentially) {
  std::string text = "input in: f32[104];\noutput out[4];\ns0(x) = in(x);\n";
  for (int i = 1; i <= 100; ++i) text += fmt::format("s{0}(x) = (s{1}(x) + s{1}(x + 1)) / 2;\n", i, i - 1);
  const Trace trace = lower(text + "out(x) = s100(x);");
  ASSERT_EQ(failure_of(trace), "");
  EXPECT_LT(trace.result().listing().lines.size(), 101U * 102 / 2 + 20);
  EXPECT_EQ(faults_of(trace), "");
}

TEST(Lowering, ABorderIsNeverReadOutsideItsInput) {
  const Trace trace = lower(
      "input in: i32[2];\noutput out[2];\ne = mirror_image(in);\nf(x) = e(x + 1);\nout(x) = f(x >> 1);\n"
      "out.split(x, xo, xi, 5);\nf.compute_root();");
  ASSERT_EQ(failure_of(trace), "");
  EXPECT_EQ(faults_of(trace), "");
}

TEST(Lowering, FusedStagesNeedOnlyTheirTile) {
  std::string text =
      "param w: i32 = 40;\nparam h: i32 = 21;\ninput in: f32[w, h];\noutput out[w, h];\nf0 = repeat_edge(in);\n";
  for (int i = 1; i <= 4; ++i) {
    text += fmt::format(
        "f{0}(x, y) = f{1}(x - 1, y) + f{1}(x + 1, y + 1);\nf{0}.compute_at(out, xo).fuse(x, y, u).gpu_threads(u);\n",
        i, i - 1);
  }
  const Trace trace = lower(text + "out(x, y) = f4(x, y);\nout.gpu_tile(x, y, xo, yo, xi, yi, 8, 4);");
  ASSERT_EQ(failure_of(trace), "");
  EXPECT_EQ(trace.result().facts->kernels.at(0).block, (Size3{(8 + 6) * (4 + 3), 4, 1}));
  EXPECT_EQ(faults_of(trace), "");
}

TEST(Lowering, StorageFollowsAParameterAndNotItsLimits) {
  for (const char* type : {"u8", "i16", "i32"}) {
    const Trace trace =
        lower(fmt::format("param n: {} = 3;\n", type) +
              "output out[20, 9];\nrdom r(0, n, 0, n);\nf(x, y) = x + y;\nout(x, y) = sum(f(x + r.x, y + r.y));\n"
              "out.gpu_tile(x, y, xo, yo, xi, yi, 4, 4);\nf.compute_at(out, xo).split(x, x, k, n).gpu_threads(x, y);");
    ASSERT_EQ(failure_of(trace), "") << type;
    EXPECT_EQ(trace.result().facts->kernels.at(0).shared_bytes, 6 * 6 * 4) << type;
    EXPECT_EQ(faults_of(trace), "") << type;
  }
}

TEST(Lowering, AnEmptyOutputNeedsNoInput) {
  const Trace trace = lower(
      "param w: i32 = 0;\ninput in: u8[w];\noutput out[w];\ne = repeat_edge(in);\nout(x) = e(x - 1) + e(x + 1);\n"
      "e.compute_root();\nout.gpu_tile(x, xo, xi, 8);");
  ASSERT_EQ(failure_of(trace), "");
  EXPECT_EQ(faults_of(trace), "");
}

TEST(Lowering, CommentsAroundTheHeaderDoNotHideItsRoute) {
  for (const std::string header :
       {"stepwell-loop 1 next extract-scop // edited", "// edited\nstepwell-loop 1 next find-parallel-loops"}) {
    expect_right(
        compile(SourceFile::from_text("test.loop", header + "\noutput out: i32[4]\nfor x in 0..4 { out[x] = x }")));
  }
}

}  // namespace
}  // namespace stepwell
