#pragma once

#include <map>
#include <tuple>

#include "core/exec/finding.h"
#include "core/support/function_ref.h"

namespace stepwell::exec {

/// One worker's findings. Only the first of a kind at one place is put into words; the rest are counted.
class FindingsLog {
 public:
  struct Entry {
    /// The block that met it first, so that a report does not depend on which worker ran which block.
    int64_t block = 0;
    Finding finding;
  };

  /// `describe` fills in all but the kind and the severity.
  void add(const void* place, FindingKind kind, Severity severity, FunctionRef<void(Finding&)> describe) {
    const auto [known, is_new] = places_.try_emplace({place, kind, severity}, entries.size());
    if (!is_new) {
      ++entries[known->second].finding.count;
      return;
    }
    entries.push_back({current_block, {.kind = kind, .severity = severity}});
    describe(entries.back().finding);
  }

  int64_t current_block = 0;
  std::vector<Entry> entries;

 private:
  std::map<std::tuple<const void*, FindingKind, Severity>, size_t> places_;
};

}  // namespace stepwell::exec
