#pragma once

#include <vector>

#include "core/exec/run.h"

namespace stepwell::test {

/// Every operation and cast of one type, on every pair of its awkward values. Divisions, shifts, `min` and `max` also
/// get each of those values as a constant, for which there is other code.
class EveryOperation {
 public:
  /// With a vector type, each operation takes that many pairs at once.
  explicit EveryOperation(Type type);

  /// A loop on the host.
  [[nodiscard]] Program as_loop() const;
  /// A kernel, with its copies and its launch.
  [[nodiscard]] Program as_kernel() const;
  [[nodiscard]] const Inputs& inputs() const { return inputs_; }

  enum class Zeros { Exact, EitherInMinAndMax };
  /// Expects the very bits that core/ir/arithmetic.h gives, but takes any NaN for another.
  void expect_right(const RunResult& result, Zeros zeros = Zeros::Exact) const;

 private:
  [[nodiscard]] Program declarations() const;
  [[nodiscard]] Block body(const Expr& step) const;

  Var a_;
  Var b_;
  Buffer operands_;
  int lanes_;
  int pairs_ = 0;
  /// For each of types::all, an output and the expressions that fill it, one after another.
  std::vector<std::pair<Buffer, std::vector<Expr>>> outputs_;
  Inputs inputs_;
};

}  // namespace stepwell::test
