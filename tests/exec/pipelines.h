#pragma once

#include "passes/compile.h"
#include "tests/exec/helpers.h"

namespace stepwell::testing {

/// bx is written on line 5, and read on line 6.
constexpr const char* tiled_blur = R"(param w: i32 = 64;
param h: i32 = 16;
input in: f32[w + 2, h + 2];
output out[w, h];
bx(x, y) = (in(x, y) + in(x + 1, y) + in(x + 2, y)) / 3;
out(x, y) = (bx(x, y) + bx(x, y + 1) + bx(x, y + 2)) / 3;
out.gpu_tile(x, y, xo, yo, xi, yi, 32, 8);
bx.compute_at(out, xo).gpu_threads(x, y);
)";

inline Trace lowered(const std::string& text, const CompileOptions& options = {}) {
  Trace trace = compile(SourceFile::from_text("test.pipe", text), options);
  if (trace.failure) throw Error(*trace.failure);
  return trace;
}

inline RunResult run_lowered(const Trace& trace, const RunOptions& options = {}) {
  return simulate(trace.result().program, complete_inputs(trace.result().program), options);
}

}  // namespace stepwell::testing
