#pragma once

#include "core/frontend/mlir/tree.h"
#include "core/trace/driver.h"

namespace stepwell::ml {

/// Has MLIR parse the part of the file that holds the function named `wanted`, or the first likely one.
Module parse(const SourceFile& source, const std::string& wanted, FunctionChoice& choice, std::vector<Remark>& remarks);

/// What would turn an operation that Stepwell does not import into some that it does; may be empty.
std::string remedy_for(std::string_view operation);

}  // namespace stepwell::ml
