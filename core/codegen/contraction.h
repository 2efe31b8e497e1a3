#pragma once

#include <unordered_set>

#include "core/ir/program.h"

namespace stepwell {

/// Whether an FMA may stand for a product and a sum of this type. The last bit of an f16 is too large to give away.
constexpr bool may_contract(Type type) {
  return type.is_float() && type.bits >= 32;
}

/// The float variables and buffers whose values may reach a comparison or a cast to an integer or an f16, through any
/// number of lets, buffers, copies and launches.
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
