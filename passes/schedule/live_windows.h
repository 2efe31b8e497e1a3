#pragma once

// A buffer's values live only in a scope: the block that computes them or, if they slide, one iteration of the
// outermost loop that they slide along. A value that outlives an iteration is in the producer's box in that one and
// the next. So if no scope spans more than n coordinates, two values that are n apart are never live together.

#include <optional>
#include <unordered_map>
#include <vector>

#include "passes/schedule/storage_sizer.h"

namespace stepwell {

/// How many coordinates of one dimension some statements span.
struct Span {
  /// Null if unbounded.
  Expr extent;
  std::optional<int64_t> most;
  /// Whether a loop between the storage and these statements moves it.
  bool moves = false;
};

struct Windows {
  /// By dimension: that of the allocation, and that of each scope.
  std::vector<Span> whole;
  std::vector<std::vector<Span>> scopes;
  /// Accesses that lie in no scope. With any, nothing is known of how long values live.
  int64_t strays = 0;
  bool has_producer = false;
  bool slides = false;
  /// For each scope, whether the storage would live for fewer stages if it were declared there.
  std::vector<bool> shortens;
};

/// A producer that is stored further out, or storage with a fold that the schedule asks for.
bool may_fold(const Stmt& stmt);

/// For the buffers of all such statements. The sizer is left knowing the whole program.
std::unordered_map<Buffer, Windows> find_windows(const Program& program, StorageSizer& sizer);

}  // namespace stepwell
