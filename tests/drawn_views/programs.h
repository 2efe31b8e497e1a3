#pragma once

// Programs and runs that the tests of the drawn views share.

#include <string>

#include "passes/compile.h"
#include "views/session/runs.h"

namespace stepwell::test {

/// 3×5 blocks of 32×10 threads. The last column of tiles is 6 wide, and the last row 5 high.
inline const std::string blur = R"(const rows = 8 in {4, 8, 16};
param w: i32 = 70;
param h: i32 = 37;
input in: f32[w + 2, h + 2];
output out[w, h];
bx(x, y) = (in(x, y) + in(x + 1, y) + in(x + 2, y)) / 3;
out(x, y) = (bx(x, y) + bx(x, y + 1) + bx(x, y + 2)) / 3;
out.gpu_tile(x, y, xo, yo, xi, yi, 32, rows);
bx.compute_at(out, xo).gpu_threads(x, y);
)";

/// `soft` reaches one element past `out` on the left and on the right.
inline const std::string two_kernels = R"(param w: i32 = 45;
param h: i32 = 19;
input in: u8[w, h];
output out[w, h];
edge = repeat_edge(in);
soft(x, y) = edge(x, y) / 2;
out(x, y) = soft(x - 1, y) + soft(x + 1, y);
soft.compute_root().gpu_tile(x, y, xo, yo, xi, yi, 16, 4);
out.gpu_tile(x, y, xo, yo, xi, yi, 8, 8);
)";

/// c and d both fit where wide was, which only packing by offsets finds.
inline const std::string two_in_one_gap = R"(input in: f32[131];
output out[128];
wide(x) = f64(in(x)) * 3;
b(x) = f32(wide(x) + wide(x + 1));
c(x) = b(x) + b(x + 1);
d(x) = b(x) - b(x + 1) * 0.5f;
out(x) = c(x) * d(x + 1) + c(x + 1) * d(x);
out.gpu_tile(x, xo, xi, 64);
wide.compute_at(out, xo).gpu_threads(x);
b.compute_at(out, xo).gpu_threads(x);
c.compute_at(out, xo).gpu_threads(x);
d.compute_at(out, xo).gpu_threads(x);
)";

/// Stencils s0, s1, … and then out, in one kernel with tiles of 64.
inline std::string chain(int stages) {
  std::string text = fmt::format("param n: i32 = 200;\ninput in: f32[n + {}];\noutput out[n];\n", stages);
  std::string schedule = "out.gpu_tile(x, xo, xi, 64);\n";
  std::string previous = "in";
  for (int stage = 0; stage < stages; ++stage) {
    const std::string name = stage + 1 == stages ? "out" : fmt::format("s{}", stage);
    text += fmt::format("{0}(x) = {1}(x) + {1}(x + 1);\n", name, previous);
    if (name != "out") schedule += name + ".compute_at(out, xo).gpu_threads(x);\n";
    previous = name;
  }
  return text + schedule;
}

/// Throws if lowering fails.
inline std::shared_ptr<const Trace> lowered(const std::string& text, const CompileOptions& options = {}) {
  auto trace = std::make_shared<const Trace>(compile(SourceFile::from_text("test.pipe", text), options));
  if (trace->failure) throw Error(*trace->failure);
  return trace;
}

/// Made up, to stand for what a GPU would report: 2 MB in, one kernel, and 1 MB out.
inline Execution invented_gpu_run(double kernel_us) {
  using Kind = RunEvent::Kind;
  const Timing kernel = {kernel_us, kernel_us - 1, kernel_us + 4, 21};
  Execution execution{.ran_on = Target::Cuda, .device = "a test's GPU"};
  execution.result.kernels = {{.name = "out", .launches = 1, .threads = 4800, .time = kernel}};
  execution.result.events = {
      {.kind = Kind::CopyToDevice, .name = "in", .bytes = 2'000'000, .time = {{100, 95, 120, 21}}},
      {.name = "out", .grid = {3, 5, 1}, .block = {32, 10, 1}, .time = kernel},
      {.kind = Kind::CopyToHost, .name = "out", .bytes = 1'000'000, .time = {{80, 78, 90, 21}}}};
  return execution;
}

}  // namespace stepwell::test
