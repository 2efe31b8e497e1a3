#include "core/frontend/pipe/wrappers.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/traverse.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

/// Each of its expressions that calls something.
void for_each_reading(Function& function, FunctionRef<void(Expr&)> action) {
  const auto visit = [&](Expr& expr) {
    if (expr && expr->has_load) action(expr);
  };
  for (Definition& definition : function.definitions) {
    std::ranges::for_each(definition.indices, visit);
    std::ranges::for_each(definition.values, visit);
    for (Accumulation& step : definition.atomic) visit(step.operand);
    if (definition.domain) visit(definition.domain->predicate);
  }
}

}  // namespace

NamedFunction& Wrappers::of(const NamedFunction& wrapped, const std::vector<const NamedFunction*>& callers,
                            SourceRange where) {
  const Function& function = wrapped.function;
  return wrap({function.name, function.components()}, twins(function.definitions[0].pure_vars), callers, where);
}

NamedFunction& Wrappers::of(const Argument& input, const std::vector<const NamedFunction*>& callers,
                            SourceRange where) {
  std::vector<Var> vars;
  while (vars.size() < input.extents.size()) vars.emplace_back(fmt::format("_{}", vars.size()));
  return wrap({input.buffer.name(), {input.buffer}}, vars, callers, where);
}

NamedFunction& Wrappers::wrap(Wrapped fresh, const std::vector<Var>& vars,
                              const std::vector<const NamedFunction*>& callers, SourceRange where) {
  if (!by_component_.contains(fresh.components[0])) {
    Wrapped& added = wrapped_.emplace_back(fresh);
    for (const Buffer& component : added.components) by_component_[component] = &added;
  }
  Wrapped& wrapped = *by_component_.at(fresh.components[0]);
  Wrapper wrapper{.where = where};
  for (const NamedFunction* caller : callers) wrapper.callers[caller->function.name] = false;
  for (const Wrapper& known : wrapped.wrappers) {
    if (known.callers == wrapper.callers) return *known.named;
    for (const auto& [caller, ignored] : wrapper.callers) {
      if (!known.callers.contains(caller)) continue;
      throw refusal(where, "{} already has a wrapper of {}, from line {}", caller, wrapped.name, known.where.line)
          .help("to get that wrapper again, name the same functions as that line does");
    }
  }
  const std::string name = wrapped.name + (callers.empty() ? ".in" : ".in." + callers[0]->function.name);
  const std::vector<Expr> values = calls_to(wrapped.components, {vars.begin(), vars.end()});
  wrapper.named = &environment_.add_function(name, pure_definition(vars, values, where));
  return *wrapped.wrappers.emplace_back(std::move(wrapper)).named;
}

Buffer Wrappers::stand_in(const Buffer& buffer, const NamedFunction& caller, const std::string& owner) {
  const auto found = by_component_.find(buffer);
  if (found == by_component_.end() || found->second->components[0] == caller.function.buffer) return buffer;
  Wrapped& wrapped = *found->second;
  const bool is_wrapper = std::ranges::count(wrapped.wrappers, &caller, &Wrapper::named) > 0;
  if (!is_wrapper && (wrapped.callers.empty() || wrapped.callers.back() != caller.function.name))
    wrapped.callers.push_back(caller.function.name);
  const auto through = [&](const Wrapper& wrapper) {
    const auto component = std::ranges::find(wrapped.components, buffer) - wrapped.components.begin();
    return stand_in(wrapper.named->function.components()[component], caller, owner);
  };
  for (const std::string& name : {caller.function.name, owner}) {
    for (Wrapper& wrapper : wrapped.wrappers) {
      if (!wrapper.callers.contains(name)) continue;
      wrapper.callers[name] = true;
      return through(wrapper);
    }
  }
  const auto general = std::ranges::find_if(wrapped.wrappers, [](const Wrapper& one) { return one.callers.empty(); });
  return general == wrapped.wrappers.end() || is_wrapper ? buffer : through(*general);
}

void Wrappers::redirect_calls() {
  if (wrapped_.empty()) return;
  std::map<std::string, std::unordered_set<Buffer>> callees;
  for (NamedFunction& caller : environment_.functions) {
    for_each_reading(caller.function, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& call) { callees[caller.function.name].insert(call->buffer); });
    });
  }
  for (NamedFunction& caller : environment_.functions) {
    const auto redirect = [&](const Expr& node) {
      if (node->op != Op::Load) return node;
      // Halide wraps only a function's own calls, and refuses if it has none. Then those of its reductions are meant.
      const bool is_meant = !callees[caller.part_of].contains(node->buffer);
      return load(stand_in(node->buffer, caller, is_meant ? caller.part_of : ""), node->args);
    };
    for_each_reading(caller.function, [&](Expr& expr) { expr = map_nodes(expr, redirect); });
  }
  for (const Wrapped& wrapped : wrapped_) {
    for (const Wrapper& wrapper : wrapped.wrappers) {
      for (const auto& [caller, is_used] : wrapper.callers) {
        if (is_used) continue;
        throw refusal(wrapper.where, "{} does not call {} itself, so it has no use for this wrapper", caller,
                      wrapped.name)
            .note(wrapped.callers.empty() ? ""
                                          : fmt::format("{} is called by {}", wrapped.name, list_of(wrapped.callers)))
            .help(fmt::format("name a function that calls it, or write {}.in() for all of them", wrapped.name));
      }
    }
  }
}

}  // namespace stepwell::pipe_frontend
