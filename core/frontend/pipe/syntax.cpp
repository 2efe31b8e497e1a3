#include "core/frontend/pipe/syntax.h"

#include <algorithm>

#include "core/ir/op.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

using Kind = Syntax::Kind;

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(text, false) {}

  std::vector<Statement> parse() {
    std::vector<Statement> statements;
    while (!tokens_.at_end()) {
      if (tokens_.accept(";") || skip_variable_declaration()) continue;
      const SourceRange start = tokens_.peek().where;
      if (at_typed_name({"Func", "Stage", "auto"}) && tokens_.peek(2).text == "=") tokens_.next();
      Statement statement = tokens_.peek(1).kind == Token::Kind::Name && tokens_.peek().kind == Token::Kind::Name
                                ? declaration()
                                : definition_or_directives();
      statement.where = start.through(tokens_.expect(";").where);
      statements.push_back(std::move(statement));
    }
    return statements;
  }

 private:
  [[nodiscard]] bool at_typed_name(std::initializer_list<std::string_view> types) const {
    return std::ranges::count(types, tokens_.peek().text) > 0 && tokens_.peek(1).kind == Token::Kind::Name;
  }

  /// Variables and functions need no declaration, but text pasted from Halide brings some.
  bool skip_variable_declaration() {
    if (!at_typed_name({"Var", "RVar", "Func"}) || (tokens_.at("Func") && tokens_.peek(2).text == "=")) return false;
    tokens_.next();
    tokens_.list_until(";", [&] {
      tokens_.expect(Token::Kind::Name, "a variable's name");
      if (tokens_.accept("("))
        tokens_.list_until(")", [&] { tokens_.expect(Token::Kind::String, "a name in quotes"); });
    });
    return true;
  }

  Statement declaration() {
    const std::vector<std::string> keywords = {"const", "param", "input", "output", "rdom"};
    const Token& keyword = tokens_.next();
    const auto found = std::ranges::find(keywords, keyword.text);
    if (found == keywords.end()) {
      const bool is_halides = keyword.text == "Expr" || keyword.text == "Func" || keyword.text == "Var";
      const std::string suggestion =
          is_halides
              ? "variables and functions need no declaration, and an expression gets a name as a function: d(x, y) = …;"
              : did_you_mean(keyword.text, keywords);
      throw refusal(keyword.where, "'{}' does not start a declaration", keyword.text)
          .help(suggestion.empty() ? "declarations start with const, param, input, output or rdom" : suggestion);
    }
    Statement statement{.kind = static_cast<Statement::Kind>(found - keywords.begin()), .token = tokens_.next()};
    if (statement.kind == Statement::Kind::Rdom) {
      tokens_.expect("(");
      statement.list = list_until(")");
      return statement;
    }
    if (tokens_.accept(":")) {
      statement.type = tokens_.expect(Token::Kind::Name, "a type such as f32 or u8");
    } else if (statement.kind == Statement::Kind::Param || statement.kind == Statement::Kind::Input) {
      throw refusal(statement.token.where, "{} needs a type", statement.token.text)
          .help(fmt::format("write {} {}: {}", keyword.text, statement.token.text,
                            keyword.text == "param" ? "i32 = 64;" : "f32[64, 64];"));
    }
    if (statement.kind == Statement::Kind::Const || statement.kind == Statement::Kind::Param) {
      scalar_value(statement);
    } else {
      tokens_.expect("[");
      statement.list = list_until("]");
      if (statement.kind == Statement::Kind::Input && tokens_.accept("from")) {
        statement.file = tokens_.expect(Token::Kind::String, "a file name in quotes");
      }
    }
    return statement;
  }

  void scalar_value(Statement& statement) {
    if (!tokens_.accept("=")) {
      throw tokens_.unexpected("'=' and a value").help("views and runs use this value unless they are given another");
    }
    statement.value = expression();
    if (statement.kind == Statement::Kind::Const && tokens_.accept("in")) {
      tokens_.expect("{");
      statement.list = list_until("}");
    }
  }

  Statement definition_or_directives() {
    const Token start = tokens_.peek();
    Syntax first = expression();
    for (const std::string_view assignment : {"=", "+=", "-=", "*=", "/="}) {
      if (!tokens_.at(assignment)) continue;
      Statement statement{.kind = Statement::Kind::Definition, .token = tokens_.next()};
      statement.list.push_back(std::move(first));
      statement.value = expression();
      const bool is_naming =
          assignment == "=" && statement.list[0].kind == Kind::Name && statement.value.kind == Kind::Method;
      if (is_naming) return {.kind = Statement::Kind::Naming, .token = start, .value = std::move(statement.value)};
      return statement;
    }
    if (first.kind != Kind::Method) {
      throw refusal(first.where, "expected a definition or a directive")
          .help("a definition looks like f(x) = …; and a directive like f.compute_root();");
    }
    return {.kind = Statement::Kind::Directives, .value = std::move(first)};
  }

  std::vector<Syntax> list_until(std::string_view close) {
    std::vector<Syntax> items;
    tokens_.list_until(close, [&] { items.push_back(expression()); });
    return items;
  }

  /// A node that ends at the token just read.
  Syntax node(Kind kind, SourceRange start, const Token& token, std::vector<Syntax> parts = {}) const {
    Syntax syntax{kind, token.text, start.through(tokens_.previous().where), token.where, std::move(parts)};
    for (const Syntax& part : syntax.parts) syntax.depth = std::max(syntax.depth, part.depth + 1);
    if (syntax.depth > limits::nesting) throw too_deep(token.where);
    return syntax;
  }

  /// Moves its arguments into a list, where a braced list would copy whole trees.
  template <class... Parts>
  static std::vector<Syntax> parts_of(Parts... parts) {
    std::vector<Syntax> list;
    (list.push_back(std::move(parts)), ...);
    return list;
  }

  Syntax expression() {
    const SourceRange start = tokens_.peek().where;
    Syntax condition = infix(1);
    if (!tokens_.at("?")) return condition;
    const TokenStream::Nesting nesting(tokens_);
    const Token& mark = tokens_.next();
    Syntax then_value = expression();
    tokens_.expect(":");
    return node(Kind::Conditional, start, mark, parts_of(std::move(condition), std::move(then_value), expression()));
  }

  Syntax infix(int lowest) {
    const SourceRange start = tokens_.peek().where;
    Syntax left = prefix();
    while (tokens_.peek().kind == Token::Kind::Symbol) {
      const std::optional<Op> op = find_infix_op(tokens_.peek().text);
      if (!op || op_info(*op).precedence < lowest) break;
      const Token& symbol = tokens_.next();
      left = node(Kind::Infix, start, symbol, parts_of(std::move(left), infix(op_info(*op).precedence + 1)));
    }
    return left;
  }

  Syntax prefix() {
    const TokenStream::Nesting nesting(tokens_);
    if (!tokens_.at("+") && !find_prefix_op(tokens_.peek().text)) return postfix();
    const Token& symbol = tokens_.next();
    return symbol.text == "+" ? prefix() : node(Kind::Prefix, symbol.where, symbol, parts_of(prefix()));
  }

  Syntax postfix() {
    const SourceRange start = tokens_.peek().where;
    Syntax syntax = primary();
    while (tokens_.at(".") || tokens_.at("::")) {
      const bool qualified = tokens_.next().text == "::";
      const Token& member = tokens_.expect(Token::Kind::Name, "a name");
      std::vector<Syntax> parts = parts_of(std::move(syntax));
      const bool called = tokens_.accept("(");
      if (called) tokens_.list_until(")", [&] { parts.push_back(expression()); });
      if (qualified && called) parts.erase(parts.begin());  // BoundaryConditions::repeat_edge(in)
      const Kind kind = qualified ? (called ? Kind::Call : Kind::Qualified) : (called ? Kind::Method : Kind::Member);
      syntax = node(kind, start, member, std::move(parts));
    }
    if (tokens_.at("[") && (syntax.kind == Kind::Call || syntax.kind == Kind::List)) {
      const Token& bracket = tokens_.next();
      std::vector<Syntax> parts = parts_of(std::move(syntax), expression());
      tokens_.expect("]");
      return node(Kind::Index, start, bracket, std::move(parts));
    }
    if (tokens_.at("[")) {
      throw refusal(tokens_.peek().where, "square brackets are only for declarations and tuples")
          .help(fmt::format("read an element as {}(x, y)", syntax.text));
    }
    return syntax;
  }

  Syntax primary() {
    if (tokens_.at("{")) {
      const Token& brace = tokens_.next();
      return node(Kind::List, brace.where, brace, list_until("}"));
    }
    if (tokens_.accept("(")) {
      Syntax inner = expression();
      tokens_.expect(")");
      return inner;
    }
    const bool is_number = tokens_.peek().kind == Token::Kind::Number;
    const Token& token = is_number ? tokens_.next() : tokens_.expect(Token::Kind::Name, "an expression");
    if (is_number) return node(Kind::Number, token.where, token);
    if (token.text == "cast" && tokens_.accept("<")) {
      const Token& type = tokens_.expect(Token::Kind::Name, "a type");
      tokens_.expect(">");
      tokens_.expect("(");
      return node(Kind::Cast, token.where, type, list_until(")"));
    }
    return tokens_.accept("(") ? node(Kind::Call, token.where, token, list_until(")"))
                               : node(Kind::Name, token.where, token);
  }

  TokenStream tokens_;
};

}  // namespace

std::vector<Statement> parse_syntax(std::string_view text) {
  return Parser(text).parse();
}

Error not_available(SourceRange where, std::string_view what) {
  return refusal(where, "this version of Stepwell does not have {}", what);
}

}  // namespace stepwell::pipe_frontend
