#include "core/frontend/pipe/environment.h"

#include <algorithm>

#include "core/support/text.h"

namespace stepwell::pipe_frontend {

Environment::Environment(const std::vector<Statement>& statements) {
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::Definition) {
      all_names_.emplace_back(statement.list[0].text, statement.where);
    } else if (statement.kind != Statement::Kind::Directives && statement.kind != Statement::Kind::Output) {
      all_names_.emplace_back(statement.token.text, statement.where);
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

NamedFunction& Environment::add_function(const Buffer& buffer, Definition first) {
  NamedFunction& added = functions.emplace_back();
  added.function.buffer = buffer;
  added.function.bounds.resize(first.indices.size());
  add_update(added, std::move(first));
  return added;
}

void Environment::add_update(NamedFunction& target, Definition update) {
  target.function.definitions.push_back(std::move(update));
  target.finished = ++definitions_;
}

NamedFunction& Environment::function(const Syntax& name) const {
  if (name.kind != Syntax::Kind::Name) throw refusal(name.where, "expected the name of a function");
  const Meaning* meaning = find(name.text);
  if (meaning == nullptr) throw unknown(name, "function");
  if (meaning->input != nullptr) {
    throw refusal(name.where, "{} is an input, which has no loops or storage to schedule", name.text)
        .help(fmt::format("copy it into a function, as in staged(x, y) = {}(x, y), and schedule that", name.text));
  }
  if (meaning->function == nullptr) throw refusal(name.where, "{} is not a function", name.text);
  return *meaning->function;
}

Error Environment::unknown(const Syntax& name, std::string_view kind, std::vector<std::string> also) const {
  for (const auto& [declared, where] : all_names_) {
    if (declared != name.text) {
      also.emplace_back(declared);
    } else if (where.line <= name.where.line && name.where.line <= where.end_line) {
      return refusal(name.text_where, "{} is used in its own definition", name.text)
          .help("define it first, then update it, with an rdom for any recurrence");
    } else {
      return refusal(name.text_where, "{} is used before its definition on line {}", name.text, where.line)
          .help("move that definition above this line");
    }
  }
  return refusal(name.text_where, "unknown {} '{}'", kind, name.text).help(did_you_mean(name.text, also));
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

Definition pure_definition(const std::vector<Var>& vars, const Expr& value, SourceRange where) {
  return with_default_loops(
      {.indices = {vars.begin(), vars.end()}, .value = value, .pure_vars = vars, .origin = source_origin(where)});
}

}  // namespace stepwell::pipe_frontend
