#pragma once

#include "core/ir/pipeline.h"
#include "core/ir/traverse.h"

namespace stepwell {

/// Every call that a definition makes: in its coordinates, its values and its domain's condition.
inline void for_each_call(const Definition& definition, FunctionRef<void(const Expr&)> action) {
  for (const Expr& index : definition.indices) for_each_load(index, action);
  for (const Expr& value : definition.values) for_each_load(value, action);
  if (definition.domain && definition.domain->predicate) for_each_load(definition.domain->predicate, action);
}

}  // namespace stepwell
