#pragma once

// For tests of the passes that work on one block's stages.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "core/exec/simulator.h"
#include "tests/passes/helpers.h"

namespace stepwell::testing {

/// Lowers a kernel from pack-shared on. Its grid is bx in 0..3 and by in 0..2.
inline Trace lower_kernel(const std::string& block, const std::string& body, const CompileOptions& options = {}) {
  const std::string text = fmt::format(
      "stepwell-loop 1 next pack-shared\nparam w: i32 = 20\ninput in: i32[4096]\ninout out: i32[4096]\n"
      "gpu k block({}) {{ for by in 0..2 on block.y {{ for bx in 0..3 on block.x {{\n{}\n}} }} }}",
      block, body);
  return compile(SourceFile::from_text("test.loop", text), options);
}

/// A stage over `x`.
inline std::string stage(int threads, const std::string& body) {
  return fmt::format("for x in 0..{} on thread.x {{ {} }}\n", threads, body);
}

inline const KernelFacts& kernel_of(const Trace& trace) {
  return trace.result().facts->kernels.at(0);
}

inline RunResult run_checked(const Program& program, Inputs given = {}) {
  return simulate(program, complete_inputs(program, std::move(given)), {.checks = true, .workers = 1});
}

/// Even a race between stores of one value counts.
inline bool races(const Program& program) {
  return std::ranges::count(run_checked(program).findings, FindingKind::Race, &Finding::kind) > 0;
}

}  // namespace stepwell::testing
