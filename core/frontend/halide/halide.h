#pragma once

// Lifts the statement that Halide prints, once its storage is flat, into the loop IR.

#include <map>
#include <string>
#include <vector>

#include "core/trace/pass.h"

namespace stepwell {

/// A last line for a statement from a Halide whose loops are `(var, min, max)`, and not `(var, min, extent)`.
constexpr std::string_view halide_inclusive_loops = "// loops are (var, min, max)";

struct LiftedKernel {
  /// Its function, with the stage if that is an update: "hist.s1".
  std::string name;
  /// Of its outermost block loop.
  int line = 0;
  /// Why it is left out of the program; empty if it is not.
  std::string why_not;
};

struct LiftedStatement {
  /// Host and device share one address space in it, and vectors are written out lane by lane.
  Program program;
  /// In the order of the text.
  std::vector<LiftedKernel> kernels;
  /// A warning for each thing that is left out, and notes on what was assumed.
  std::vector<Remark> remarks;
  /// Whether nothing is left out.
  bool is_whole = true;
};

using HalideValues = std::map<std::string, std::string>;

/// From before Halide fuses its thread loops. A scalar or a size that `values` lacks gets one that covers a few tiles.
LiftedStatement lift_halide(const SourceFile& source, const HalideValues& values);

/// From just after: each kernel is a thread body, with Halide's own block, arena and barriers. Its accesses to the
/// arena have no types, so they take those of the same accesses in `unfused`.
LiftedStatement lift_fused_halide(const SourceFile& source, const SourceFile& unfused, const HalideValues& values);

}  // namespace stepwell
