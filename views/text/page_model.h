#pragma once

// Read-only code as rows of one or two lines, which is what the Diff and Code views show.

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/trace/diff.h"
#include "views/session/selection.h"
#include "views/text/syntax_model.h"

namespace stepwell {

struct PageLine {
  enum class Mark { Absent, Same, Added, Removed };

  /// What a click on it pins.
  [[nodiscard]] Selection selection() const;
  [[nodiscard]] bool relates_to(const Selection& selected) const;

  Mark mark = Mark::Absent;
  std::string_view text;
  int number = 0;
  /// The tokens that changed.
  std::span<const TextSpan> spans;
  /// A line of IR has an origin. A generated line has only a source range.
  const Origin* origin = nullptr;
  SourceRange source;
  /// If it is not the page's.
  std::optional<Language> language;
};

struct PageRow {
  [[nodiscard]] bool differs() const;
  [[nodiscard]] bool relates_to(const Selection& selected) const;

  std::array<PageLine, 2> sides;
  /// If not empty, the row stands for these rows of a diff, which are folded away.
  DiffHunk folded;
  [[nodiscard]] bool is_fold() const { return folded.end > folded.begin; }
};

struct Page {
  /// Rows [first, last] of one side.
  [[nodiscard]] std::string text(int side, int first, int last) const;
  /// The first row of the next run of changes after `row`, or before it if `direction` is -1; -1 if there is none.
  [[nodiscard]] int next_change(int row, int direction) const;
  /// The first row with a relative of the selection, or -1. A statement itself comes before those it was made from.
  [[nodiscard]] int find(const Selection& selection) const;

  Language language = Language::Loop;
  int sides = 1;
  std::vector<PageRow> rows;
  /// Keeps alive what the lines point into.
  std::shared_ptr<const void> owner;
};

/// One part of a line that is too long for its pane.
struct Segment {
  int begin = 0;
  int end = 0;
  int indent = 0;

  bool operator==(const Segment&) const = default;
};

/// Breaks after a space where it can, and indents the later parts under the first. There is always one segment.
std::vector<Segment> wrap_line(std::string_view text, int columns);

}  // namespace stepwell
