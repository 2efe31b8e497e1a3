#include "core/exec/task_races.h"

#include <algorithm>

#include "core/ir/traverse.h"

namespace stepwell::exec {

TaskRaces::TaskRaces(const Program& program, std::vector<Finding>& findings, Meter& meter)
    : findings_(findings), meter_(meter) {
  std::unordered_map<Buffer, int> depths;
  find_shared(program.body, 0, depths);
}

void TaskRaces::find_shared(const Block& block, int depth, std::unordered_map<Buffer, int>& depths) {
  for (const Stmt& stmt : block) {
    if (const auto* allocate = stmt.as<Allocate>(); allocate != nullptr && depth > 0) depths[allocate->buffer] = depth;
    if (const auto* store = stmt.as<Store>(); store != nullptr && depth > 0 && depth > depths[store->buffer])
      histories_.try_emplace(store->buffer, meter_);
    const bool is_task =
        stmt.as<Task>() != nullptr || (stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Cores);
    for_each_body(stmt, [&](const Block& body) { find_shared(body, depth + (is_task ? 1 : 0), depths); });
  }
}

uint32_t TaskRaces::add_site(Site site) {
  Bytes* history = &histories_.at(site.buffer->buffer);
  sites_.emplace_back(std::move(site), history);
  return sites_.size() - 1;
}

void TaskRaces::forget(const HostBuffer& buffer) {
  const auto found = histories_.find(buffer.buffer);
  if (found == histories_.end()) return;
  found->second.release();
  found->second.reserve(std::max<size_t>(buffer.view.elements, 1) * sizeof(History),
                        "finding races on " + buffer.buffer.name());
}

void TaskRaces::record(uint32_t site, int64_t offset, bool changes_nothing, const Strands& strands) {
  const auto& [own, histories] = sites_[site];
  History& history = histories->data<History>()[offset];
  const Visit now{strands.now(), site, strands.iteration()};
  const auto is_unordered = [&](const Visit& visit) {
    return visit.time != 0 && !strands.precedes(sites_[visit.site].first.strand, visit.time);
  };
  const bool is_plain_write = own.is_write && !own.is_atomic;
  const auto is_alike = [&](const Visit& visit) {
    return !is_plain_write && sites_[visit.site].first.is_atomic == own.is_atomic;
  };
  if (is_unordered(history.write)) report(history.write, now, offset, is_plain_write && changes_nothing);
  for (const Visit& other : history.others) {
    if (is_unordered(other) && !is_alike(other)) report(other, now, offset, false);
  }
  if (is_plain_write) {
    history = {now};
    return;
  }
  // What races with an earlier access of this kind races with this one too, so that one is the first to go.
  auto* place = std::ranges::find_if(
      history.others, [&](const Visit& other) { return other.time == 0 || (is_alike(other) && !is_unordered(other)); });
  if (place == history.others.end()) place = std::ranges::find_if_not(history.others, is_unordered);
  if (place != history.others.end()) *place = now;
}

void TaskRaces::report(const Visit& earlier, const Visit& later, int64_t offset, bool is_harmless) {
  const auto [entry, is_new] = reported_.try_emplace({earlier.site, later.site, is_harmless});
  if (!is_new) {
    ++findings_[entry->second].count;
    return;
  }
  const HostBuffer& buffer = *sites_[later.site].first.buffer;
  std::vector<int64_t> element;
  int64_t rest = offset;
  for (size_t d = 0; d < buffer.view.extents.size(); rest /= buffer.view.extents[d++])
    element.push_back(buffer.view.begins[d] + rest % buffer.view.extents[d]);
  Finding finding{.kind = FindingKind::Race,
                  .severity = is_harmless ? Severity::Note : Severity::Error,
                  .buffer = buffer.buffer.name(),
                  .origin = sites_[later.site].first.origin};
  const auto describe = [&](const Visit& visit, const std::string& what) {
    const Site& site = sites_[visit.site].first;
    finding.actors.push_back({.statement = site.origin, .buffer = finding.buffer, .element = offset});
    const std::string iteration = fmt::format("the iteration {}={}", site.loop, visit.iteration);
    const std::string who = site.loop.empty()   ? "the task " + site.task
                            : site.task.empty() ? iteration
                                                : iteration + " of " + site.task;
    return fmt::format("{} {} {}{}", who, site.is_write ? "writes" : "reads", what, on_line(site.origin));
  };
  const std::string first = describe(later, subscripted(finding.buffer, element));
  finding.message = fmt::format("{} while {}; {}", first, describe(earlier, "it"),
                                is_harmless ? "both write the same value" : "no semaphore or join orders them");
  entry->second = fold_into(findings_, std::move(finding));
}

}  // namespace stepwell::exec
