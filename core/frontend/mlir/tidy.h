#pragma once

#include <unordered_set>

#include "core/ir/stmt.h"

namespace stepwell::ml {

/// Drops the lets that nothing uses, and moves those that are used once into their use, if no store lies between.
/// The `kept` stay in any case. Those `across_calls` stay if they read memory, so that a finding about the read names
/// the function that makes it.
Block without_single_use_lets(const Block& body, const std::unordered_set<Var>& kept,
                              const std::unordered_set<Var>& across_calls);

}  // namespace stepwell::ml
