#pragma once

// What Stepwell can say of the programs in a log: Halide's kernels beside its own, and whether MLIR's passes agree.

#include <functional>

#include "core/exec/check.h"
#include "core/log/dump_source.h"
#include "core/log/history.h"
#include "core/trace/driver.h"

namespace stepwell {

struct ReviewOptions {
  Compiler compile;
  CompileOptions compiling;
  RunOptions run;
  uint64_t seed = default_seed;
  /// Input names to files.
  std::map<std::string, std::string> input_files;
};

/// Of the first Halide pipeline with kernels: the dump before its threads are fused. Refuses if there is none.
int unfused_dump(const History& history);

struct LogCheck {
  /// Its snapshots are dumps.
  CheckResult result;
  /// What the findings' lines are of.
  SourceFile source;
};

/// Compares the function's results in each dump that the MLIR front end accepts with those in the first.
LogCheck check_mlir_dumps(const History& history, const ReviewOptions& options);

struct KernelReview {
  /// For people: what it is, Halide's figure, and Stepwell's.
  [[nodiscard]] std::vector<std::array<std::string, 3>> rows() const;

  std::string name;
  /// Of its block loop in HalideReview::unfused.
  int line = 0;
  /// What Halide launches, and what Stepwell would. Each is empty if there is a reason beside it.
  std::optional<KernelFacts> halide;
  std::optional<KernelFacts> stepwell;
  std::string why_not_halide;
  std::string why_not_stepwell;
};

/// One pipeline's kernels, from the dumps on either side of "injecting per-block gpu synchronization".
struct HalideReview {
  /// The pipeline is the history's function, or else the log's first with kernels. Refuses if there is none, or if
  /// nothing of it can be lifted.
  HalideReview(const History& history, const ReviewOptions& options);

  /// Simulates the statement before Halide's step, Halide's result and Stepwell's, and compares them.
  [[nodiscard]] LogCheck check(const ReviewOptions& options) const;
  /// Of such a check, in one sentence.
  [[nodiscard]] std::string summary_of(const CheckResult& check) const;

  std::string pipeline;
  std::string unfused_name;
  std::string fused_name;
  SourceFile unfused;
  SourceFile fused;
  /// Stepwell's lowering of the first; it has at least its `source`.
  std::shared_ptr<const Trace> trace;
  /// Halide's, if the log has it.
  std::optional<Program> halides_program;
  std::vector<KernelReview> kernels;
  /// Their lines are those of `unfused`.
  std::vector<Remark> remarks;
  /// Whether nothing was left out.
  bool is_whole = true;
};

}  // namespace stepwell
