#pragma once

#include <span>
#include <string>

#include "core/analysis/prover.h"
#include "core/trace/pass.h"

namespace stepwell {

/// The buffers that a marker's loops compute: one, or a tuple's components.
std::vector<Buffer> components_of(const Produce& produce);

/// One side of a coordinate.
struct Cut {
  int dimension = 0;
  Expr limit;
  /// Whether coordinates from `limit` on are kept; if not, those below it are.
  bool keeps_upper = true;
};

/// All the definitions of one function, in the block where they stand side by side.
class Producer {
 public:
  /// The producers among the block's own statements. Cutting one edits the block.
  static std::vector<Producer> all_in(Block& block);

  [[nodiscard]] std::span<Stmt> definitions() const { return definitions_; }
  [[nodiscard]] const Produce& last() const { return *definitions_.back().as<Produce>(); }
  [[nodiscard]] const Origin& origin() const { return definitions_.front().origin(); }
  [[nodiscard]] bool has_updates() const { return definitions_.size() > 1; }
  /// Its buffer's name, or those of a tuple's components.
  [[nodiscard]] std::string name() const;

  /// Why the values at some coordinates of this dimension cannot be computed without the others; empty if they can.
  [[nodiscard]] std::string obstacle_to_cutting(int dimension) const;
  /// Leaves out the stores on the far side of the cut: by shortening loops where it can, and else by a guard.
  /// Returns whether it left out any.
  bool cut(const Cut& cut, const Prover& prover, PassContext& context) const;

 private:
  explicit Producer(std::span<Stmt> definitions) : definitions_(definitions) {}

  std::span<Stmt> definitions_;
};

}  // namespace stepwell
