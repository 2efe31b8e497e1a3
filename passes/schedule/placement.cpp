#include "passes/schedule/placement.h"

#include <algorithm>

#include "core/ir/calls.h"
#include "core/support/text.h"

namespace stepwell {

using Level = LoopLevel::Kind;

Placement::Placement(const Program& program) : program_(program), functions_(program.pipeline->functions) {
  for (size_t i = 0; i < functions_.size(); ++i) {
    const Function& function = functions_[i];
    const std::vector<Buffer> components = function.components();
    const bool is_inlined =
        function.compute.kind == Level::Inline && function.definitions.size() == 1 && !is_output(function);
    for (size_t k = 0; k < components.size(); ++k) {
      index_[components[k]] = i;
      if (is_inlined) inlined_[components[k]] = {function.definitions.data(), function.definitions[0].values[k]};
    }
  }
  for (const Function& function : functions_) check(function);
}

std::optional<size_t> Placement::index_of(const Buffer& buffer) const {
  const auto found = index_.find(buffer);
  return found == index_.end() ? std::nullopt : std::optional(found->second);
}

bool Placement::is_output(const Function& function) const {
  return program_.find_argument(function.buffer) != nullptr;
}

LoopLevel Placement::compute_level(const Function& function) const {
  return is_output(function) ? LoopLevel{.kind = Level::Root} : function.compute;
}

const std::string& Placement::owner_name(const LoopLevel& level) const {
  return functions_[index_.at(level.function)].name;
}

std::string Placement::describe(const LoopLevel& level) const {
  if (level.loop == LoopLevel::outermost) return fmt::format("just outside {}'s loops", owner_name(level));
  if (level.kind == Level::At) return fmt::format("inside {}'s loop over {}", owner_name(level), level.loop);
  return level.kind == Level::Root ? "at the root, before any consumer" : "inside its consumer's innermost loop";
}

void Placement::check(const Function& function) const {
  const std::string& name = function.name;
  for (const LoopLevel& level : {function.compute, function.store.value_or(LoopLevel())}) {
    if (level.kind != Level::At) continue;
    if (is_output(function))
      throw refusal(level.where, "{} is an output, so all of it is computed and stored at the root", name);
    if (inlined_.contains(level.function)) {
      throw refusal(level.where, "{} is inlined, so it has no loops to hold {}", owner_name(level), name)
          .help(fmt::format("schedule {} with compute_root or compute_at, or name the function it is inlined into",
                            owner_name(level)));
    }
  }
  const bool has_wish =
      !function.layout.empty() || function.wanted == Memory::Register || function.wanted == Memory::Shared;
  if (has_wish && is_output(function)) {
    throw refusal(*function.storage_where, "{} is an output, so its memory and layout are the caller's", name)
        .help("compute the values in another function with this storage, and make the output a copy of that");
  }
  if (function.store && compute_level(function).kind == Level::Inline) {
    throw refusal(function.store->where, "{} has a place to be stored, but none to be computed", name)
        .help("add compute_at(consumer, loop)");
  }
  if (!inlined_.contains(function.buffer)) return;
  for (const ScheduledLoop& loop : function.definitions[0].loops) {
    if (loop.kind != LoopKind::GpuBlock && loop.kind != LoopKind::GpuThread) continue;
    throw refusal(loop.where, "{} is inlined, so it has no loops to put on the GPU", name)
        .help(loop.kind == LoopKind::GpuBlock ? "add compute_root()"
                                              : "add compute_root(), or compute_at(consumer, block loop)");
  }
}

void Placement::explain(PassContext& context) const {
  std::vector<std::vector<std::string>> callers(functions_.size());
  for (size_t i = functions_.size(); i-- > 0;) {
    if (callers[i].empty() && !is_output(functions_[i])) continue;
    for (const size_t callee : callees(functions_[i])) callers[callee].push_back(functions_[i].name);
  }
  for (size_t i = 0; i < functions_.size(); ++i) explain(functions_[i], callers[i], context);
}

std::set<size_t> Placement::callees(const Function& function) const {
  std::set<size_t> found;
  for (const Definition& definition : function.definitions) {
    for_each_call(definition, [&](const Expr& call) {
      if (index_.contains(call->buffer)) found.insert(index_.at(call->buffer));
    });
  }
  found.erase(index_.at(function.buffer));
  return found;
}

void Placement::explain(const Function& function, const std::vector<std::string>& callers, PassContext& context) const {
  const std::string& name = function.name;
  const Origin& origin = function.definitions[0].origin;
  if (is_output(function) && function.async)
    context.warn({context.derive(origin, *function.async)},
                 fmt::format("{} is an output, which the caller waits for, so async does nothing", name));
  if (is_output(function))
    return context.note({origin}, fmt::format("{} is an output, so its loops cover its declared size", name));
  if (callers.empty()) return context.warn({origin}, fmt::format("no output needs {}, so it is not computed", name));
  if (!inlined_.contains(function.buffer)) {
    const std::string why = function.compute.kind == Level::Inline ? ": it has updates, so it cannot be inlined" : "";
    const std::string stored = function.store ? ", and stored " + describe(*function.store) : "";
    return context.note({origin}, fmt::format("{} is computed {}{}{}", name, describe(function.compute), stored, why));
  }
  context.note({origin}, fmt::format("{} has no compute level, so it is inlined into {}", name, list_of(callers)));
  const auto idle = std::ranges::find(function.directives, false, &WrittenDirective::asks_for_inlining);
  if (idle != function.directives.end()) {
    context.warn({idle->origin},
                 fmt::format("{} is inlined, so this does nothing; add compute_root or compute_at", name));
  }
}

}  // namespace stepwell
