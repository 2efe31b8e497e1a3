#include "core/trace/unified_diff.h"

namespace stepwell {

std::vector<UnifiedLine::Piece> UnifiedLine::pieces() const {
  std::vector<Piece> all;
  size_t done = 0;
  for (const TextSpan& span : spans) {
    all.push_back({text.substr(done, span.offset - done)});
    all.push_back({text.substr(span.offset, span.length), true});
    done = span.offset + span.length;
  }
  all.push_back({text.substr(done)});
  return all;
}

std::vector<UnifiedLine> unified_lines(const Listing& before, const Listing& after, const Diff& change, int context) {
  using Kind = UnifiedLine::Kind;
  std::vector<UnifiedLine> lines;
  std::vector<UnifiedLine> added;
  int shown = 0;
  const auto end_run = [&] {
    lines.insert(lines.end(), added.begin(), added.end());
    added.clear();
  };
  const auto fold_up_to = [&](int row) {
    if (row > shown) lines.push_back({.kind = Kind::Folded, .folded = row - shown});
  };
  for (const DiffHunk& hunk : hunks(change, context)) {
    fold_up_to(hunk.begin);
    for (const DiffRow& row : std::span(change.rows).subspan(hunk.begin, hunk.end - hunk.begin)) {
      if (row.kind == DiffRow::Kind::Same) {
        end_run();
        lines.push_back({Kind::Same, after.line(row.after)});
        continue;
      }
      if (row.before >= 0) lines.push_back({Kind::Removed, before.line(row.before), row.before_spans});
      if (row.after >= 0) added.push_back({Kind::Added, after.line(row.after), row.after_spans});
    }
    end_run();
    shown = hunk.end;
  }
  fold_up_to(static_cast<int>(change.rows.size()));
  return lines;
}

}  // namespace stepwell
