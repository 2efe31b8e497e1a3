#pragma once

#include <unordered_set>

#include "core/ir/program.h"

namespace stepwell::ml {

/// Drops the lets that nothing uses, and moves those that are used once into their use, if no store lies between.
Block without_single_use_lets(const Block& body, const std::unordered_set<Var>& kept);

/// Sets Argument::overwritten where the first nest that touches an array plainly fills it.
void mark_overwritten(Program& program);

}  // namespace stepwell::ml
