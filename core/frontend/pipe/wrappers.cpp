#include "core/frontend/pipe/wrappers.h"

#include <algorithm>

#include "core/ir/traverse.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {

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

Buffer Wrappers::stand_in(const Buffer& buffer, const NamedFunction& caller) {
  const auto found = by_component_.find(buffer);
  if (found == by_component_.end() || found->second->components[0] == caller.function.buffer) return buffer;
  Wrapped& wrapped = *found->second;
  const bool is_wrapper = std::ranges::count(wrapped.wrappers, &caller, &Wrapper::named) > 0;
  if (!is_wrapper && (wrapped.callers.empty() || wrapped.callers.back() != caller.function.name))
    wrapped.callers.push_back(caller.function.name);
  const auto through = [&](const Wrapper& wrapper) {
    const auto component = std::ranges::find(wrapped.components, buffer) - wrapped.components.begin();
    return stand_in(wrapper.named->function.components()[component], caller);
  };
  for (const std::string& name : {caller.function.name, caller.part_of}) {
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
  for (NamedFunction& caller : environment_.functions) {
    const auto redirect = [&](Expr& expr) {
      if (!expr || !expr->has_load) return;
      expr = map_nodes(expr, [&](const Expr& node) {
        return node->op == Op::Load ? load(stand_in(node->buffer, caller), node->args) : node;
      });
    };
    for (Definition& definition : caller.function.definitions) {
      std::ranges::for_each(definition.indices, redirect);
      std::ranges::for_each(definition.values, redirect);
      for (Accumulation& step : definition.atomic) redirect(step.operand);
      if (definition.domain) redirect(definition.domain->predicate);
    }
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
