#pragma once

#include <span>

#include "core/trace/diff.h"

namespace stepwell {

/// One line of a diff in a single column. It points into the listings and the diff.
struct UnifiedLine {
  enum class Kind { Same, Removed, Added, Folded };
  struct Piece {
    std::string_view text;
    bool differs = false;
  };

  /// The text, cut at the tokens that differ.
  [[nodiscard]] std::vector<Piece> pieces() const;

  Kind kind = Kind::Same;
  std::string_view text;
  std::span<const TextSpan> spans;
  /// How many unchanged lines a folded one stands for.
  int folded = 0;
};

/// In each run of changes the old lines come first, so that both versions read as code.
std::vector<UnifiedLine> unified_lines(const Listing& before, const Listing& after, const Diff& change, int context);

}  // namespace stepwell
