#pragma once

#include <vector>

#include "core/trace/trace.h"

namespace stepwell {

/// Some statements, or some lines of the source. Every view lights up the relatives of one.
struct Selection {
  static Selection of(Origin origin);
  static Selection of_line(int line);
  /// Its subjects or, if it has none, its source lines.
  static Selection of(const Remark& remark);

  [[nodiscard]] bool empty() const { return origins.empty() && !source.known(); }
  /// Whether this very statement is selected, or stands on a selected line of the source.
  [[nodiscard]] bool holds(const Origin& origin) const;
  /// Whether a statement was made from the selection, or the selection from it. A null origin has no relatives.
  [[nodiscard]] bool relates_to(const Origin& origin) const;
  /// Whether these source lines are selected, or are where a selected statement comes from.
  [[nodiscard]] bool relates_to(SourceRange range) const;
  /// The source range to scroll to; unknown if there is none.
  [[nodiscard]] SourceRange where() const;

  bool operator==(const Selection&) const = default;

  std::vector<Origin> origins;
  /// Only its lines count.
  SourceRange source;
};

/// The same selection in a trace of the edited source, where every origin is a new object.
Selection carry_over(const Selection& selection, const Trace& from, const Trace& to);

}  // namespace stepwell
