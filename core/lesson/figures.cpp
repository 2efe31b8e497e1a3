#include "core/lesson/figures.h"

#include <algorithm>
#include <cmath>

#include "core/architecture/occupancy.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

constexpr int64_t percent = 100;

const std::vector<KernelFacts>& kernels_of(const Trace& trace) {
  return trace.result().facts->kernels;
}

template <class Figure>
Size largest(const Trace& trace, const Figure& figure) {
  int64_t most = 0;
  for (const KernelFacts& kernel : kernels_of(trace)) {
    const Size own = figure(kernel);
    if (!own) return std::nullopt;
    most = std::max(most, *own);
  }
  return most;
}

Size block_threads(const KernelFacts& kernel) {
  const auto& [x, y, z] = kernel.block;
  return x && y && z ? Size(*x * *y * *z) : std::nullopt;
}

Size least_occupancy(const Trace& trace, const RunResult& /*run*/) {
  const Size idle = largest(trace, [&](const KernelFacts& kernel) -> Size {
    const Size threads = block_threads(kernel);
    if (!threads || !kernel.shared_bytes) return std::nullopt;
    const Occupancy occupancy(*trace.architecture, {static_cast<int>(*threads), 0, *kernel.shared_bytes});
    return percent - std::lround(occupancy.share * percent);
  });
  return kernels_of(trace).empty() ? 0 : idle ? Size(percent - *idle) : idle;
}

Size barriers(const Trace& trace, const RunResult& /*run*/) {
  int64_t count = 0;
  for (const KernelFacts& kernel : kernels_of(trace)) count += std::ssize(kernel.barriers);
  return count;
}

template <int64_t KernelRun::* Field>
Size summed(const Trace& /*trace*/, const RunResult& run) {
  int64_t sum = 0;
  for (const KernelRun& kernel : run.kernels) sum += kernel.*Field;
  return sum;
}

template <int64_t Counters::* Field>
Size counted(const Trace& /*trace*/, const RunResult& run) {
  int64_t sum = 0;
  for (const KernelRun& kernel : run.kernels) sum += total_of(kernel.statements).*Field;
  return sum;
}

template <class Node>
bool is(const Stmt& stmt) {
  return stmt.as<Node>() != nullptr;
}

bool has_room_to_run_ahead(const Stmt& stmt) {
  return is<Allocate>(stmt) && stmt.as<Allocate>()->async_slots > 1;
}

/// Later passes consume these, so it is the most in any snapshot.
template <bool (*Counts)(const Stmt&)>
Size statements(const Trace& trace, const RunResult& /*run*/) {
  int64_t most = 0;
  for (const Snapshot& snapshot : trace.snapshots) {
    int64_t count = 0;
    for_each_stmt(snapshot.program.body, [&](const Stmt& stmt) { count += Counts(stmt) ? 1 : 0; });
    most = std::max(most, count);
  }
  return most;
}

constexpr LessonFigure figures[] = {
    {"kernels", "kernels", [](const Trace& trace, const RunResult&) { return Size(std::ssize(kernels_of(trace))); }},
    {"launches", "launches", summed<&KernelRun::launches>},
    {"threads", "threads launched", summed<&KernelRun::threads>},
    {"block_threads", "threads a block",
     [](const Trace& trace, const RunResult&) { return largest(trace, block_threads); }},
    {"shared_bytes", "bytes of shared memory a block",
     [](const Trace& trace, const RunResult&) {
       return largest(trace, [](const KernelFacts& own) { return own.shared_bytes; });
     }},
    {"barriers", "barriers", barriers},
    {"occupancy", "occupancy in %, ignoring registers", least_occupancy},
    {"bank_conflicts", "bank conflicts (simulated)", counted<&Counters::bank_conflicts>},
    {"global_sectors", "global sectors (simulated)", counted<&Counters::global_sectors>},
    {"float_operations", "float operations in kernels (simulated)", counted<&Counters::float_operations>},
    {"prefetches", "prefetch statements", statements<is<Prefetch>>},
    {"forks", "forks into tasks", statements<is<Fork>>},
    {"tasks_ahead", "tasks that can run ahead", statements<has_room_to_run_ahead>},
};

}  // namespace

std::span<const LessonFigure> lesson_figures() {
  return figures;
}

const LessonFigure* find_figure(std::string_view name) {
  const auto* found = std::ranges::find(figures, name, &LessonFigure::name);
  return found == std::end(figures) ? nullptr : found;
}

}  // namespace stepwell
