#include "views/session/heat.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/support/table.h"
#include "core/trace/statement_lines.h"
#include "views/session/runs.h"
#include "views/session/session.h"

namespace stepwell {
namespace {

constexpr HeatMetric all_metrics[] = {
    {"Bank conflicts", [](const Counters& each) { return each.bank_conflicts; }},
    {"Sectors", [](const Counters& each) { return each.global_sectors; }},
    {"Sectors past the ideal", [](const Counters& each) { return each.global_sectors - each.ideal_sectors; }},
    {"Bytes", [](const Counters& each) { return each.shared_bytes + each.global_bytes; }},
    {"Operations", [](const Counters& each) { return each.float_operations + each.integer_operations; }},
    {"Idle lanes", [](const Counters& each) { return each.warps * Architecture::warp_size - each.lanes; }},
    {"Barriers", [](const Counters& each) { return each.barriers; }},
};
constexpr int conflicts_metric = 0;
constexpr int sectors_metric = 1;

std::string abbreviated(int64_t count) {
  if (count < 1000) return std::to_string(count);
  auto value = static_cast<double>(count) / 1000;
  const char* unit = "kMGTPE";
  for (; value >= 999.5; ++unit) value /= 1000;
  return fmt::format("{:.{}f}{}", value, value < 9.95 ? 1 : 0, *unit);
}

std::string describe(const Counters& counters) {
  std::string text = fmt::format("\nActive lanes: {:.0f}% in {} warp runs", 100 * counters.active_share(),
                                 with_commas(counters.warps));
  if (counters.float_operations + counters.integer_operations > 0) {
    text += fmt::format("\nOperations: {} float, {} integer", with_commas(counters.float_operations),
                        with_commas(counters.integer_operations));
  }
  if (counters.shared_requests > 0) {
    text += fmt::format("\nShared memory: {} bytes in {} requests; {} bank conflicts{}",
                        with_commas(counters.shared_bytes), with_commas(counters.shared_requests),
                        with_commas(counters.bank_conflicts), counters.conflicts_estimated ? " (an estimate)" : "");
  }
  if (counters.global_requests > 0) {
    text += fmt::format("\nGlobal memory: {} bytes in {} requests; {} sectors, ideally {}",
                        with_commas(counters.global_bytes), with_commas(counters.global_requests),
                        with_commas(counters.global_sectors), with_commas(counters.ideal_sectors));
  }
  if (counters.barriers > 0) text += "\nBarriers passed: " + with_commas(counters.barriers);
  return text;
}

/// Each origin's lines, in order.
using Copies = std::unordered_map<const OriginNode*, std::vector<int>>;

Copies copies_in(const Listing& listing) {
  Copies copies;
  for (int index = 0; index < std::ssize(listing.lines); ++index) {
    const ListingLine& line = listing.lines[index];
    if (line.role == ListingLine::Role::Statement && line.depth > 0) copies[line.origin.get()].push_back(index);
  }
  return copies;
}

}  // namespace

std::span<const HeatMetric> Heat::metrics() {
  return all_metrics;
}

Heat::Heat(Session& session) : session_(session) {
  connect(&session.runs(), &Runs::changed, this, &Heat::follow_runs);
}

void Heat::follow_runs() {
  std::shared_ptr<const RunRecord> newest;
  for (const std::shared_ptr<const RunRecord>& run : session_.runs().history()) {
    const bool counted = run->execution.ran_on == Target::Sim && !run->execution.result.kernels.empty();
    // A run from an earlier start has no trace, and for a moment neither has a file that is being opened.
    if (counted && run->trace && run->trace == session_.trace() && !session_.stale()) newest = run;
  }
  if (std::exchange(run_, newest) != newest) Q_EMIT changed();
}

int Heat::metric() const {
  if (chosen_) return *chosen_;
  const auto has_conflicts = [](const KernelRun& kernel) { return kernel.bank_conflicts > 0; };
  return run_ && std::ranges::any_of(run_->execution.result.kernels, has_conflicts) ? conflicts_metric : sectors_metric;
}

void Heat::choose_metric(int metric) {
  chosen_ = metric;
  Q_EMIT changed();
}

HeatMargin Heat::margin_of(const std::map<int, Counters>& lines, const std::string& heading) const {
  const auto value_of = all_metrics[metric()].of;
  int64_t most = 1;
  for (const Counters& counters : lines | std::views::values) most = std::max(most, value_of(counters));
  HeatMargin margin;
  for (const auto& [line, counters] : lines) {
    const int64_t value = value_of(counters);
    margin[line] = {value == 0 ? "·" : abbreviated(value), static_cast<double>(value) / static_cast<double>(most),
                    heading + describe(counters)};
  }
  return margin;
}

HeatMargin Heat::in_source() const {
  if (!run_ || metric() == hidden) return {};
  std::map<int, Counters> lines;
  for (const KernelRun& kernel : run_->execution.result.kernels) {
    for (const auto& [line, counters] : by_source_line(kernel.statements)) lines[line] += counters;
  }
  return margin_of(lines, "Simulated counts of this line");
}

HeatMargin Heat::in_listing(const Snapshot& snapshot) const {
  if (!run_ || metric() == hidden) return {};
  const Snapshot& ran = run_->trace->after(run_->execution.snapshot);
  const StatementLines ran_lines = statement_lines(ran);
  Copies ran_copies = copies_in(ran.listing());
  const Copies copies = copies_in(snapshot.listing());
  std::map<int, Counters> lines;
  std::set<int> pooled;
  for (const KernelRun& kernel : run_->execution.result.kernels) {
    for (const StatementRun& run : kernel.statements) {
      const OriginNode* origin = run.statement.origin().get();
      while (origin != nullptr && !copies.contains(origin)) origin = origin->parent.get();
      const auto ran_line = ran_lines.find(run.statement.identity());
      if (origin == nullptr || ran_line == ran_lines.end()) continue;
      const std::vector<int>& here = copies.at(origin);
      const std::vector<int>& there = ran_copies[origin];
      if (here.size() == there.size()) {
        // What was made from a statement stands just before it.
        const size_t copy = std::ranges::lower_bound(there, ran_line->second) - there.begin();
        lines[here[std::min(copy, here.size() - 1)] + 1] += run.counters;
        continue;
      }
      for (const int line : here) lines[line + 1] += run.counters;
      if (here.size() > 1) pooled.insert(here.begin(), here.end());
    }
  }
  HeatMargin margin =
      margin_of(lines, &snapshot == &ran ? "Simulated counts of this statement"
                                         : "Simulated counts of what this has become after " + ran.name);
  for (const int line : pooled) margin[line + 1].tip += "\nThey are those of all its copies here together";
  return margin;
}

}  // namespace stepwell
