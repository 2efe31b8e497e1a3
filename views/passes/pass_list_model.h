#pragma once

#include <map>
#include <optional>

#include "core/exec/check.h"
#include "views/session/session.h"

namespace stepwell {

/// A rewritten line counts on both sides, as in a unified diff.
struct LineCounts {
  int added = 0;
  int removed = 0;

  bool operator==(const LineCounts&) const = default;
};
using LineCountsByPass = std::map<std::string, LineCounts>;

/// Prints and compares every snapshot, so it belongs in the background.
LineCountsByPass count_changed_lines(const Trace& trace, const Cancellation& cancellation = {});

struct PassRow {
  enum class State { Heading, Changed, Unchanged, Skipped, Failed, NotReached };

  [[nodiscard]] bool has_snapshot() const { return state >= State::Changed && state <= State::Skipped; }
  [[nodiscard]] bool takes_cursor() const { return has_snapshot() || state == State::Failed; }

  bool operator==(const PassRow&) const = default;

  State state = State::Heading;
  /// Of the pass or, for a heading, the phase.
  std::string name;
  /// Null for a heading and for `source`.
  const Pass* pass = nullptr;
  std::optional<LineCounts> lines;
  double milliseconds = 0;
  std::optional<Verdict> verdict;
};

struct PassFilter {
  /// Looked for in names and summaries, in any case.
  std::string text;
  bool hide_unchanged = false;
};

/// The rows of the pass list. The current pass, and one that is skipped or failed, is never hidden as unchanged.
std::vector<PassRow> pass_rows(const Session& session, const LineCountsByPass& counts, const PassFilter& filter = {});

}  // namespace stepwell
