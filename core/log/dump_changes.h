#pragma once

#include <array>
#include <optional>

#include "core/log/history.h"
#include "core/trace/diff.h"

namespace stepwell {

/// What one dump's pass did.
struct DumpChange {
  /// From the difference of its texts.
  static DumpChange of(int dump, const Diff& diff, bool has_both, bool is_certain);

  /// "+3 -1", "no change", "cut short", …
  [[nodiscard]] std::string describe(const Log& log) const;

  int dump = 0;
  History::Change change = History::Change::Unknown;
  /// Lines added, removed and changed; nothing until the texts have been compared.
  std::optional<std::array<int, 3>> lines;
};

/// Whether all its dumps can be compared in about a second.
bool is_small(const Log& log);

/// For each dump of the history. Unless it `compares`, that is what the index tells.
std::vector<DumpChange> changes_in(const History& history, bool compares, const Cancellation& cancellation = {});

}  // namespace stepwell
