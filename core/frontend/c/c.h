#pragma once

// Reads one function of a C file as loops, without running anything. docs/c.md says what is accepted.

#include <string>
#include <vector>

#include "core/trace/driver.h"

namespace stepwell {

/// A loop whose iterations the user has declared independent.
struct IndependentLoop {
  Origin loop;
  /// "#pragma omp parallel for".
  std::string pragma;
  /// What its clauses name. The word does not cover these, for OpenMP would give each thread a copy.
  std::vector<Buffer> excepted;
};

/// What must hold where a loop starts for it to run as often as C's does, and is not yet proved.
struct LoopAssumption {
  Origin loop;
  Expr condition;
  /// What happens otherwise: "i would wrap around before it reached its bound".
  std::string failure;
};

/// A param's value, where the file suggests one.
struct ParamHint {
  Var param;
  /// "the call on line 80"; empty if nothing does.
  std::string source;
};

struct CFunction {
  /// The loops as written. An extent that the declaration leaves open is null.
  Program program;
  /// The statements to parallelise, which follow one another in one block.
  std::vector<Origin> region;
  std::vector<IndependentLoop> independent;
  std::vector<LoopAssumption> assumptions;
  /// One for each param.
  std::vector<ParamHint> hints;
  std::vector<Remark> remarks;
};

/// Fills in `choice` even if the function is then refused.
CFunction read_c(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice);

}  // namespace stepwell
