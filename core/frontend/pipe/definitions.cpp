#include "core/frontend/pipe/definitions.h"

#include <algorithm>

#include "core/frontend/pipe/expressions.h"
#include "core/ir/calls.h"
#include "core/ir/expr_printer.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

/// A bare name that is no const, param or rdom. Functions and inputs need brackets, so their names are free.
bool is_variable_name(const Environment& environment, const Syntax& syntax) {
  if (syntax.kind != Syntax::Kind::Name || syntax.text == "true" || syntax.text == "false") return false;
  const Meaning* meaning = environment.find(syntax.text);
  return meaning == nullptr || meaning->function != nullptr || meaning->input != nullptr;
}

/// The `f(x)` of `f(x) = …` or `f(x)[0] = …`.
const Syntax& target_of(const Statement& statement) {
  const Syntax& left = statement.list[0];
  return left.kind == Syntax::Kind::Index ? left.parts[0] : left;
}

std::vector<Expr> settled(const std::vector<Value>& values) {
  std::vector<Expr> exprs;
  exprs.reserve(values.size());
  for (const Value& value : values) exprs.push_back(value.settled());
  return exprs;
}

void define_first(Environment& environment, const Statement& statement) {
  const Syntax& target = statement.list[0];
  ExpressionReader reader(environment, target.text);
  std::vector<Var> vars;
  for (const Syntax& arg : target.parts) {
    if (!is_variable_name(environment, arg) || reader.is_variable(arg.text)) {
      throw refusal(arg.where, "the first definition of {} needs a different variable for each argument", target.text)
          .note(arg.kind == Syntax::Kind::Name && !reader.is_variable(arg.text)
                    ? fmt::format("{} is declared as something else", arg.text)
                    : "")
          .help(fmt::format("define it everywhere first, as in {}(x) = 0; then update it", target.text));
    }
    vars.push_back(reader.declare_variable(arg));
  }
  const std::vector<Expr> values = settled(reader.read_tuple(statement.value));
  if (const std::optional<ReductionDomain> domain = reader.take_domain()) {
    throw refusal(reader.domain_where(), "the first definition of {} cannot range over {}", target.text, domain->name)
        .help(fmt::format("wrap it in sum(…), or write {0}(x) = 0; and then {0}(x) += …;", target.text));
  }
  NamedFunction& function =
      environment.add_function(std::string(target.text), pure_definition(vars, values, statement.where));
  environment.declare(target.text, {.where = target.text_where, .function = &function});
}

/// As in Halide, `f(x) += …` with no earlier definition starts from 0, and `*=` from 1.
NamedFunction& define_start(Environment& environment, const Statement& statement, const Definition& update,
                            std::vector<Expr> start) {
  std::vector<Var> vars;
  vars.reserve(update.pure_vars.size());
  for (const Var& var : update.pure_vars) vars.emplace_back(var ? var.name() : fmt::format("_{}", vars.size()));
  const Syntax& target = statement.list[0];
  for (Expr& value : start)
    value = constant(value->type, statement.token.text == "+=" || statement.token.text == "-=" ? 0 : 1);
  NamedFunction& function =
      environment.add_function(std::string(target.text), pure_definition(vars, start, statement.where));
  environment.declare(target.text, {.where = target.text_where, .function = &function});
  return function;
}

void check_updatable(const NamedFunction& function, const Syntax& target) {
  if (!function.caller.empty()) {
    throw refusal(target.where, "{} cannot be updated here, because {} has already used it", target.text,
                  function.caller)
        .help(fmt::format("move this update above the definition of {}", function.caller));
  }
  if (target.parts.size() != function.rank()) {
    throw refusal(target.where, "{} has {}, but this gives it {}", target.text, count_of(function.rank(), "dimension"),
                  count_of(target.parts.size(), "coordinate"));
  }
}

/// Otherwise the result would depend on the order of the pure loops, which the schedule is free to choose.
void check_slices_are_independent(const Definition& update, const Function& function, SourceRange where) {
  for (const Expr& call : self_calls(update, function)) {
    for (size_t i = 0; i < update.pure_vars.size(); ++i) {
      const Var& var = update.pure_vars[i];
      if (!var || call->args[i]->var == var) continue;
      throw refusal(where, "this update runs for every {} in no fixed order, so it cannot read {}", var.name(),
                    print_expr(call, NameTable(), LoadStyle::Call))
          .help(fmt::format("keep {} alone in its place, or use an rdom, which does have an order", var.name()));
    }
  }
}

/// What the statement's operator makes of a component's old value.
Expr updated(const Statement& statement, const Function& function, const Expr& old, Value value) {
  const SourceRange where = value.where;
  if (statement.token.text != "=") {
    const Op op = *find_infix_op(statement.token.text.substr(0, 1));
    value = apply_infix(op, {old, statement.list[0].where}, value, where);
  }
  if (value.is_literal || value.expr->type == old->type) return value.as(old->type);
  const std::string given = to_string(value.expr->type);
  throw refusal(where, "{} is {}, but this update gives {}", old->buffer.name(), to_string(old->type), given)
      .note(fmt::format("its type is that of its first definition, on line {}",
                        function.definitions[0].origin->source.line))
      .help(fmt::format("start it as {}(0), or convert this value with {}(…)", given, to_string(old->type)));
}

void define_update(Environment& environment, const Statement& statement, NamedFunction* function) {
  const Syntax& target = target_of(statement);
  if (function != nullptr) check_updatable(*function, target);
  ExpressionReader reader(environment, target.text);
  Definition update{.origin = source_origin(statement.where)};
  for (const Syntax& arg : target.parts) {
    const bool is_pure = is_variable_name(environment, arg) && !reader.is_variable(arg.text);
    update.pure_vars.push_back(is_pure ? reader.declare_variable(arg) : Var());
  }
  for (const Syntax& arg : target.parts) update.indices.push_back(reader.read(arg).as_index("a coordinate"));
  const std::vector<Value> values = reader.read_tuple(statement.value);
  if (function == nullptr) function = &define_start(environment, statement, update, settled(values));
  update.values = calls_to(function->function.components(), update.indices);
  const Syntax& left = statement.list[0];
  const bool is_partial = left.kind == Syntax::Kind::Index;
  const size_t first = is_partial ? reader.read_component(left.parts[1], update.values.size()) : 0;
  if (const size_t count = is_partial ? 1 : update.values.size(); values.size() != count) {
    throw refusal(statement.value.where, "this update of {} needs {}, but gives {}", target.text,
                  count_of(count, "value"), values.size())
        .help(fmt::format("write {0}(x) = {{a, b}}; for a whole tuple, or {0}(x)[0] = a; for one component",
                          target.text));
  }
  for (size_t i = 0; i < values.size(); ++i)
    update.values[first + i] = updated(statement, function->function, update.values[first + i], values[i]);
  update.domain = reader.take_domain();
  check_slices_are_independent(update, function->function, statement.where);
  environment.add_update(*function, with_default_loops(std::move(update)));
}

}  // namespace

void define_function(Environment& environment, const Statement& statement) {
  const Syntax& target = target_of(statement);
  if (target.kind != Syntax::Kind::Call) throw refusal(target.where, "the left side must look like f(x, y)");
  const Meaning* meaning = environment.find(target.text);
  if (meaning != nullptr && meaning->input != nullptr) {
    throw refusal(target.where, "{} is an input, and cannot be written", target.text)
        .help("define a new function from it");
  }
  NamedFunction* function = meaning != nullptr ? meaning->function : nullptr;
  if (function == nullptr && &target != statement.list.data()) {
    throw refusal(statement.list[0].where, "the first definition of {} must give all its components", target.text)
        .help(fmt::format("write {}(x) = {{a, b}};", target.text));
  }
  if (function == nullptr && statement.token.text == "=") return define_first(environment, statement);
  define_update(environment, statement, function);
}

std::vector<Expr> self_calls(const Definition& definition, const Function& function) {
  std::vector<Expr> calls;
  for_each_call(definition, [&](const Expr& call) {
    if (call->buffer == function.buffer || std::ranges::count(function.siblings, call->buffer) > 0)
      calls.push_back(call);
  });
  return calls;
}

}  // namespace stepwell::pipe_frontend
