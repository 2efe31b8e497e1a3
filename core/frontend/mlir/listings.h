#pragma once

#include "core/frontend/mlir/tree.h"
#include "core/ir/program.h"

namespace stepwell::ml {

/// Gives each line of MLIR's text the origin of the statement that was made from it, so that views can link the two.
std::vector<std::shared_ptr<const Listing>> listings_of(const Module& module, const Block& body);

}  // namespace stepwell::ml
