#include "core/frontend/pipe/pipe.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/frontend/pipe/borders.h"
#include "core/frontend/pipe/definitions.h"
#include "core/frontend/pipe/directives.h"
#include "core/frontend/pipe/expressions.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell {
namespace pipe_frontend {
namespace {

bool rewrites_definitions(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::Method && (syntax.text == "rfactor" || syntax.text == "in")) return true;
  return std::ranges::any_of(syntax.parts, rewrites_definitions);
}

class Reader {
 public:
  Reader(const std::vector<Statement>& statements, const std::map<std::string, std::string>& values)
      : statements_(statements), values_(values), environment_(statements) {}

  Program read() {
    for (const Statement& statement : statements_) read(statement);
    for (const Statement* output : outputs_) declare_output(*output);
    if (outputs_.empty()) {
      throw refusal({1, 1, 1, 1}, "this pipeline has no output")
          .help("declare one, as in output out[64, 64]; and define it");
    }
    Pipeline pipeline;
    if (std::ranges::any_of(chains_, [](const Statement* chain) { return rewrites_definitions(chain->value); })) {
      pipeline.as_written = Environment(environment_).take_functions();
    }
    apply_directives(environment_, chains_);
    pipeline.functions = environment_.take_functions();
    program_.pipeline = std::make_shared<Pipeline>(std::move(pipeline));
    program_.next_pass = "build-loops";
    return std::move(program_);
  }

 private:
  void read(const Statement& statement) {
    switch (statement.kind) {
      case Statement::Kind::Const: return declare_constant(statement);
      case Statement::Kind::Param: return declare_param(statement);
      case Statement::Kind::Input: return declare_input(statement);
      case Statement::Kind::Output: return outputs_.push_back(&statement);
      case Statement::Kind::Rdom: return declare_rdom(statement);
      case Statement::Kind::Directives: return directives(statement);
      case Statement::Kind::Naming: return chains_.push_back(&statement);
      case Statement::Kind::Definition: break;
    }
    if (statement.list[0].kind == Syntax::Kind::Name) return define_border(environment_, statement);
    define_function(environment_, statement);
  }

  Value fixed_value(const Syntax& syntax, std::optional<Type> type) {
    // A literal declared as f64 keeps all its digits, although in an expression it would be an f32.
    const bool negative = syntax.kind == Syntax::Kind::Prefix && syntax.text == "-";
    const Syntax& magnitude = negative ? syntax.parts[0] : syntax;
    if (type == types::f64 && magnitude.kind == Syntax::Kind::Number) {
      const std::optional<Scalar> exact = parse_scalar(types::f64, magnitude.text);
      if (exact) return {constant(negative ? apply(Op::Neg, *exact) : *exact), syntax.where};
    }
    Value value = ExpressionReader(environment_).read(syntax);
    if (type && !type->is_float() && value.expr->type.is_float()) {
      throw refusal(syntax.where, "expected {}, but this is {}", to_string(*type), to_string(value.expr->type));
    }
    if (type) value = {value.as(*type), syntax.where};
    value.expr = simplify(value.expr);
    if (value.expr->op != Op::Const) {
      throw refusal(syntax.where, "this value must be known at compile time").help("use only numbers and consts in it");
    }
    return value;
  }

  /// The value from outside if there is one, else the declared one.
  Value current_value(const Statement& statement) {
    const std::optional<Type> declared = statement.type ? std::optional(type_of(statement)) : std::nullopt;
    Value value = fixed_value(statement.value, declared);
    const auto given = values_.find(std::string(statement.token.text));
    if (given == values_.end()) return value;
    const std::optional<Scalar> scalar = parse_scalar(value.expr->type, given->second);
    if (!scalar) {
      throw refusal(statement.token.where, "{} cannot be set to '{}', which is not {}", given->first, given->second,
                    value.is_literal ? "an integer" : "a value of type " + to_string(value.expr->type));
    }
    value.expr = constant(*scalar);
    return value;
  }

  static Type type_of(const Statement& statement) { return expect_type(statement.type->text, statement.type->where); }

  void declare_constant(const Statement& statement) {
    const Value value = current_value(statement);
    const bool is_small =
        value.is_literal && value.expr->value.real() >= INT32_MIN && value.expr->value.real() <= INT32_MAX;
    Constant fixed{std::string(statement.token.text),
                   is_small ? value.settled()->value : value.expr->value,
                   {},
                   source_origin(statement.where)};
    for (const Syntax& choice : statement.list)
      fixed.choices.push_back(fixed_value(choice, fixed.value.type).expr->value);
    environment_.declare(statement.token.text, {.where = statement.token.where, .scalar = value});
    program_.constants.push_back(std::move(fixed));
  }

  void declare_param(const Statement& statement) {
    const Var var(std::string(statement.token.text), type_of(statement));
    program_.params.push_back({var, current_value(statement).expr->value, source_origin(statement.where)});
    environment_.params[var] = program_.params.back().value;
    environment_.declare(statement.token.text, {.where = statement.token.where, .scalar = {var}});
  }

  std::vector<Expr> sizes(const Statement& statement, std::string_view what) {
    std::vector<Expr> list;
    list.reserve(statement.list.size());
    for (const Syntax& size : statement.list) list.push_back(ExpressionReader(environment_).read_size(size, what));
    return list;
  }

  void declare_input(const Statement& statement) {
    const Argument& input = environment_.inputs.emplace_back(Argument{
        Buffer(std::string(statement.token.text), type_of(statement)), Direction::Input, sizes(statement, "an extent"),
        statement.file ? statement.file->string_value() : "", source_origin(statement.where)});
    environment_.declare(statement.token.text, {.where = statement.token.where, .input = &input});
    program_.arguments.push_back(input);
  }

  void declare_rdom(const Statement& statement) {
    const std::vector<Expr> bounds = sizes(statement, "an rdom's bound");
    if (bounds.empty() || bounds.size() % 2 != 0 || bounds.size() > 8) {
      throw refusal(statement.where, "an rdom takes a minimum and an extent for each of up to four dimensions")
          .help(fmt::format("write rdom {}(-1, 3); for -1, 0 and 1", statement.token.text));
    }
    Rdom& rdom = environment_.rdoms.emplace_back(Rdom{std::string(statement.token.text)});
    for (size_t i = 0; i < bounds.size(); i += 2) {
      if (bounds[i + 1]->op == Op::Const && as_integer(bounds[i + 1]) < 0) {
        throw refusal(statement.list[i + 1].where, "an extent cannot be negative");
      }
      if (as_integer(bounds[i]).value_or(0) + as_integer(bounds[i + 1]).value_or(0) > limits::largest_index) {
        throw refusal(statement.list[i + 1].where, "this range ends past the largest coordinate, {}",
                      limits::largest_index);
      }
      rdom.ranges.push_back({bounds[i], simplify(bounds[i] + bounds[i + 1])});
    }
    environment_.declare(statement.token.text, {.where = statement.token.where, .rdom = &rdom});
  }

  /// `r.where(…)` takes effect at once. A schedule waits until everything is defined.
  void directives(const Statement& statement) {
    const Syntax& chain = statement.value;
    const Syntax* subject = &chain;
    std::vector<const Syntax*> calls;
    for (; subject->kind == Syntax::Kind::Method; subject = &subject->parts[0]) calls.insert(calls.begin(), subject);
    const Meaning* meaning = subject->kind == Syntax::Kind::Name ? environment_.find(subject->text) : nullptr;
    if (meaning == nullptr && calls[0]->text == "where") throw environment_.unknown(*subject, "rdom");
    if (meaning == nullptr || meaning->rdom == nullptr) return chains_.push_back(&statement);
    if (meaning->rdom->is_used) {
      throw refusal(chain.where, "{} has already been used, so this condition would come too late", subject->text)
          .help("move it above the definitions that use the rdom");
    }
    for (const Syntax* call : calls) {
      if (call->text != "where" || call->parts.size() != 2) {
        throw refusal(call->text_where, "an rdom takes only where(condition)");
      }
      meaning->rdom->conditions.push_back(&call->parts[1]);
    }
  }

  /// Each component of a tuple is an argument of its own.
  void declare_output(const Statement& statement) {
    const Token& name = statement.token;
    const Meaning* meaning = environment_.find(name.text);
    if (meaning == nullptr || meaning->function == nullptr) {
      throw refusal(name.where, "the output {} is never defined as a function", name.text)
          .help(fmt::format("add {}(x, …) = …;", name.text));
    }
    const Function& function = meaning->function->function;
    const int line = function.definitions[0].origin->source.line;
    if (program_.find_argument(function.buffer) != nullptr)
      throw refusal(name.where, "{} is already an output", name.text);
    if (function.bounds.size() != statement.list.size()) {
      throw refusal(statement.where, "{} is declared with {}, but line {} defines it with {}", name.text,
                    count_of(statement.list.size(), "extent"), line, count_of(function.bounds.size(), "argument"));
    }
    for (const Buffer& buffer : function.components()) {
      if (statement.type && type_of(statement) != buffer.type()) {
        throw refusal(statement.type->where, "{} is declared as {}, but line {} makes it {}", buffer.name(),
                      statement.type->text, line, to_string(buffer.type()))
            .help(fmt::format("wrap its value in {}(…), or leave the type out here", statement.type->text));
      }
      program_.arguments.push_back(
          {buffer, Direction::Output, sizes(statement, "an extent"), "", source_origin(statement.where)});
    }
  }

  const std::vector<Statement>& statements_;
  const std::map<std::string, std::string>& values_;
  Environment environment_;
  std::vector<const Statement*> outputs_;
  std::vector<const Statement*> chains_;
  Program program_;
};

}  // namespace
}  // namespace pipe_frontend

Program parse_pipe(const SourceFile& source, const std::map<std::string, std::string>& values) {
  return pipe_frontend::Reader(pipe_frontend::parse_syntax(source.text), values).read();
}

}  // namespace stepwell
