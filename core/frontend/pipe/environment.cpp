#include "core/frontend/pipe/environment.h"

#include <algorithm>

#include "core/ir/calls.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {

Environment::Environment(const std::vector<Statement>& statements) {
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::Definition) {
      all_names_.emplace_back(statement.list[0].text, &statement);
    } else if (statement.kind != Statement::Kind::Directives && statement.kind != Statement::Kind::Output) {
      all_names_.emplace_back(statement.token.text, &statement);
    }
  }
}

const Meaning* Environment::find(std::string_view name) const {
  const auto found = meanings_.find(name);
  return found == meanings_.end() ? nullptr : &found->second;
}

void Environment::declare(std::string_view name, Meaning meaning) {
  const SourceRange where = meaning.where;
  if (name == "true" || name == "false") throw refusal(where, "'{}' is a value, and cannot be a name", name);
  const auto [entry, fresh] = meanings_.emplace(name, std::move(meaning));
  if (!fresh) {
    throw refusal(where, "{} is already declared on line {}", name, entry->second.where.line)
        .help("choose another name");
  }
}

NamedFunction& Environment::add_function(const std::string& name, Definition first) {
  // Wrappers and intermediates are named after what they come from, so an endless tower of them shows here.
  if (name.size() > size_t{4} * limits::nesting) throw too_deep(first.origin->source);
  NamedFunction& added = functions.emplace_back();
  const std::vector<Expr>& values = first.values;
  added.function.name = name;
  added.function.buffer = Buffer(values.size() == 1 ? name : name + ".0", values[0]->type);
  for (size_t i = 1; i < values.size(); ++i)
    added.function.siblings.emplace_back(fmt::format("{}.{}", name, i), values[i]->type);
  added.function.bounds.resize(first.indices.size());
  add_update(added, std::move(first));
  return added;
}

void Environment::add_update(NamedFunction& target, Definition update) {
  target.function.definitions.push_back(std::move(update));
  target.finished = ++definitions_;
}

std::vector<Function> Environment::take_functions() {
  std::ranges::sort(functions, {}, &NamedFunction::finished);
  std::unordered_map<Buffer, Function*> waiting;
  for (NamedFunction& named : functions) {
    for (const Buffer& buffer : named.function.components()) waiting[buffer] = &named.function;
  }
  // Only what the schedule has made is out of order, and goes just before its first caller.
  std::vector<Function> ordered;
  const auto place = [&](const auto& self, const Buffer& buffer, int depth) -> void {
    const auto found = waiting.find(buffer);
    if (found == waiting.end()) return;
    Function& function = *found->second;
    if (depth > limits::nesting) throw too_deep(function.definitions[0].origin->source);
    for (const Buffer& component : function.components()) waiting.erase(component);
    for (const Definition& definition : function.definitions)
      for_each_call(definition, [&](const Expr& call) { self(self, call->buffer, depth + 1); });
    ordered.push_back(std::move(function));
  };
  for (const NamedFunction& named : functions) place(place, Buffer(named.function.buffer), 0);
  return ordered;
}

Error Environment::unknown(const Syntax& name, std::string_view kind, std::vector<std::string> also) const {
  for (const auto& [declared, statement] : all_names_) {
    const SourceRange where = statement->where;
    if (declared != name.text) {
      also.emplace_back(declared);
    } else if (statement->kind == Statement::Kind::Naming) {
      return refusal(name.text_where, "{} is named on line {}, and only later directives can use it", name.text,
                     where.line);
    } else if (where.line <= name.where.line && name.where.line <= where.end_line) {
      return refusal(name.text_where, "{} is used in its own definition", name.text)
          .help("define it first, then update it, with an rdom for any recurrence");
    } else {
      return refusal(name.text_where, "{} is used before its definition on line {}", name.text, where.line)
          .help("move that definition above this line");
    }
  }
  const bool is_halides_cast = name.text == "cast" || name.text == "saturating_cast";
  return refusal(name.text_where, "unknown {} '{}'", kind, name.text)
      .help(is_halides_cast ? "a cast is u8(e) or cast<uint8_t>(e); to saturate, write u8(clamp(e, 0, 255))"
                            : did_you_mean(name.text, also));
}

Definition with_default_loops(Definition definition) {
  const SourceRange where = definition.origin->source;
  if (definition.domain) {
    for (const Var& var : definition.domain->vars) definition.loops.push_back({var, LoopKind::Serial, where});
  }
  for (const Var& var : definition.pure_vars) {
    if (var) definition.loops.push_back({var, LoopKind::Serial, where});
  }
  return definition;
}

Definition pure_definition(const std::vector<Var>& vars, std::vector<Expr> values, SourceRange where) {
  return with_default_loops({.indices = {vars.begin(), vars.end()},
                             .values = std::move(values),
                             .pure_vars = vars,
                             .origin = source_origin(where)});
}

std::vector<Var> twins(const std::vector<Var>& vars) {
  std::vector<Var> copies;
  copies.reserve(vars.size());
  for (const Var& var : vars) copies.push_back(var.twin());
  return copies;
}

std::vector<Expr> calls_to(const std::vector<Buffer>& components, const std::vector<Expr>& indices) {
  std::vector<Expr> calls;
  calls.reserve(components.size());
  for (const Buffer& component : components) calls.push_back(load(component, indices));
  return calls;
}

}  // namespace stepwell::pipe_frontend
