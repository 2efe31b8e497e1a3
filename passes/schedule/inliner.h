#pragma once

#include <unordered_map>
#include <vector>

#include "core/ir/pipeline.h"
#include "core/trace/pass.h"

namespace stepwell {

/// One component of a function that is to be inlined.
struct InlinedFunction {
  const Definition* definition = nullptr;
  Expr value;
};
using InlinedFunctions = std::unordered_map<Buffer, InlinedFunction>;

using CallCounts = std::unordered_map<Buffer, double>;

struct Inlined {
  /// Values that are needed more than once.
  Block lets;
  std::vector<Expr> exprs;
  /// How many different calls to each function were replaced.
  CallCounts expansions;
};

/// Replaces calls by their definitions. Equal calls are expanded once and named, so a chain of stencils grows
/// with the square of its length rather than exponentially. `nodes` counts towards the limit across calls.
Inlined inline_calls(const std::vector<Expr>& exprs, const InlinedFunctions& functions, const Origin& caller,
                     int64_t& nodes, PassContext& context);

}  // namespace stepwell
