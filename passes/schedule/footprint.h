#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/analysis/intervals.h"

namespace stepwell {

/// The coordinates that one load or store can touch, over all the loops around it.
struct Access {
  Origin origin;
  Expr element;
  bool is_write = false;
  std::vector<Interval> box;
};

/// The condition `begin <= var && var < end`.
struct Confinement {
  Var var;
  Range range;
};
std::optional<Confinement> as_confinement(const Expr& condition);

/// What the elements of each buffer can hold, for coordinates that are computed from data.
class ValueBounds {
 public:
  explicit ValueBounds(const Program& program);
  [[nodiscard]] Interval of(const Buffer& buffer) const;

 private:
  std::unordered_map<Buffer, Interval> known_;
};

/// Collects the accesses that statements make to some buffers, in terms of the variables outside those statements.
class Footprints {
 public:
  /// `is_fixed` tells whether a load of one fixed element may itself appear in a bound. Without it, none may.
  Footprints(const Prover& prover, const ValueBounds& values, std::function<bool(const Buffer&)> is_fixed = {});

  /// See Intervals::abbreviate.
  void abbreviate_by(std::function<Expr(const Expr&)> name) { intervals_.abbreviate = std::move(name); }
  void watch(const Buffer& buffer) { accesses_[buffer]; }
  /// For a let that the statements can see, but the place that will use their footprint cannot.
  void hide(const Let& let) { intervals_.define(let.var, let.value); }
  void add(const Stmt& stmt);
  [[nodiscard]] const std::vector<Access>& of(const Buffer& buffer) const { return accesses_.at(buffer); }
  /// The smallest that holds every access to these buffers so far; empty if there is none.
  [[nodiscard]] std::vector<Interval> box(const std::vector<Buffer>& buffers) const;

 private:
  void add(const Block& block, const Expr& condition);
  void limit_tiles(const For& loop);
  void assume(const Expr& condition);
  void record(const Stmt& stmt, const Expr& element, bool is_write);

  const Prover& prover_;
  Intervals intervals_;
  std::unordered_map<Buffer, std::vector<Access>> accesses_;
};

}  // namespace stepwell
