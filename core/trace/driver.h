#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "core/support/function_ref.h"
#include "core/trace/trace.h"

namespace stepwell {

/// The functions of a file that could be lowered, and the one that is.
struct FunctionChoice {
  std::vector<std::string> candidates;
  std::string chosen;
};

struct CompileOptions {
  /// `--set`: values of params and consts, as text.
  std::map<std::string, std::string> values;
  /// `--skip`: pass names.
  std::set<std::string> skip;
  /// `--option`: "PASS.KEY" to its value.
  std::map<std::string, std::string> pass_options;
  const Architecture* architecture = &default_architecture();
  Cancellation cancellation;
  /// For C: `-I`, and `-D` as "NAME" or "NAME=VALUE". For C and MLIR: `--function`.
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;
  std::string function;
};

/// `compile` in passes/compile.h, for the code that cannot include it.
using Compiler = std::function<Trace(SourceFile, const CompileOptions&)>;

/// Reads the source with `parse`, then runs `passes` from the one that the program names as next. Times each pass,
/// verifies its result and keeps it. Never throws: what went wrong is in Trace::failure. `passes` must outlive the
/// trace.
Trace run_passes(SourceFile source, FunctionRef<Snapshot(const SourceFile&)> parse, std::span<const Pass> passes,
                 const CompileOptions& options);

}  // namespace stepwell
