#pragma once

#include "passes/polyhedral/model/model.h"

namespace stepwell::poly {

/// Whether a sequential loop may share a band with the parallel loops inside it, which tiling would move outwards.
enum class Order { MayChange, AsWritten };

/// Cuts the tree's bands into permutable ones, finds the parallel members, names them, and explains each.
/// It goes by the dependences alone, and refuses a tree that breaks one.
void classify_bands(const State& state, Tree& tree, Order order, PassContext& context);

}  // namespace stepwell::poly
