#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "core/frontend/pipe/environment.h"

namespace stepwell::pipe_frontend {

/// The functions that `f.in()` and `f.in(g)` make: copies of `f` that stand between it and its callers.
class Wrappers {
 public:
  explicit Wrappers(Environment& environment) : environment_(environment) {}

  /// With no callers, for all that have no wrapper of their own. Asking again gives the same function.
  NamedFunction& of(const NamedFunction& wrapped, const std::vector<const NamedFunction*>& callers, SourceRange where);
  NamedFunction& of(const Argument& input, const std::vector<const NamedFunction*>& callers, SourceRange where);

  /// Once the schedule is complete, makes each caller call its wrapper.
  void redirect_calls();

 private:
  struct Wrapper {
    NamedFunction* named = nullptr;
    SourceRange where;
    /// Whom it was made for, and whether each has turned out to need it.
    std::map<std::string, bool> callers;
  };
  struct Wrapped {
    std::string name;
    std::vector<Buffer> components;
    std::vector<Wrapper> wrappers;
    /// The functions that called it before any wrapper came between.
    std::vector<std::string> callers;
  };

  NamedFunction& wrap(Wrapped fresh, const std::vector<Var>& vars, const std::vector<const NamedFunction*>& callers,
                      SourceRange where);
  /// The buffer that `caller` is to read in place of this one. It may use the wrappers of `owner`, of which it is part.
  Buffer stand_in(const Buffer& buffer, const NamedFunction& caller, const std::string& owner);

  Environment& environment_;
  std::deque<Wrapped> wrapped_;
  std::unordered_map<Buffer, Wrapped*> by_component_;
};

}  // namespace stepwell::pipe_frontend
