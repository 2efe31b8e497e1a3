#include "core/exec/advice.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/simplify.h"
#include "core/exec/sim/memory_costs.h"
#include "core/ir/pipeline.h"
#include "core/ir/traverse.h"
#include "core/support/table.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr int warp_size = Architecture::warp_size;

/// A buffer's loads, or its stores, that come from one line of the source.
struct AccessGroup {
  Origin statement;
  /// The costliest of them.
  const AccessRun* worst = nullptr;
  Counters counters;
};

int64_t waste(const Counters& counters) {
  return counters.bank_conflicts + counters.global_sectors - counters.ideal_sectors;
}

std::vector<AccessGroup> group_accesses(const KernelRun& kernel) {
  std::vector<AccessGroup> groups;
  std::map<std::tuple<int, const void*, bool>, size_t> places;
  for (const StatementRun& run : kernel.statements) {
    for (const AccessRun& access : run.accesses) {
      const auto [place, is_new] =
          places.try_emplace({run.statement.where().line, access.buffer.identity(), access.is_store}, groups.size());
      if (is_new) groups.push_back({run.statement.origin(), &access});
      AccessGroup& group = groups[place->second];
      group.counters += access.counters;
      if (waste(access.counters) <= waste(group.worst->counters)) continue;
      group.statement = run.statement.origin();
      group.worst = &access;
    }
  }
  return groups;
}

/// The distance in elements between most pairs of neighbouring lanes, if there is one.
std::optional<int64_t> usual_stride(const WarpRequest& request) {
  std::map<int64_t, int> counts;
  int pairs = 0;
  for (int lane = 1; lane < warp_size; ++lane) {
    if (request.elements[lane] == WarpRequest::idle || request.elements[lane - 1] == WarpRequest::idle) continue;
    ++counts[std::abs(int64_t{request.elements[lane]} - request.elements[lane - 1])];
    ++pairs;
  }
  const auto usual = std::ranges::find_if(counts, [&](const auto& entry) { return 2 * entry.second >= pairs; });
  return usual == counts.end() ? std::nullopt : std::optional(usual->first);
}

double ratio(int64_t a, int64_t b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

std::string subject_of(const AccessGroup& group) {
  return fmt::format("{} {}", group.worst->is_store ? "writing" : "reading", group.worst->buffer.name());
}

/// The extents of a buffer's two innermost dimensions.
using Plane = std::array<int64_t, 2>;

/// The conflicts of all accesses to a buffer if it were padded, judged by the example of each.
int64_t conflicts_if_padded(const KernelRun& kernel, const Buffer& buffer, Plane plane, Plane padded) {
  const auto moved = [&](int64_t element) {
    const int64_t row = element / plane[0];
    return static_cast<int32_t>((row / plane[1] * padded[1] + row % plane[1]) * padded[0] + element % plane[0]);
  };
  int64_t conflicts = 0;
  for (const StatementRun& run : kernel.statements) {
    for (const AccessRun& access : run.accesses) {
      if (access.buffer != buffer) continue;
      WarpRequest request = access.example;
      // A wide access must stay aligned.
      for (const int64_t growth : {padded[0] - plane[0], padded[0] * padded[1] - plane[0] * plane[1]}) {
        if (growth * request.element_bytes % request.bytes_moved != 0) return INT64_MAX;
      }
      for (int32_t& element : request.elements) element = element == WarpRequest::idle ? element : moved(element);
      // Narrow accesses share words, and other warps may start elsewhere in one.
      int64_t worst = 0;
      for (int shift = 0; shift < exec::bank_bytes; shift += request.bytes_moved, request.base += request.bytes_moved) {
        worst = std::max(worst, exec::count_bank_conflicts(request).actual);
      }
      conflicts += worst * access.counters.shared_requests;
    }
  }
  return conflicts;
}

/// The smallest padding that has the fewest conflicts, if that at least halves them.
std::optional<Plane> best_padding(const KernelRun& kernel, const Buffer& buffer, const Rows& rows) {
  const Plane plane = {rows.dimensions[0].extent, rows.dimensions[1].extent};
  const int64_t row_of_banks = exec::bank_count * exec::bank_bytes / buffer.type().bytes();
  // The outermost dimension has nothing after it to move.
  const int64_t most_extra_rows = rows.dimensions.size() > 2 ? 4 : 0;
  const auto merit = [&](Plane padded) {
    return std::pair(conflicts_if_padded(kernel, buffer, plane, padded), padded[0] * padded[1]);
  };
  Plane best = plane;
  const auto present = merit(plane);
  auto best_merit = present;
  // Twice the memory would cost more than the conflicts do.
  for (Plane padded = plane; padded[1] <= plane[1] + most_extra_rows; ++padded[1]) {
    for (padded[0] = plane[0]; padded[0] <= std::min(plane[0] + row_of_banks, plane[0] * 3 / 2); ++padded[0]) {
      if (const auto own = merit(padded); own < best_merit) std::tie(best, best_merit) = std::pair(padded, own);
    }
  }
  return best != plane && best_merit.first <= present.first / 2 ? std::optional(best) : std::nullopt;
}

std::string describe_padding(const Buffer& buffer, const Rows& rows, Plane padded) {
  std::vector<std::string> changes;
  std::vector<std::string> directives;
  for (size_t d = 0; d < padded.size(); ++d) {
    const auto& [extent, variable] = rows.dimensions[d];
    if (padded[d] == extent) continue;
    changes.push_back(d == 0 ? fmt::format("rows to {}", padded[d]) : fmt::format("planes to {} rows", padded[d]));
    if (!variable.empty()) directives.push_back(fmt::format("align_storage({}, {})", variable, padded[d]));
  }
  return fmt::format("pad {}'s {}{}{}", buffer.name(), join(changes, " and its "), directives.empty() ? "" : ", with ",
                     join(directives, "."));
}

std::optional<std::string> advise_on_banks(const Trace& trace, const KernelRun& kernel, const AccessGroup& group) {
  const Counters& counters = group.counters;
  if (counters.bank_conflicts == 0 || 2 * counters.bank_conflicts < counters.shared_requests) return std::nullopt;
  const AccessRun& access = *group.worst;
  const std::string problem =
      fmt::format("{} meets {}{} bank conflicts, {:.3g} for each request", subject_of(group),
                  counters.conflicts_estimated ? "an estimated " : "", with_commas(counters.bank_conflicts),
                  ratio(counters.bank_conflicts, counters.shared_requests));
  const std::optional<Rows> rows = rows_of(trace, access.declaration);
  if (const auto padded = rows ? best_padding(kernel, access.buffer, *rows) : std::nullopt) {
    return problem + "; " + describe_padding(access.buffer, *rows, *padded);
  }
  const std::optional<int64_t> stride = usual_stride(access.example);
  const int64_t accesses_apart =
      stride.value_or(0) * access.example.element_bytes / std::max(access.example.bytes_moved, exec::bank_bytes);
  if (accesses_apart > 1 && accesses_apart % 2 == 0) {
    return fmt::format("{}, because neighbouring threads are {} elements apart; let them take neighbouring elements",
                       problem, *stride);
  }
  // An odd distance has no conflicts of its own, so they come from a warp that spans rows. One extra cycle is then
  // often the least that any padding gives.
  if (counters.bank_conflicts <= counters.shared_requests) return std::nullopt;
  return problem + (stride ? "; make the tile 32 threads wide, so that a warp stays within one row"
                           : "; the addresses are scattered, and a warp should take neighbouring elements");
}

std::optional<std::string> advise_on_sectors(const AccessGroup& group) {
  const Counters& counters = group.counters;
  // A row that merely starts off a boundary costs a request one sector more, and a few sectors cost little.
  const int64_t beyond_one = counters.global_sectors - counters.global_requests;
  if (2 * beyond_one < 3 * counters.ideal_sectors || beyond_one <= 3 * counters.global_requests) return std::nullopt;
  const std::string problem =
      fmt::format("{} takes {} sectors, {:.3g}× the {} that its bytes would fill", subject_of(group),
                  with_commas(counters.global_sectors), ratio(counters.global_sectors, counters.ideal_sectors),
                  with_commas(counters.ideal_sectors));
  const WarpRequest& example = group.worst->example;
  const std::optional<int64_t> stride = usual_stride(example);
  if (!stride || *stride * example.element_bytes <= example.bytes_moved) {
    return problem + ", because a warp's addresses are scattered; give a warp one run of neighbouring elements";
  }
  const bool is_near = *stride * example.element_bytes <= exec::sector_bytes;
  return fmt::format("{}, because neighbouring threads are {} elements apart; {}", problem, with_commas(*stride),
                     is_near ? "vectorize each thread's own elements, or make the threads the innermost loop"
                             : "put the contiguous dimension on thread.x, or pass the tile through shared memory");
}

/// About the line that wastes most lanes, if it is much of the kernel's work.
std::optional<Remark> advise_on_lanes(const KernelRun& kernel) {
  std::map<int, std::pair<Origin, Counters>> lines;
  for (const StatementRun& run : kernel.statements) {
    if (run.statement.as<Store>() == nullptr) continue;
    lines.try_emplace(run.statement.where().line, run.statement.origin(), Counters()).first->second.second +=
        run.counters;
  }
  if (lines.empty()) return std::nullopt;
  int64_t warps = 0;
  for (const auto& [line, entry] : lines) warps += entry.second.warps;
  const auto idle_lanes = [](const auto& entry) { return entry.second.warps * warp_size - entry.second.lanes; };
  const auto [origin, counters] = std::ranges::max(lines | std::views::values, {}, idle_lanes);
  if (counters.active_share() >= 0.5 || 2 * counters.warps < warps) return std::nullopt;
  return Remark{Severity::Note,
                fmt::format("the warps that run this have {:.3g} of their {} lanes active on average; give it whole "
                            "warps of work, under conditions that a warp takes alike",
                            ratio(counters.lanes, counters.warps), warp_size),
                origin->source,
                {origin}};
}

/// The last form that the allocation has with more than one dimension, and the last of all.
std::pair<const Allocate*, const Allocate*> find_forms(const Trace& trace, const Origin& origin) {
  std::pair<const Allocate*, const Allocate*> forms;
  for (const Snapshot& snapshot : trace.snapshots | std::views::reverse) {
    const auto find_in = [&](const Block& body) {
      for_each_stmt(body, [&](const Stmt& stmt) {
        const auto* allocate = stmt.as<Allocate>();
        if (allocate == nullptr || !descends_from(origin, stmt.origin())) return;
        if (allocate->shape.size() > 1) forms.first = allocate;
        if (forms.second == nullptr) forms.second = allocate;
      });
    };
    find_in(snapshot.program.body);
    for (const Kernel& kernel : snapshot.program.kernels) find_in(kernel.body);
    if (forms.first != nullptr) break;
  }
  return forms;
}

std::string variable_name(const Program& source, const Buffer& buffer, int dimension) {
  if (!source.pipeline) return "";
  for (const Function& function : source.pipeline->functions) {
    const auto is_it = [&](const Buffer& component) { return component.name() == buffer.name(); };
    if (std::ranges::any_of(function.components(), is_it)) return function.definitions[0].pure_vars[dimension].name();
  }
  return "";
}

}  // namespace

std::optional<Rows> rows_of(const Trace& trace, const Origin& allocation) {
  const auto [boxed, last] = find_forms(trace, allocation);
  if (boxed == nullptr) return std::nullopt;
  const Bindings params = param_bindings(trace.snapshots.front().program);
  const auto size_of = [&](const Allocate& allocate, StoredDimension stored) {
    const Range& range = allocate.shape[stored.dimension];
    const int64_t extent = range.end ? evaluate_integer(simplify(range.end - range.begin), params).value_or(0) : 0;
    return (extent + stored.alignment - 1) / stored.alignment * stored.alignment;
  };
  const auto stored = [&](int place) { return boxed->layout.empty() ? StoredDimension{place} : boxed->layout[place]; };
  Rows rows;
  int64_t elements = 1;
  for (int place = 0; place < std::ssize(boxed->shape); ++place) {
    rows.dimensions.push_back({size_of(*boxed, stored(place)),
                               variable_name(trace.snapshots.front().program, boxed->buffer, stored(place).dimension)});
    elements *= rows.dimensions.back().extent;
  }
  // A later pass may have dealt it out to threads, or interleaved their copies.
  const bool is_intact = last == boxed || size_of(*last, {}) == elements;
  return elements > 0 && is_intact ? std::optional(rows) : std::nullopt;
}

std::vector<Remark> advise(const Trace& trace, const RunResult& result) {
  std::vector<Remark> remarks;
  for (const KernelRun& kernel : result.kernels) {
    for (const AccessGroup& group : group_accesses(kernel)) {
      const std::optional<std::string> message =
          group.counters.shared_requests > 0 ? advise_on_banks(trace, kernel, group) : advise_on_sectors(group);
      if (message) remarks.push_back({Severity::Warning, *message, group.statement->source, {group.statement}});
    }
    if (std::optional<Remark> remark = advise_on_lanes(kernel)) remarks.push_back(std::move(*remark));
  }
  return remarks;
}

}  // namespace stepwell
