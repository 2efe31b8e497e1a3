#pragma once

#include <string>
#include <vector>

#include "core/ir/pipeline.h"
#include "core/support/error.h"

namespace stepwell::pipe_frontend {

/// A loop's name as a directive gives it.
struct LoopName {
  std::string text;
  SourceRange where;
};

/// Reshapes the loops of one definition, and refuses whatever could change its result.
class LoopSchedule {
 public:
  LoopSchedule(Function& function, size_t definition);

  void split(const LoopName& whole, const LoopName& outer, const LoopName& inner, const Expr& factor,
             SourceRange where);
  void fuse(const LoopName& inner, const LoopName& outer, const LoopName& fused, SourceRange where);
  /// The named loops, innermost first, take the places that they hold between them.
  void reorder(const std::vector<LoopName>& names, SourceRange where);
  void mark(const LoopName& name, LoopKind kind, SourceRange where);

 private:
  [[nodiscard]] size_t position(const LoopName& name) const;
  [[nodiscard]] bool is_ordered(const Var& var) const;
  void check_free(const LoopName& name, const std::vector<size_t>& replaced) const;
  [[nodiscard]] Error would_reorder(const Var& first, const Var& second, SourceRange where) const;

  Definition& definition_;
  /// "f", or "f.update(0)".
  std::string title_;
  std::string function_;
  /// The reduction loops whose iterations may touch the same element, innermost first.
  std::vector<Var> ordered_;
  /// Whether any order of those gives exactly the same result.
  bool commutes_ = false;
};

}  // namespace stepwell::pipe_frontend
