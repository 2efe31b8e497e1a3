#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/frontend/pipe/combiner.h"
#include "core/frontend/pipe/directive.h"

namespace stepwell::pipe_frontend {

/// Reshapes the loops of one definition, and refuses whatever could change its result.
class LoopSchedule {
 public:
  LoopSchedule(Function& function, size_t definition);

  void split(const LoopName& whole, const LoopName& outer, const LoopName& inner, const Expr& factor, Tail tail,
             SourceRange where);
  void fuse(const LoopName& inner, const LoopName& outer, const LoopName& fused, SourceRange where);
  void rename(const LoopName& old_name, const LoopName& new_name, SourceRange where);
  /// The named loops, innermost first, take the places that they hold between them.
  void reorder(const std::vector<LoopName>& names, SourceRange where);
  ScheduledLoop& mark(const LoopName& name, LoopKind kind, SourceRange where);
  /// Puts a loop of one iteration around the others.
  void enclose(const std::string& name, LoopKind kind, SourceRange where);
  void make_atomic(SourceRange where);
  void allow_races() { allows_races_ = true; }
  /// Refuses races and changes of order. It comes last, since `atomic` may follow the directives that need it.
  void finish();

  /// "f", or "f.update(0)".
  [[nodiscard]] const std::string& title() const { return title_; }
  [[nodiscard]] bool has(std::string_view name) const;
  /// Among the definition's loops. Naming `Var::outermost()` brings that loop into being.
  size_t position(const LoopName& name);
  /// Whether it comes from a reduction variable.
  [[nodiscard]] bool is_reduction(const Var& var) const { return reductions_.contains(var); }
  /// For `atomic` and `rfactor`, which may then reassociate floats. Refuses an update that has no combiner.
  const Combiner& reassociate(std::string_view directive, SourceRange where);
  /// Refuses a change of order that the update does not allow.
  void check_order() const;

 private:
  void add(const LoopTransform& transform);
  [[nodiscard]] bool is_ordered(const Var& var) const;
  void check_free(const LoopName& name, const std::vector<size_t>& replaced) const;
  void check_tail(const Var& var, Tail tail, SourceRange where) const;
  void note_reordering(const Var& first, const Var& second, SourceRange where);
  [[nodiscard]] Error would_race(const ScheduledLoop& loop) const;

  Definition& definition_;
  bool is_update_;
  std::string title_;
  std::string function_;
  std::optional<Combiner> combiner_;
  std::unordered_set<Var> reductions_;
  /// The loops that run within a tile, so that going past their end would reach into the next.
  std::unordered_set<Var> in_tile_;
  /// The reduction loops whose iterations may touch the same element, innermost first.
  std::vector<Var> ordered_;
  /// The first change to their order.
  std::optional<Error> reordering_;
  /// Where a directive named each loop to mark it.
  std::unordered_map<Var, SourceRange> marked_;
  bool is_atomic_ = false;
  bool allows_races_ = false;
};

}  // namespace stepwell::pipe_frontend
