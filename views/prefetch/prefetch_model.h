#pragma once

// The cache lines that one prefetch asks for, against those that the iteration it looks ahead to really touches.
// Both come from evaluating addresses. There are no data, so a condition that depends on data counts as true.

#include <map>
#include <set>

#include "core/trace/trace.h"

namespace stepwell {

struct LineShares {
  /// Fetched and touched, fetched only, and touched only.
  int64_t useful = 0;
  int64_t wasted = 0;
  int64_t missed = 0;

  [[nodiscard]] int64_t total() const { return useful + wasted + missed; }
  bool operator==(const LineShares&) const = default;
};

/// One prefetch directive, in one place.
struct PrefetchSite {
  /// "in at y".
  std::string title;
  Origin origin;
  /// What leads to it, outermost first: lets, allocations, and the loops and conditions around it.
  Block path;
  /// The prefetch with its guard, and then the rest of its loop's body.
  Block statements;
  /// In `path`.
  size_t from = 0;
  Expr offset;
  int line_bytes = 0;
};

/// Empty if the trace has none, or ends before reduce-prefetch.
std::vector<PrefetchSite> find_prefetches(const Trace& trace);

struct PrefetchUse {
  struct Loop {
    std::string name;
    int64_t begin = 0;
    int64_t end = 0;
    int64_t value = 0;
  };

  /// `values` are for the loops around the site, by depth. A loop with none is at its start.
  /// Refuses a site whose loops depend on data, or whose iteration is too long to evaluate.
  PrefetchUse(const Program& program, const PrefetchSite& site, const std::map<int, int64_t>& values,
              const Cancellation& cancellation);

  [[nodiscard]] LineShares shares() const;
  [[nodiscard]] int64_t line_of(int64_t element) const;
  /// "y = 3", for `ahead` iterations on.
  [[nodiscard]] std::string iteration(int64_t ahead) const;
  /// Why the picture may surprise; empty if there is no such reason.
  [[nodiscard]] std::string caveat() const;

  Origin origin;
  Buffer buffer;
  int64_t elements = 0;
  int64_t row_length = 0;
  int64_t line_elements = 0;
  std::vector<Loop> loops;
  /// In `loops`.
  int from = 0;
  int64_t offset = 0;
  /// Lines are numbered from the buffer's start. Those fetched may lie outside it.
  std::set<int64_t> fetched;
  std::set<int64_t> touched;
  std::set<int64_t> touched_elements;
  bool is_reached = false;
  bool has_later_iteration = false;
  bool depends_on_data = false;
  /// The statements that were evaluated.
  int64_t cost = 0;
};

/// One iteration in full, and the shares of others along the `from` loop.
struct PrefetchReport {
  PrefetchReport(const Program& program, const PrefetchSite& site, std::map<int, int64_t> values,
                 const Cancellation& cancellation);

  PrefetchUse use;
  /// By the index of `from`: all of them, or both ends and evenly spaced ones between.
  std::map<int64_t, LineShares> along;
};

}  // namespace stepwell
