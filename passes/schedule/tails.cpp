#include "passes/schedule/tails.h"

#include <algorithm>

#include "core/ir/traverse.h"
#include "passes/schedule/producer.h"

namespace stepwell {
namespace {

/// The functions that a definition reads, apart from those that are computed inside it. An update reads its own.
std::unordered_set<Buffer> sources_of(const Produce& produce, const Program& program) {
  std::unordered_set<Buffer> sources;
  for_each_access(produce.body, [&](const Stmt&, const Buffer& buffer, bool is_write) {
    if (!is_write && program.find_argument(buffer) == nullptr) sources.insert(buffer);
  });
  for_each_stmt(produce.body, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>()) sources.erase(allocate->buffer);
  });
  return sources;
}

/// Whether a block has shared memory, and a loop of its own over a whole dimension of the definition's region.
bool has_untiled_shared(const Produce& produce, const std::unordered_set<Buffer>& shared) {
  const auto is_shared = [&](const Stmt& stmt) {
    return stmt.as<Allocate>() != nullptr && shared.contains(stmt.as<Allocate>()->buffer);
  };
  const auto spans_region = [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    return loop != nullptr && loop->kind != LoopKind::GpuBlock &&
           std::ranges::any_of(produce.pending,
                               [&](const PendingRange& range) { return uses(loop->range.end, range.end); });
  };
  return any_stmt(produce.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    return loop != nullptr && loop->kind == LoopKind::GpuBlock && any_stmt(loop->body, spans_region) &&
           any_stmt(loop->body, is_shared);
  });
}

/// In the order in which they finish, so that each comes after all that it reads.
void for_each_definition(const Block& block, FunctionRef<void(const Produce&)> action) {
  for (const Stmt& stmt : block) {
    for_each_body(stmt, [&](const Block& body) { for_each_definition(body, action); });
    if (const auto* produce = stmt.as<Produce>()) action(*produce);
  }
}

}  // namespace

void Tails::add(const Buffer& buffer, Sweep needed, Sweep stored) {
  overruns_[buffer].push_back({std::move(needed), std::move(stored)});
}

bool Tails::guard_those_that_cost_shared_memory(const Program& program) {
  if (overruns_.empty() || shared_.empty()) return false;
  const Bindings params = param_bindings(program);
  const auto widens = [&](const Overrun& overrun) {
    const std::optional<int64_t> needed = overrun.needed.largest(params);
    return needed && overrun.stored.largest(params, *needed + 1) > needed;
  };
  const size_t before = guarded_.size();
  // Those of which it takes more shared memory to compute more, apart from their own storage.
  std::unordered_set<Buffer> passes_it_on;
  for_each_definition(program.body, [&](const Produce& produce) {
    const std::unordered_set<Buffer> sources = sources_of(produce, program);
    const std::vector<Buffer> own = components_of(produce);
    const auto is_other = [&](const Buffer& source) { return std::ranges::count(own, source) == 0; };
    const auto is_costly = [&](const Buffer& source) {
      return passes_it_on.contains(source) ||
             (is_other(source) && shared_.contains(source) && overruns_.contains(source));
    };
    const auto found = overruns_.find(produce.buffer);
    if (found != overruns_.end() && std::ranges::any_of(sources, is_costly) &&
        std::ranges::any_of(found->second, widens))
      guarded_.insert(produce.buffer);
    const auto grows = [&](const Buffer& source) {
      return is_other(source) && (shared_.contains(source) || passes_it_on.contains(source));
    };
    if (std::ranges::any_of(sources, grows) || has_untiled_shared(produce, shared_))
      passes_it_on.insert(own.begin(), own.end());
  });
  overruns_.clear();
  return guarded_.size() > before;
}

bool Tails::guard_those_that_read_other_producers(const Program& program) {
  const size_t before = guarded_.size();
  for_each_definition(program.body, [&](const Produce& produce) {
    if (overruns_.contains(produce.buffer) && !sources_of(produce, program).empty()) guarded_.insert(produce.buffer);
  });
  overruns_.clear();
  return guarded_.size() > before;
}

}  // namespace stepwell
