#include "core/frontend/pipe/expressions.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/analysis/overflow.h"
#include "core/analysis/simplify.h"
#include "core/frontend/pipe/borders.h"
#include "core/frontend/pipe/combiner.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

using Kind = Syntax::Kind;

std::optional<Op> find_reduction(std::string_view name) {
  if (name == "sum" || name == "product") return name == "sum" ? Op::Add : Op::Mul;
  if (name == "minimum" || name == "argmin") return Op::Min;
  if (name == "maximum" || name == "argmax") return Op::Max;
  return std::nullopt;
}

std::vector<Value> as_values(const std::vector<Expr>& exprs) {
  std::vector<Value> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) values.push_back({expr});
  return values;
}

}  // namespace

ExpressionReader::ExpressionReader(Environment& environment, std::string_view owner)
    : environment_(environment), owner_(owner), reductions_(1) {}

Var ExpressionReader::declare_variable(const Syntax& name) {
  return variables_.emplace_back(std::string(name.text));
}

bool ExpressionReader::is_variable(std::string_view name) const {
  return std::ranges::count(variables_, name, &Var::name) > 0;
}

Value ExpressionReader::read(const Syntax& syntax) {
  const std::vector<Value> values = read_tuple(syntax);
  if (values.size() == 1) return values[0];
  throw refusal(syntax.where, "this is a tuple of {} values, where one belongs", values.size())
      .help("choose a component, as in f(x)[0]");
}

std::vector<Value> ExpressionReader::read_tuple(const Syntax& syntax) {
  std::vector<Value> values = dispatch(syntax);
  if (values.empty()) throw refusal(syntax.where, "a tuple needs at least one value");
  for (Value& value : values) {
    if (value.expr->depth > limits::nesting) throw too_deep(syntax.where);
    if (value.expr->size > limits::ir_nodes) {
      throw refusal(syntax.where, "this expands to more than {} nodes", limits::ir_nodes)
          .help("give parts of it names of their own");
    }
    if (syntax.kind != Kind::List) value.where = syntax.where;
  }
  return values;
}

size_t ExpressionReader::read_component(const Syntax& index, size_t count) {
  const std::optional<int64_t> number = as_integer(read_size(index, "a component's number"));
  if (!number) throw refusal(index.where, "a component's number must be known at compile time").help("use select");
  if (*number >= 0 && std::cmp_less(*number, count)) return *number;
  throw refusal(index.where, "there is no component {} in {}", *number,
                count == 1 ? "a single value" : fmt::format("a tuple of {}", count))
      .help("components are numbered from 0");
}

Expr ExpressionReader::read_size(const Syntax& syntax, std::string_view what) {
  const Value value = read(syntax);
  const Expr size = value.as_index(what);
  // Folding constants, or narrowing an i64, would hide it from every later check.
  const std::optional<Scalar> wide = evaluate(value.expr, environment_.params);
  if (overflows(size, {}) || (wide && convert(types::i32, *wide).real() != wide->real()))
    throw refusal(syntax.where, "{} must fit in 32 bits, and this does not", what);
  return simplify(size);
}

std::vector<Value> ExpressionReader::read_all(const std::vector<Syntax>& list) {
  std::vector<Value> values;
  values.reserve(list.size());
  for (const Syntax& syntax : list) values.push_back(read(syntax));
  return values;
}

std::vector<Value> ExpressionReader::dispatch(const Syntax& syntax) {
  switch (syntax.kind) {
    case Kind::Name: return {name(syntax)};
    case Kind::Number: return {parse_number(syntax.text, syntax.where)};
    case Kind::Prefix: return {apply_prefix(*find_prefix_op(syntax.text), read(syntax.parts[0]), syntax.where)};
    case Kind::Infix: {
      const std::vector<Value> operands = read_all(syntax.parts);
      return {apply_infix(*find_infix_op(syntax.text), operands[0], operands[1], syntax.text_where)};
    }
    case Kind::Conditional: return choice(syntax);
    case Kind::Cast:
      return {apply_cast(expect_type(syntax.text, syntax.text_where), read_all(syntax.parts), syntax.where)};
    case Kind::Call: return call(syntax);
    case Kind::Member: return {member(syntax)};
    case Kind::List: return read_all(syntax.parts);
    case Kind::Index: {
      const std::vector<Value> tuple = read_tuple(syntax.parts[0]);
      return {tuple[read_component(syntax.parts[1], tuple.size())]};
    }
    case Kind::Method:
    case Kind::Qualified: break;
  }
  throw refusal(syntax.text_where, "'{}' has no meaning in an expression", syntax.text)
      .help(syntax.text == "width" || syntax.text == "height" ? "declare the size as a param, and use that" : "");
}

Value ExpressionReader::name(const Syntax& syntax) {
  const auto variable = std::ranges::find(variables_, syntax.text, &Var::name);
  if (variable != variables_.end()) return {*variable};
  if (syntax.text == "true" || syntax.text == "false") return {boolean(syntax.text == "true")};
  const Meaning* meaning = environment_.find(syntax.text);
  if (meaning == nullptr) {
    std::vector<std::string> names;
    names.reserve(variables_.size());
    for (const Var& var : variables_) names.push_back(var.name());
    Error error = environment_.unknown(syntax, "name", names);
    if (error.diagnostic.help.empty()) {
      error.diagnostic.help = owner_.empty() ? fmt::format("declare it first, as in param {}: i32 = 64;", syntax.text)
                                             : "a variable must stand alone as an argument on the left side";
    }
    throw error;
  }
  if (meaning->scalar.expr) return meaning->scalar;
  if (meaning->rdom == nullptr) {
    throw refusal(syntax.where, "{} needs coordinates", syntax.text).help(fmt::format("write {}(x, …)", syntax.text));
  }
  if (meaning->rdom->ranges.size() > 1) {
    throw refusal(syntax.where, "{} has {} dimensions", syntax.text, meaning->rdom->ranges.size())
        .help(fmt::format("write {0}.x or {0}.y", syntax.text));
  }
  return reduction_variable(*meaning->rdom, 0, syntax.where);
}

Value ExpressionReader::member(const Syntax& syntax) {
  const Syntax& owner = syntax.parts[0];
  const Meaning* meaning = owner.kind == Kind::Name ? environment_.find(owner.text) : nullptr;
  if (meaning == nullptr && owner.kind == Kind::Name) throw environment_.unknown(owner, "rdom");
  if (meaning == nullptr || meaning->rdom == nullptr) throw refusal(owner.where, "only an rdom has members such as .x");
  const size_t dimension =
      syntax.text.size() == 1 ? std::string_view("xyzw").find(syntax.text) : std::string_view::npos;
  const size_t rank = meaning->rdom->ranges.size();
  if (dimension >= rank) {
    throw refusal(syntax.where, "{} has {}, and no .{}", owner.text, count_of(rank, "dimension"), syntax.text)
        .help("an rdom takes a minimum and an extent for each of .x, .y, .z and .w");
  }
  return reduction_variable(*meaning->rdom, dimension, syntax.where);
}

void ExpressionReader::bind(Reduction& reduction, Rdom& rdom, SourceRange where) {
  rdom.is_used = true;
  reduction.rdom = &rdom;
  reduction.where = where;
  for (size_t i = 0; i < rdom.ranges.size(); ++i) reduction.vars.emplace_back(rdom.var_name(i));
}

Value ExpressionReader::reduction_variable(Rdom& rdom, size_t dimension, SourceRange where) {
  if (owner_.empty()) throw refusal(where, "only consts and params may appear here, and {} is an rdom", rdom.name);
  for (const Reduction& reduction : std::views::reverse(reductions_)) {
    if (reduction.is_named && reduction.rdom == &rdom) return {reduction.vars[dimension]};
  }
  Reduction& open = *std::ranges::find(reductions_.rbegin(), reductions_.rend(), false, &Reduction::is_named);
  if (open.rdom == nullptr) bind(open, rdom, where);
  if (open.rdom != &rdom) {
    throw refusal(where, "this already ranges over {}, so it cannot also use {}", open.rdom->name, rdom.name)
        .help(fmt::format("declare one rdom with both ranges, or name the one to reduce, as in sum({}, …)", rdom.name));
  }
  return {open.vars[dimension]};
}

std::optional<ReductionDomain> ExpressionReader::take_domain() {
  const Rdom* rdom = reductions_.back().rdom;
  if (rdom == nullptr) return std::nullopt;
  ReductionDomain domain{rdom->name, reductions_.back().vars, rdom->ranges};
  // While its conditions are read the domain counts as named, so that a reduction in them cannot claim it again.
  const bool was_named = std::exchange(reductions_.back().is_named, true);
  reductions_.insert(reductions_.begin(), Reduction());
  for (const Syntax* condition : rdom->conditions)
    domain.predicate = both(domain.predicate, read(*condition).as_condition());
  if (const Reduction& stray = reductions_.front(); stray.rdom != nullptr) {
    throw refusal(stray.where, "a condition on {} cannot use {}", rdom->name, stray.rdom->name);
  }
  reductions_.erase(reductions_.begin());
  reductions_.back().is_named = was_named;
  return domain;
}

std::vector<Value> ExpressionReader::elements(const Syntax& syntax, const std::vector<Buffer>& components,
                                              size_t rank) {
  if (owner_.empty())
    throw refusal(syntax.where, "only consts and params may appear here, not elements of {}", syntax.text);
  if (syntax.parts.size() != rank) {
    throw refusal(syntax.where, "{} has {}, but this gives it {}", syntax.text, count_of(rank, "dimension"),
                  count_of(syntax.parts.size(), "coordinate"));
  }
  std::vector<Expr> indices;
  indices.reserve(rank);
  for (const Syntax& index : syntax.parts) indices.push_back(read(index).as_index("a coordinate"));
  return as_values(calls_to(components, indices));
}

/// `select`, one component at a time. A single condition serves for all of them.
std::vector<Value> ExpressionReader::choice(const Syntax& syntax) {
  std::vector<std::vector<Value>> args;
  args.reserve(syntax.parts.size());
  for (const Syntax& part : syntax.parts) args.push_back(read_tuple(part));
  std::vector<Value> chosen(args.empty() ? 1 : args.back().size());
  for (size_t component = 0; component < chosen.size(); ++component) {
    std::vector<Value> operands;
    for (size_t i = 0; i < args.size(); ++i) {
      const bool is_shared = i % 2 == 0 && args[i].size() == 1;
      if (!is_shared && args[i].size() != chosen.size()) {
        throw refusal(syntax.parts[i].where, "this has {}, but select's last choice has {}",
                      count_of(args[i].size(), "value"), chosen.size());
      }
      operands.push_back(args[i][is_shared ? 0 : component]);
    }
    chosen[component] = apply_builtin("select", operands, syntax.where);
  }
  return chosen;
}

std::vector<Value> ExpressionReader::call(const Syntax& syntax) {
  const Meaning* meaning = environment_.find(syntax.text);
  if (meaning != nullptr && meaning->input != nullptr) {
    return elements(syntax, {meaning->input->buffer}, meaning->input->extents.size());
  }
  if (meaning != nullptr && meaning->function != nullptr) {
    NamedFunction& callee = *meaning->function;
    if (syntax.text == owner_ && std::ranges::count(reductions_, true, &Reduction::is_inline) > 0) {
      throw refusal(syntax.where, "an inline reduction in an update of {0} cannot call {0}", owner_)
          .help("make the result a function with another name");
    }
    if (syntax.text != owner_ && callee.caller.empty()) callee.caller = owner_;
    return elements(syntax, callee.function.components(), callee.rank());
  }
  if (const std::optional<Op> op = find_reduction(syntax.text)) return inline_reduction(syntax, *op);
  if (const std::optional<Type> type = find_type(syntax.text)) {
    return {apply_cast(*type, read_all(syntax.parts), syntax.where)};
  }
  if (syntax.text == "Tuple") return read_all(syntax.parts);
  if (syntax.text == "select" || syntax.text == "tuple_select") return choice(syntax);
  if (std::ranges::count(builtin_names(), syntax.text) > 0) {
    return {apply_builtin(syntax.text, read_all(syntax.parts), syntax.where)};
  }
  if (meaning != nullptr || is_variable(syntax.text))
    throw refusal(syntax.text_where, "{} is not a function", syntax.text);
  if (is_border(syntax.text)) {
    throw refusal(syntax.where, "a border needs a name of its own")
        .help(fmt::format("write edge = {}(…); and then call edge(x, y)", syntax.text));
  }
  std::vector<std::string> names = builtin_names();
  names.insert(names.end(), {"sum", "product", "minimum", "maximum", "argmin", "argmax"});
  throw environment_.unknown(syntax, "function", std::move(names));
}

/// `sum(e)` becomes a call to a new function with one update, whose arguments are the variables that are free in `e`.
/// `argmin` and `argmax` give a tuple: the first point of the domain with the best value, and then that value.
std::vector<Value> ExpressionReader::inline_reduction(const Syntax& syntax, Op op) {
  const Meaning* named = syntax.parts.size() == 2 ? environment_.find(syntax.parts[0].text) : nullptr;
  const bool is_named = named != nullptr && named->rdom != nullptr && syntax.parts[0].kind == Kind::Name;
  if (owner_.empty()) throw refusal(syntax.where, "only consts and params may appear here, not a reduction");
  if (syntax.parts.size() != 1 && !is_named) {
    throw refusal(syntax.where, "write {0}(value), or {0}(r, value) to name the rdom", syntax.text)
        .help(op == Op::Min || op == Op::Max ? "min and max compare two values" : "");
  }
  if (reductions_.size() > limits::nesting / 10) throw too_deep(syntax.where);
  reductions_.push_back({.is_inline = true, .is_named = is_named});
  if (is_named) bind(reductions_.back(), *named->rdom, syntax.where);
  const Expr value = read(syntax.parts.back()).settled();
  std::optional<ReductionDomain> domain = take_domain();
  reductions_.pop_back();
  if (!domain) {
    throw refusal(syntax.where, "{} has nothing to range over", syntax.text)
        .help("declare one, as in rdom r(0, 5); and use r in the value");
  }
  if (value->type.is_bool()) throw refusal(syntax.where, "{} is not defined for bool", syntax.text).help("use i32(…)");

  std::vector<Expr> free;
  std::vector<Var> args;
  Substitution renamed;
  for (const Expr& expr : {value, domain->predicate}) {
    if (!expr) continue;
    for_each_node(expr, [&](const Expr& node) {
      if (node->op != Op::Var || environment_.params.contains(node->var) || renamed.contains(node->var) ||
          std::ranges::count(domain->vars, node->var) > 0) {
        return;
      }
      free.push_back(node);
      renamed[node->var] = args.emplace_back(node->var.twin());
    });
  }
  if (domain->predicate) domain->predicate = substitute(domain->predicate, renamed);
  const Expr term = substitute(value, renamed);
  const bool finds_point = syntax.text.starts_with("arg");
  std::vector<Expr> start(finds_point ? domain->vars.size() : 0, 0);
  start.push_back(neutral_element(op, term->type));
  NamedFunction& total = environment_.add_function(fmt::format("{}.{}", owner_, syntax.text),
                                                   pure_definition(twins(args), std::move(start), syntax.where));
  total.part_of = owner_;
  const std::vector<Buffer> components = total.function.components();
  const std::vector<Expr> indices(args.begin(), args.end());
  std::vector<Expr> step = calls_to(components, indices);
  if (finds_point) {
    const Expr better = binary(op == Op::Min ? Op::Lt : Op::Gt, term, step.back());
    for (size_t i = 0; i < step.size(); ++i)
      step[i] = select(better, i < domain->vars.size() ? Expr(domain->vars[i]) : term, step[i]);
  } else {
    step[0] = binary(op, step[0], term);
  }
  environment_.add_update(total,
                          with_default_loops({indices, step, args, std::move(domain), source_origin(syntax.where)}));
  return as_values(calls_to(components, free));
}

}  // namespace stepwell::pipe_frontend
