#pragma once

#include <unordered_set>

#include "core/ir/program.h"

namespace stepwell {

/// The float variables and buffers whose values may reach a comparison or a cast to an integer, through any number of
/// lets, buffers, copies and launches.
///
/// An FMA rounds once where the simulator rounds twice. That moves a float by its last bit, which is allowed, but it
/// can move an integer or an index by a whole step. So whatever is written to these symbols is computed without
/// contraction.
class ExactFloats {
 public:
  explicit ExactFloats(const Program& program);

  template <class Tag>
  [[nodiscard]] bool contains(const Symbol<Tag>& symbol) const {
    return exact_.contains(symbol.identity());
  }

 private:
  std::unordered_set<const void*> exact_;
};

}  // namespace stepwell
