#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/exec/actor.h"
#include "core/ir/scalar.h"
#include "core/support/error.h"

namespace stepwell {

enum class FindingKind { Race, OutOfBounds, Uninitialized, Misaligned, DivergentBarrier, Deadlock, Mismatch };

/// "race", "out-of-bounds", …
std::string_view to_string(FindingKind kind);

/// Something wrong that a run met. Repeats by one statement on one buffer are folded into the first.
struct Finding {
  FindingKind kind = FindingKind::Mismatch;
  /// Severity::Error for a fault, Severity::Note for something harmless.
  Severity severity = Severity::Error;
  /// Empty where no buffer is involved.
  std::string buffer;
  /// The statement or declaration; may be null.
  Origin origin;
  /// Names the element, the thread and the block.
  std::string message;
  std::string help;
  int64_t count = 1;
  /// Set by `check`: the first snapshot that shows it.
  std::string pass;
  /// For a mismatch, the offset of the first wrong element.
  std::optional<int64_t> element;
  /// Who met it and, in a race, who made the other access. For a mismatch, who wrote the element.
  std::vector<Actor> actors;
  /// Set by `check`: the params that it changed, where it was found only with sizes of its own.
  std::map<std::string, Scalar> sizes;

  [[nodiscard]] bool is_fault() const { return severity == Severity::Error; }
  [[nodiscard]] SourceRange where() const { return origin ? origin->source : SourceRange{}; }
  [[nodiscard]] Diagnostic diagnostic() const;
};

/// "w = 33, h = 1".
std::string describe_sizes(const std::map<std::string, Scalar>& sizes);

/// Null if there are only notes.
const Finding* first_fault(const std::vector<Finding>& findings);

/// Appends the finding, or adds its count to that of one which it repeats. Returns its place.
size_t fold_into(std::vector<Finding>& findings, Finding finding);

}  // namespace stepwell
