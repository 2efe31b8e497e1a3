#pragma once

// Questions about single loops that isl answers, for passes that keep no polyhedral model.

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/ir/evaluate.h"
#include "core/support/error.h"

namespace stepwell {

namespace poly {
class Isl;
}

struct LoopDependence {
  /// "a[0, 1] is written at j=1 and read at j=2", with the outermost subscript first.
  std::string witness;
  /// Two such iterations are known to exist. Otherwise they could only not be ruled out.
  bool is_certain = false;
  std::vector<Origin> statements;
};

class LoopAnalyser {
 public:
  LoopAnalyser(const Program& program, Cancellation cancellation);
  ~LoopAnalyser();
  LoopAnalyser(const LoopAnalyser&) = delete;
  LoopAnalyser& operator=(const LoopAnalyser&) = delete;

  /// Nothing if no two iterations touch one element with a write among them. `known` are conditions that hold there.
  [[nodiscard]] std::optional<LoopDependence> carried_by(const Stmt& loop, std::span<const Expr> known) const;

  /// A number of iterations for which the request's map and bound do not reach each iteration exactly once, if there
  /// is one. With `trips`, only that number is tried.
  [[nodiscard]] std::optional<int64_t> badly_covered(const LoopRequest& request, std::optional<int64_t> trips) const;

 private:
  const Program& program_;
  Cancellation cancellation_;
  std::unique_ptr<poly::Isl> isl_;
};

}  // namespace stepwell
