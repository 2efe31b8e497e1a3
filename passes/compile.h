#pragma once

#include "core/trace/driver.h"

namespace stepwell {

/// Lowers a `.pipe`, `.c` or `.mlir` file, or resumes lowering a `.loop` file or Halide's `.stmt`; the path's extension
/// tells which. Never throws: what went wrong is in Trace::failure, after the snapshots that were made.
Trace compile(SourceFile source, const CompileOptions& options = {});

/// Every pass of the `.pipe` route, in order.
std::span<const Pass> pipe_route();
/// The same for C, and for MLIR.
std::span<const Pass> c_route();
std::span<const Pass> mlir_route();

/// Those three, perhaps with passes added.
struct Routes {
  std::span<const Pass> pipe = pipe_route();
  std::span<const Pass> c = c_route();
  std::span<const Pass> mlir = mlir_route();
};

Trace compile_on(const Routes& routes, SourceFile source, const CompileOptions& options);

}  // namespace stepwell
