#pragma once

// Reads one function of an MLIR file as loops. docs/mlir.md says what is accepted.

#include <vector>

#include "core/trace/driver.h"

namespace stepwell {

struct MlirFunction {
  /// Its params have the values of CompileOptions::values.
  Program program;
  std::vector<Remark> remarks;
};

/// Fills in `choice` even if the function is then refused.
MlirFunction read_mlir(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice);

}  // namespace stepwell
