#pragma once

// Bounds by reasoning can be loose. Trying every iteration is exact, and cheap where the loops count blocks.

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/analysis/prover.h"
#include "core/ir/evaluate.h"

namespace stepwell {

/// An i32 expression, with the lets and loops that it depends on, outermost first. Guards are left out.
struct LoopSweep {
  Expr value;
  std::vector<Stmt> declarations;

  [[nodiscard]] bool reads_memory() const;
  [[nodiscard]] int loops() const;
  /// The largest value in any iteration, or 0 if that is more. It stops at `ceiling`, a known bound, and gives that.
  /// Nothing if it needs memory or a variable that `bindings` lacks, or takes too long.
  [[nodiscard]] std::optional<int64_t> largest(const Bindings& bindings, int64_t ceiling = INT64_MAX) const;
  /// An upper bound by intervals, free of the declared variables; null if there is none.
  [[nodiscard]] Expr bound(const Prover& prover) const;
};

/// The statement that declares each variable.
class Declarations {
 public:
  /// A let or a loop; nothing for other statements. Outer ones come first.
  void learn(const Stmt& stmt);
  [[nodiscard]] LoopSweep sweep(const Expr& value) const;

 private:
  std::vector<Stmt> statements_;
  std::unordered_map<Var, size_t> places_;
};

}  // namespace stepwell
