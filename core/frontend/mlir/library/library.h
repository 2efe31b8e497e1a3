#pragma once

#include <mlir/IR/Operation.h>

#include "core/frontend/mlir/tree.h"

namespace stepwell::ml {

/// Where the reader has put it: a range of the source, under the name of the value if it has one.
SourceRange range_of(mlir::Location location);

/// Fills in Module::symbols and Module::values, with `symbols` in their order.
void copy_symbols(llvm::ArrayRef<mlir::Operation*> symbols, Module& module);

/// The function, the global or the kernel that an operation names; null if it names none.
mlir::Operation* target_of(mlir::Operation* operation);

/// Registers the dialects that Stepwell imports, and those that files often mix with them.
void add_dialects(mlir::DialectRegistry& registry);

/// Replaces each linalg operation on buffers by loops. Returns whether there was any.
bool convert_linalg(mlir::Operation* function);

}  // namespace stepwell::ml
