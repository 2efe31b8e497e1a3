#include "core/log/dump_changes.h"

#include "core/log/text_diff.h"

namespace stepwell {

using Change = History::Change;

DumpChange DumpChange::of(int dump, const Diff& diff, bool has_both, bool is_certain) {
  return {dump,
          diff.empty() && has_both ? Change::No
          : is_certain             ? Change::Yes
                                   : Change::Unknown,
          std::array{diff.added, diff.removed, diff.changed}};
}

std::string DumpChange::describe(const Log& log) const {
  const Dump& own = log.dumps[dump];
  if (own.has_failed || own.is_cut_short) return own.has_failed ? "failed" : "cut short";
  if (own.kind == DumpKind::Missing) return "no text";
  if (change != Change::Yes) return change == Change::No ? "no change" : "?";
  if (!lines) return "changed";
  const std::string counts = describe_counts((*lines)[0], (*lines)[1], (*lines)[2]);
  return !counts.empty() ? counts : log.has_only_befores ? "last" : "first";
}

bool is_small(const Log& log) {
  return log.file->size() <= uint64_t{8} << 20;
}

std::vector<DumpChange> changes_in(const History& history, bool compares, const Cancellation& cancellation) {
  std::vector<DumpChange> changes;
  changes.reserve(history.dumps().size());
  for (const int dump : history.dumps()) {
    DumpChange& own = changes.emplace_back(DumpChange{dump, history.change_of(dump)});
    if (!compares) continue;
    cancellation.check();
    own.lines = {0, 0, 0};
    if (own.change == Change::No) continue;
    History::Texts texts = history.texts_of(dump);
    const TextDiff compared(history.log().dumps[dump].format, std::move(texts.before), std::move(texts.after));
    own = DumpChange::of(dump, compared.diff, texts.has_both, texts.is_certain);
  }
  return changes;
}

}  // namespace stepwell
