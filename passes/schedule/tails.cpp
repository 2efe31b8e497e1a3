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

/// Registers are dealt out to the threads by whole tiles, which a guard would cut short.
bool has_register_tile(const Produce& produce) {
  return any_stmt(produce.body, [](const Stmt& stmt) {
    return stmt.as<Allocate>() != nullptr && stmt.as<Allocate>()->wanted == Memory::Register;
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

bool Tails::guard_those_that_cost_shared_memory(const Program& program) {
  suspects_.clear();
  if (overruns_.empty() || shared_.empty()) return false;
  const Bindings params = param_bindings(program);
  const auto widens = [&](const Overrun& overrun) {
    const std::optional<int64_t> needed = overrun.needed.largest(params);
    return needed && overrun.stored.largest(params, *needed + 1) > needed;
  };
  const auto has_surplus = [&](const Overrun& overrun) { return overrun.surplus.largest(params, 1) > 0; };
  const size_t before = guarded_.size();
  // Those of which it takes more shared memory to compute more, apart from their own storage.
  std::unordered_set<Buffer> passes_it_on;
  // Those of which it may, because they or what they read have shared memory inside.
  std::unordered_set<Buffer> may_pass_it_on;
  for_each_definition(program.body, [&](const Produce& produce) {
    const std::unordered_set<Buffer> sources = sources_of(produce, program);
    const std::vector<Buffer> own = components_of(produce);
    const auto is_other = [&](const Buffer& source) { return std::ranges::count(own, source) == 0; };
    const auto is_costly = [&](const Buffer& source) {
      return passes_it_on.contains(source) ||
             (is_other(source) && shared_.contains(source) && overruns_.contains(source));
    };
    const bool may_cost =
        std::ranges::any_of(sources, [&](const Buffer& source) { return may_pass_it_on.contains(source); });
    if (const auto found = overruns_.find(produce.buffer); found != overruns_.end()) {
      if (std::ranges::any_of(sources, is_costly) && std::ranges::any_of(found->second, widens))
        guarded_.insert(produce.buffer);
      if (may_cost && !has_register_tile(produce) && std::ranges::any_of(found->second, has_surplus))
        suspects_.insert(produce.buffer);
    }
    const auto grows = [&](const Buffer& source) {
      return is_other(source) && (shared_.contains(source) || passes_it_on.contains(source));
    };
    if (std::ranges::any_of(sources, grows)) passes_it_on.insert(own.begin(), own.end());
    const auto is_shared = [&](const Stmt& stmt) {
      return stmt.as<Allocate>() != nullptr && shared_.contains(stmt.as<Allocate>()->buffer);
    };
    if (may_cost || any_stmt(produce.body, is_shared)) may_pass_it_on.insert(own.begin(), own.end());
  });
  overruns_.clear();
  return guarded_.size() > before;
}

std::optional<Tails> Tails::with_suspects_guarded() const {
  if (suspects_.empty()) return std::nullopt;
  Tails stricter;
  stricter.guarded_ = guarded_;
  stricter.guarded_.insert(suspects_.begin(), suspects_.end());
  return stricter;
}

bool Tails::needs_less_shared_memory_than(const Tails& other, const Program& program) const {
  const Bindings params = param_bindings(program);
  int64_t saved = 0;
  for (const auto& [buffer, elements] : shared_) {
    const std::optional<int64_t> ours = elements.largest(params);
    const std::optional<int64_t> theirs = other.shared_.at(buffer).largest(params);
    if (ours && theirs) saved += (*theirs - *ours) * buffer.type().bytes();
  }
  return saved > 0;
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
