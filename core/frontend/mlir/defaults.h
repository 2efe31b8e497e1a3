#pragma once

#include "core/frontend/mlir/importer.h"

namespace stepwell::ml {

/// Gives each param that the user has not set a value with which the function runs within its arrays, and says so.
void choose_defaults(Imported& imported, const Cancellation& cancellation);

}  // namespace stepwell::ml
