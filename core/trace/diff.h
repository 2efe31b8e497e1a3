#pragma once

#include <string_view>
#include <vector>

#include "core/ir/printer.h"

namespace stepwell {

/// Bytes within Listing::line(), which includes the line's indentation.
struct TextSpan {
  int offset = 0;
  int length = 0;

  bool operator==(const TextSpan&) const = default;
};

struct DiffRow {
  enum class Kind {
    Same,  ///< equal but for indentation; or the format line, whose name of the next pass is no change
    Added,
    Removed,
    Changed,
  };
  Kind kind = Kind::Same;
  /// Indices into Listing::lines; -1 on the side that lacks the line.
  int before = -1;
  int after = -1;
  /// For a changed row, the tokens that differ on each side, in order. One side may have none.
  std::vector<TextSpan> before_spans;
  std::vector<TextSpan> after_spans;
};

struct Diff {
  /// Every line of both listings, once and in order.
  std::vector<DiffRow> rows;
  int added = 0;
  int removed = 0;
  int changed = 0;

  [[nodiscard]] bool empty() const { return added + removed + changed == 0; }
};

/// Aligns lines by origin, then by ancestry, then by text, and ignores indentation: wrapping a body in a loop adds
/// the loop's two lines and leaves the body alone. The listings may come from any two snapshots.
Diff diff(const Listing& before, const Listing& after);
/// The same without the rows' spans, which are half of the work.
Diff diff_of_lines(const Listing& before, const Listing& after);

/// "+3 -1 ~2"; empty for none.
std::string describe_counts(int added, int removed, int changed);

/// Rows [begin, end) of a diff.
struct DiffHunk {
  int begin = 0;
  int end = 0;

  bool operator==(const DiffHunk&) const = default;
};

/// The runs of rows that differ, each with `context` unchanged rows on both sides. What lies between may be folded;
/// a single row never is, since its marker would take as much room.
std::vector<DiffHunk> hunks(const Diff& diff, int context);

}  // namespace stepwell
