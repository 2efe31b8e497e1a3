#pragma once

// Which elements of a small buffer each thread of a block may touch, found by trying every thread.

#include <unordered_map>
#include <vector>

#include "core/analysis/linear.h"
#include "core/ir/traverse.h"
#include "passes/gpu/stages.h"

namespace stepwell {

/// A thread's index on each axis.
using ThreadPosition = std::array<int, 3>;

/// One load or store, or one lane of a vector one.
struct Touch {
  const Stmt* stmt = nullptr;
  const Stage* stage = nullptr;
  bool is_write = false;
  /// A read in a store to the same element, which passes the value on to no other.
  bool feeds_itself = false;
  /// As written.
  Expr index;
  /// The index in terms of Touches::threads and of `choices`; null if it has no bounds.
  Expr offset;
  /// Serial loops' indices, and values that cannot be known here, with the ranges they may take.
  std::vector<std::pair<Var, ConstantRange>> choices;
  /// Each is at most 0 wherever the access is made.
  std::vector<Expr> guards;
  ThreadPosition extents = {1, 1, 1};
};

class Touches {
 public:
  /// The outline must outlive this.
  Touches(Region& region, const BlockOutline& outline, const Buffer& buffer);

  /// Collects the touches again, with every variable of their guards as a choice, the blocks' indices among them.
  /// That rules out more, and takes many more tries.
  void heed_whole_guards();

  /// The index with its lets expanded, and `threads` in place of each stage's own variables.
  [[nodiscard]] Expr in_common_terms(const Expr& index) const;
  /// The terms of an offset that depend on nothing but the thread.
  [[nodiscard]] Linear thread_part(const Expr& offset) const;
  [[nodiscard]] bool depends_on_thread(const Expr& expr) const;

  /// Calls `action` with each value that `expr` takes over a touch's choices, and over its threads unless
  /// `one_thread` is set, in which case guards are ignored. Returns false, having stopped, if the budget runs out or
  /// a value cannot be worked out.
  bool for_each_value(const Touch& touch, const Expr& expr, bool one_thread,
                      FunctionRef<void(ThreadPosition, int64_t)> action);

  std::array<Var, 3> threads = {Var("thread.x"), Var("thread.y"), Var("thread.z")};
  /// Serial loops are counted from 0, by variables of their own. This gives each in terms of its loop's.
  Substitution trips;
  /// Writes first, and without repeats.
  std::vector<Touch> all;

 private:
  void collect_stages();
  void collect(const Block& block);
  void add(const Stmt& stmt, const Expr& index, bool is_write);
  [[nodiscard]] Expr with_choices(const Expr& expr, Touch& touch) const;
  void add_guard(const Linear& form, Touch& touch) const;
  [[nodiscard]] bool is_known(const Expr& expr, const Touch& touch) const;

  Region& region_;
  const BlockOutline& outline_;
  Buffer buffer_;
  Substitution expanded_;
  std::vector<Expr> conditions_;
  Touch current_;
  std::unordered_multimap<size_t, size_t> by_offset_;
  int64_t budget_ = 4'000'000;
  bool has_whole_guards_ = false;
};

}  // namespace stepwell
