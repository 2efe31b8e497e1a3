#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ir/printer.h"
#include "core/trace/pass.h"

namespace stepwell {

/// The program after one pass. Safe to read from several threads.
class Snapshot {
 public:
  Snapshot();

  /// Printed when first asked for.
  [[nodiscard]] const Listing& listing() const;

  std::string name;
  /// Null for `source`.
  const Pass* pass = nullptr;
  Program program;
  std::vector<Remark> remarks;
  /// Everything known so far; never null.
  std::shared_ptr<const Facts> facts;
  bool changed = false;
  bool skipped = false;
  /// The pass and the verification of its result; for `source`, parsing.
  double milliseconds = 0;

 private:
  struct Text;
  std::shared_ptr<Text> text_;
};

/// The record of one compilation, which the window and the command line both read.
struct Trace {
  SourceFile source;
  const Architecture* architecture = &default_architecture();
  /// Every pass that was to run, including those after a failure. snapshots[i + 1] is the result of route[i].
  std::span<const Pass> route;
  /// Keeps a route with added passes alive.
  std::shared_ptr<const void> route_owner;
  /// `source` first. Empty if the source could not be read, or the options were refused.
  std::vector<Snapshot> snapshots;
  /// Why lowering stopped early. Where there are snapshots, the pass that failed is route[snapshots.size() - 1].
  std::optional<Error> failure;
  /// For C and MLIR: the functions that could be lowered, and the one that was. Known even if that one was refused.
  std::vector<std::string> functions;
  std::string function;

  /// Null if no snapshot has this name.
  [[nodiscard]] const Snapshot* find(std::string_view name) const;
  /// Throws the failure if lowering stopped before this pass, and refuses an unknown name with a suggestion.
  [[nodiscard]] const Snapshot& after(std::string_view name) const;
  /// The fully lowered program. Throws the failure, if any.
  [[nodiscard]] const Snapshot& result() const;
};

}  // namespace stepwell
