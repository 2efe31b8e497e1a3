// Snapshots that were edited by hand.

#include "core/codegen/launchable.h"
#include "core/codegen/mlir/source.h"
#include "core/codegen/ptx.h"
#include "core/exec/check.h"
#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

Trace from_text(const std::string& text, const CompileOptions& options = {}) {
  return compile(SourceFile::from_text("test.loop", text), options);
}

CheckResult check_of(const Trace& trace) {
  return check(trace, complete_inputs(trace.snapshots.at(0).program));
}

TEST(Resume, RefusesBoundsThatOverflowWhereverItResumes) {
  constexpr const char* store = "{\n out[0] = 1 }\n";
  const std::string kernel = "kernel k(m: i32, o: i32[]) block(1, 1, 1) {\n for i in 0..m*m {\n o[0] = 1 } }\n";
  const std::string launch = "launch k({}, out) grid({}, 1, 1) block(1, 1, 1) shared(0)\n";
  const std::pair<std::string, std::string> programs[] = {
      {"", std::string("for i in 0..n*n ") + store},
      {" next lower-tasks", std::string("let all = n*n\nfor i in 0..all on cores ") + store},
      {"", std::string("parallel_for t(i in 0..n*n) captures(out) ") + store},
      {" next outline-kernels", in_block("block(1, 1, 1)", std::string("threads(t < n*n) ") + store)},
      {" next insert-copies", kernel + fmt::format(fmt::runtime(launch), "n", "1")},
      {" next insert-copies", kernel + fmt::format(fmt::runtime(launch), "1", "n*n")},
  };
  for (const auto& [next, body] : programs) {
    const std::string text = fmt::format("stepwell-loop 1{}\nparam n: i32 = 1\ninout out: i32[1]\n{}", next, body);
    EXPECT_EQ(failure_of(from_text(text)), "");
    EXPECT_TRUE(says(failure_of(from_text(text, {.values = {{"n", "65536"}}})), "not fit in 32 bits")) << text;
  }
}

std::string in_vector(const std::string& body) {
  return "for x in 0..w { out[x] = in[x] }\nfor x in 0..4 vectorized {\n" + body + "\n}";
}

TEST(Resume, RefusesAVectorizedLoopThatCarriesADependence) {
  for (const char* pass : {"simplify", "vectorize"}) {
    expect_refusal(pass, in_vector("out[x + 1] = out[x]"), "iteration x + 1 reads out[x], which iteration x writes as");
    expect_refusal(pass, in_vector("let i = x + w - 17\nout[i] = out[x]"), "iteration x + 3 reads out[x]");
    expect_refusal(pass, in_vector("out[0] = out[0] + in[x]"), "x cannot be vectorized");
    expect_refusal(pass, in_vector("out[x] = 1.0f\nout[x + 1] = 2.0f"), "iteration x + 1 writes out[x]");
    expect_refusal(pass, in_vector("out[x] = 1.0f\nout[x + 8] = out[x + 2]"), "which iteration x reads as out[x + 2]");
  }
  expect_right(resume("simplify", in_vector("out[x + 1] = out[x]"), {.skip = {"vectorize"}}));
}

TEST(Resume, WarnsOfAVectorizedLoopThatMayCarryOne) {
  for (const char* body : {"let i = i32(in[x]*4.0f) % 4\nout[i] = out[i] + 1.0f", "out[3 - x] = out[x]",
                           "for k in 0..3 { out[x + k] = out[x + k]*2.0f + in[x] }"})
    EXPECT_TRUE(says(remarks_in(resume("vectorize", in_vector(body)), "source"), "x is marked vectorized")) << body;
}

TEST(Resume, TakesAVectorizedLoopWhoseLanesKeepTheirOrder) {
  for (const char* body :
       {"out[x] = out[x] + out[x + 1]", "out[x + 4] = out[x]", "out[2*x + 1] = out[2*x]", "atomic out[0] max= in[x]",
        "out[x + 1] = 1.0f\nout[x + 8] = out[x]", "alloc t: f32[1]\nt[0] = in[x]\nout[x] = t[0]",
        "for k in 1..3 { out[k*4 + x] = out[k*4 + x - 4] }"}) {
    const Trace trace = resume("vectorize", in_vector(body));
    expect_right(trace);
    EXPECT_EQ(remarks_in(trace, "source"), "") << body;
  }
}

TEST(Resume, InfersBoundsThroughAThreadBody) {
  const auto fused = [](const std::string& index) {
    return in_block("block(20, 1, 1)", "threads(t < 20) { out[t] = in[" + index + "] }");
  };
  expect_right(resume("infer-bounds", fused("t + 2")));
  EXPECT_TRUE(says(failure_of(resume("infer-bounds", fused("t + 3"))), "in is needed from 3 to 22"));
}

TEST(Resume, RefusesTasksThatTheNextPassesCannotKeep) {
  const std::string closure = "let n = w - 1\nparallel_for t(x in 0..w) captures(out, n) { out[x] = f32(n) }";
  expect_right(resume("lower-tasks", closure));
  for (const char* pass : {"simplify", "extract-scop", "insert-copies"})
    expect_refusal(pass, closure, "already has its captures");
  expect_refusal("find-parallel-loops", "for x in 0..w { semaphore s = 0\nout[x] = 0.0f }", "no tasks or semaphores");
}

TEST(Resume, RefusesAnOffsetAmongCoordinatesWhereAccessesAreCompared) {
  const auto mixed = [](const std::string& pass) {
    return from_text("stepwell-loop 1 next " + pass +
                     "\ninout a: f32[4, 4]\nfor x in 0..3 { a[x, 1] = a[0, 0] + a[x + 3] }");
  };
  for (const char* pass : {"infer-bounds", "extract-scop"})
    EXPECT_TRUE(says(failure_of(mixed(pass)), "a is used both with 2 coordinates and with one offset"));
  expect_right(mixed("simplify"));
  expect_right(mixed("find-parallel-loops"));
}

TEST(Resume, KeepsAnAsyncProducerInStepIfItsStatementsAreRepeated) {
  const std::string step = "produce f { f[0] = in[x] }\nproduce out { out[x] = f[0] }\n";
  const Trace trace = resume("fork-async", "alloc f: f32[1] async(1)\nfor x in 0..w {\n" + step + step + "}");
  expect_right(trace);
  EXPECT_TRUE(says(remarks_of(trace), "computed again before its readers have ended"));
}

TEST(Resume, RefusesStorageThatAThreadCannotHave) {
  expect_refusal(
      "fuse-threads",
      in_block("block(20, 1, 1)", "for t in 0..20 on thread.x { alloc z: f32[t + 1]\nz[0] = in[t]\nout[t] = z[0] }"),
      "this buffer has no place yet");
  expect_refusal("fork-async",
                 "for x in 0..w on block.x { alloc f: f32[1] async(1)\nproduce f { f[0] = in[x] }\nout[x] = f[0] }",
                 "f cannot be async inside the GPU loop x");
}

TEST(Resume, KeepsABarrierUnderAConditionOrInALoopOutOfTheStages) {
  for (const std::string head : {"if b < 2", "for k in 0..2", "if s[0] > 0.5f"}) {
    expect_right(resume("validate-gpu-nest",
                        "for b in 0..1 on block.x { alloc s: f32[20]\nfor t in 0..20 on thread.x { s[t] = in[t] }\n" +
                            head + " { barrier shared }\nfor t in 0..20 on thread.x { out[t] = s[19 - t] } }"));
  }
}

TEST(Resume, GeneratesNoCodeFromGpuLoopsThatNeverBecameKernels) {
  const Trace trace = resume("lower-tasks", "for x in 0..w on block.x { out[x] = 0.0f }");
  const std::optional<Error> reason = why_not_cuda(trace.result().program);
  ASSERT_TRUE(reason);
  EXPECT_TRUE(reason->diagnostic.where.known());
  EXPECT_TRUE(says(reason->diagnostic.help, "resumes too late"));
  EXPECT_THROW(generate_kernel_code(trace.result().program, *trace.architecture, {}), Error);
}

TEST(Resume, BlamesTheSourceForABrokenPromiseToOverwrite) {
  const CheckResult result = check_of(
      from_text("stepwell-loop 1 next simplify\ninout a: i32[4] overwritten\nfor x in 0..3 on block.x { a[x] = x }"));
  EXPECT_EQ(result.first_bad_pass, "source");
  EXPECT_TRUE(says(result.findings.at(0).help, "'overwritten' promises"));
}

TEST(Resume, SaysWhyAMissingBarrierShowsOnlyOnceThreadsAreFused) {
  const CheckResult result = check_of(resume("guard-threads", in_block("block(20, 1, 1) shared(80)", R"(
    shared s: f32[20] at 0 live 0..1
    for t in 0..20 on thread.x { s[t] = in[t] }
    for t in 0..20 on thread.x { out[t] = s[19 - t] })")));
  EXPECT_EQ(result.first_bad_pass, "fuse-threads");
  EXPECT_TRUE(says(result.findings.at(0).help, "the end of each thread loop"));
}

TEST(MadeUpSizes, AreNoFaultBeforeThePassThatRefusesThem) {
  checked("param h: i32 = 5;\noutput out[h];\nout(y) = y;\nout.unroll(y, 3, TailStrategy::ShiftInwards);");
}

TEST(EmittedMlir, ChecksTheSizesThatItIsCalledWith) {
  const Trace trace = from_text(R"(stepwell-loop 1 next simplify
    param n: i32 = 2
    param m: i32 = 2
    inout a: i32[n, n]
    for b in 0..1 on block.x { for i in 0..m*m { a[0, 0] = a[0, 0] + 1 } })");
  const std::string text = generate_mlir(trace).text;
  for (const char* message : {"\"a cannot have a negative extent\"", "\"a would have more than 2100000000 elements\"",
                              "\"m*m is past the limit of 2100000000\""})
    EXPECT_TRUE(says(text, message));
}

}  // namespace
}  // namespace stepwell
